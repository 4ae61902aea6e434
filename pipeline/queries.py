"""Running a user's query, by text or by name, and writing its result in a chosen format, a batch at a time."""

import codecs
import contextlib
import csv
import io
import re
import shutil
import sys
from collections.abc import Mapping
from importlib.resources import files
from typing import BinaryIO

import duckdb
import pyarrow.parquet as pq

from pagemill.errors import WrongCall
from pagemill.lake.views import literal

BATCH_ROWS = 10_000
SCREEN_ROWS = 1000
FORMULA = re.compile(r"\s*[=+\-@]")  # what a spreadsheet would run
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def named_queries() -> dict[str, str]:
    """The text of each ready-made query, by name."""
    found = sorted(files("pagemill.sql").joinpath("queries").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".sql"): file.read_text("utf-8") for file in found if file.name.endswith(".sql")}


def catalogue() -> str:
    lines = []
    for name, text in named_queries().items():
        description = re.search(r"--\s*(.*)", text)
        options = "".join(f" --param {key}=..." for key in sorted(_parameters(text)))
        lines.append(f"  {name}{options}\n      {description[1] if description else ''}")
    return "\n".join(lines)


def named_query(name: str) -> str:
    queries = named_queries()
    if (key := name.lower().replace("-", "_")) not in queries:
        raise WrongCall(f"no query is named {name!r}. These are:\n{catalogue()}")
    return queries[key]


def _parameters(query: str) -> set[str]:
    return {name for statement in duckdb.extract_statements(query) for name in statement.named_parameters}


def run_query(
    connection: duckdb.DuckDBPyConnection, query: str, parameters: Mapping[str, str], *, optional: bool = False
) -> duckdb.DuckDBPyRelation | None:
    """Bind `$key` parameters as text. With `optional`, those not given are NULL, so that a query can have defaults."""
    wanted = _parameters(query)
    if unknown := parameters.keys() - wanted:
        raise WrongCall(f"the query has no parameter {min(unknown)!r}; it takes: {', '.join(sorted(wanted)) or 'none'}")
    if (missing := wanted - parameters.keys()) and not optional:
        raise WrongCall(f"the query needs --param {min(missing)}=VALUE")
    return connection.sql(query, params={key: parameters.get(key) for key in wanted} or None)


def write_result(result: duckdb.DuckDBPyRelation, form: str, out: BinaryIO) -> None:
    {"table": _write_table, "csv": _write_csv, "json": _write_json, "parquet": _write_parquet}[form](result, out)


def _write_table(result: duckdb.DuckDBPyRelation, out: BinaryIO) -> None:
    on_screen = out is sys.stdout.buffer and sys.stdout.isatty()
    width = shutil.get_terminal_size().columns if on_screen else 100_000
    with contextlib.redirect_stdout(io.StringIO()) as text:
        result.show(max_rows=SCREEN_ROWS, max_width=width, max_col_width=None if on_screen else width)
    out.write(text.getvalue().rstrip().encode() + b"\n")


def _write_csv(result: duckdb.DuckDBPyRelation, out: BinaryIO) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay as they are."""

    def inert(cell: str | None) -> str | None:
        return f"'{cell}" if cell and FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell

    writer = csv.writer(codecs.getwriter("utf-8")(out))
    writer.writerow(map(inert, result.columns))
    cells = result.project(", ".join(f"#{position + 1}::VARCHAR" for position in range(len(result.columns))))
    for batch in cells.to_arrow_reader(BATCH_ROWS):
        writer.writerows(zip(*(map(inert, column.to_pylist()) for column in batch.columns), strict=True))


def _write_json(result: duckdb.DuckDBPyRelation, out: BinaryIO) -> None:
    """One array of objects, a row to a line."""
    fields = []
    for position, (name, kind) in enumerate(zip(result.columns, map(str, result.types), strict=True), start=1):
        cell = f"#{position}"
        if kind in ("FLOAT", "DOUBLE"):  # JSON has no NaN, and a FLOAT is 0.1, not 0.10000000149
            cell = f"CASE WHEN isfinite({cell}) THEN {cell}::VARCHAR::DOUBLE END"
        elif kind == "FLOAT[]":
            cell = f"{cell}::VARCHAR[]::DOUBLE[]"
        key = name if name not in result.columns[: position - 1] else f"{name}_{position}"
        fields.append(f"{literal(key)}, {cell}")
    separator = b"[\n"
    for batch in result.project(f"json_object({', '.join(fields)})::VARCHAR").to_arrow_reader(BATCH_ROWS):
        if batch.num_rows:
            out.write(separator + ",\n".join(batch.column(0).to_pylist()).encode())
            separator = b",\n"
    out.write(b"[]\n" if separator == b"[\n" else b"\n]\n")


def _write_parquet(result: duckdb.DuckDBPyRelation, out: BinaryIO) -> None:
    reader = result.to_arrow_reader(10 * BATCH_ROWS)
    with pq.ParquetWriter(out, reader.schema, compression="zstd") as writer:
        for batch in reader:
            writer.write_batch(batch)
