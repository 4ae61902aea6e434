"""Streaming a table that a user supplies: Parquet, or CSV as spreadsheets save it. Every cell stays text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec.utils import infer_compression

from pagemill import storage
from pagemill.errors import PagemillError, WrongCall
from pagemill.patience import BRIEF_S, cause, is_storage_fault, patiently

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50  # a title and notes may stand above it
LONGEST_CELL = 1 << 24

Row = dict[str, str]


def plain(name: str) -> str:
    """A column's name without its case, spaces and punctuation: `File Name`, `file_name` and `filename` are one."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_rows(place: str, key_names: Sequence[str], patience_s: float, *, bare: bool = False) -> Iterator[Row]:
    """The rows that are not empty, keyed by the header's own spelling. An empty cell is "".

    The header is the first line with one of `key_names`, compared as `plain` names. With `bare`, a file without a
    header is a list with one such key a line.
    """
    filesystem, path = storage.locate(place)
    file = patiently(
        lambda: filesystem.open(path, "rb", compression=infer_compression(path)), place, min(BRIEF_S, patience_s)
    )
    try:
        with file:
            is_parquet = file.read(4) == b"PAR1"
            file.seek(0)
            yield from _parquet_rows(file, place, key_names) if is_parquet else _text_rows(file, place, key_names, bare)
    except UnicodeDecodeError:
        raise WrongCall(f"{place} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except pa.ArrowException as error:
        raise WrongCall(f"{place}: {cause(error)}") from None
    except Exception as error:
        if not is_storage_fault(error):
            raise
        raise PagemillError(f"{place}: {cause(error)}") from None


def _parquet_rows(file: IO[bytes], place: str, key_names: Sequence[str]) -> Iterator[Row]:
    parquet = pq.ParquetFile(file)
    names = parquet.schema_arrow.names
    if not _has_key(names, key_names):
        raise _no_header(place, key_names)
    for batch in parquet.iter_batches(10_000):
        for cells in zip(*map(_as_text, batch.columns), strict=True):
            yield dict(zip(names, cells, strict=True))


def _as_text(column: pa.Array) -> list[str]:
    cells = (column if pa.types.is_nested(column.type) else column.cast(pa.string())).to_pylist()
    return ["" if cell is None else str(cell) for cell in cells]


def _text_rows(file: IO[bytes], place: str, key_names: Sequence[str], bare: bool) -> Iterator[Row]:
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    head = list(islice(text, HEADER_WITHIN_LINES))
    headers = [
        (-len(cells), start, separator)
        for start, line in enumerate(head)
        for separator in SEPARATORS
        if _has_key(cells := next(csv.reader([line], delimiter=separator, skipinitialspace=True), []), key_names)
    ]
    if headers:
        first = min(start for _, start, _ in headers)
        separator = min(header for header in headers if header[1] == first)[2]
        yield from _csv_rows(chain(head[first:], text), separator, place, first)
    elif bare:
        yield from ({key_names[0]: line.rstrip("\r\n")} for line in chain(head, text) if line.strip())
    else:
        raise _no_header(place, key_names)


def _csv_rows(lines: Iterable[str], separator: str, place: str, lines_above: int) -> Iterator[Row]:
    csv.field_size_limit(LONGEST_CELL)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        names = [name.strip() for name in header]
        if twice := [name for name in names if name and names.count(name) > 1]:
            raise csv.Error(f"two columns are named {twice[0]!r}")
        for cells in reader:
            if any(map(str.strip, cells[len(names) :])):
                raise csv.Error(f"it has more cells than the header; put quotes round a cell with {separator!r} in it")
            if cells != header and any(map(str.strip, cells)):
                yield {name: cell for name, cell in zip(names, chain(cells, [""] * len(names)), strict=False) if name}
    except csv.Error as error:
        raise WrongCall(f"{place}, line {lines_above + reader.line_num}: {error}") from None


def _has_key(names: Iterable[str], key_names: Sequence[str]) -> bool:
    return not set(map(plain, names)).isdisjoint(map(plain, key_names))


def _no_header(place: str, key_names: Sequence[str]) -> WrongCall:
    return WrongCall(f"{place} needs a column named one of: {', '.join(key_names)}")
