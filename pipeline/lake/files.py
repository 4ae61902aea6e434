"""Writing and reading the Parquet files of a table. A file counts for nothing until a commit names it."""

import uuid
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

from pagemill import storage
from pagemill.errors import StorageError
from pagemill.patience import cause, patiently

PAGE_GROUP_ROWS = 1024  # a query for one document reads about one row group of each sorted file
GROUP_ROWS = 65_536
WITH_STATISTICS = ("sha256", "recipe", "page", "status", "uri", "collection", "run_id")  # more only swell the footer


class FileGone(StorageError):
    """A file of a snapshot is not there. Maintenance may have retired it since."""


@dataclass(frozen=True)
class DataFile:
    path: str  # within its table's folder
    size: int
    rows: int
    partition: Mapping[str, str] = field(default_factory=dict)


def write_file(table_place: str, rows: pa.Table, partition: Mapping[str, str], patience_s: float) -> DataFile:
    """Write rows durably, under a new name that ends in the file's CRC: page checksums leave out the footer."""
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows,
        sink,
        compression="zstd",
        row_group_size=PAGE_GROUP_ROWS if "page" in rows.column_names else GROUP_ROWS,
        use_dictionary=_repetitive_columns(rows.schema),
        write_statistics=[name for name in WITH_STATISTICS if name in rows.column_names],
        write_page_checksum=True,
    )
    data = sink.getvalue().to_pybytes()
    folders = [f"{name}={quote(value, safe='')}" for name, value in partition.items()]
    path = "/".join([*folders, f"{uuid.uuid4().hex[:24]}-{zlib.crc32(data):08x}.parquet"])
    place = storage.join(table_place, path)
    patiently(lambda: storage.write_bytes(place, data, durable=True), table_place, patience_s)
    return DataFile(path, len(data), rows.num_rows, dict(partition))


def _repetitive_columns(schema: pa.Schema) -> list[str]:
    """Coordinates hardly repeat, and trying a dictionary on them takes most of the time of a write."""
    flat = [column.name for column in schema if pa.types.is_string(column.type)]
    return [*flat, "region_labels.list.element", "region_roles.list.element", "edges.list.element.kind"]


def conform(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The columns of `schema`, in its types. One that is newer than the rows' file is null."""
    held = set(rows.column_names)
    columns = [rows[each.name] if each.name in held else pa.nulls(rows.num_rows, each.type) for each in schema]
    return pa.table(columns, names=schema.names).cast(schema)


def read_file(table_place: str, path: str, patience_s: float, columns: Sequence[str] | None = None) -> pa.Table:
    place = storage.join(table_place, path)

    def read() -> pa.Table:
        if storage.is_local(place):
            handle = pa.OSFile(place)
        elif columns:
            filesystem, remote = storage.locate(place)
            handle = filesystem.open(remote, cache_type="none")
        else:
            handle = pa.BufferReader(storage.read_bytes(place))
        with handle:
            return pq.ParquetFile(handle, page_checksum_verification=True).read(columns, use_threads=False)

    try:
        return patiently(read, place, patience_s, passing_on=(FileNotFoundError, pa.ArrowException))
    except FileNotFoundError:
        raise FileGone(f"{place} is missing; `pagemill verify` says what is off") from None
    except pa.ArrowException as error:
        raise StorageError(f"{place} is damaged ({cause(error)}); `pagemill verify` says what is off") from None
