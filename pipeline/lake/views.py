"""A DuckDB connection with the views of `sql/views.sql` over one snapshot of a lake."""

import os
import re
from datetime import datetime
from importlib.resources import files

import duckdb

from pagemill import storage
from pagemill.lake import Lake
from pagemill.lake.table import Table

OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


def connect(lake: str | os.PathLike[str] | Lake, as_of: datetime | str | None = None) -> duckdb.DuckDBPyConnection:
    """Query a lake as it is now, or as it was at `as_of`. The connection does not see later commits.

    The views are `documents`, `pages`, `regions`, `lines`, `words`, `edges` and `runs`. The tables behind them are
    `stored.documents`, `stored.pages` and `stored.runs`. Each thread needs its own `connection.cursor()`.
    """
    lake = lake if isinstance(lake, Lake) else Lake(lake)
    if as_of is not None:
        lake.rewind(as_of)
    connection = database()
    connection.execute("SET GLOBAL parquet_metadata_cache = true; CREATE SCHEMA stored")
    if not storage.is_local(lake.place):
        from pagemill.lake.remote import SnapshotFiles

        connection.register_filesystem(SnapshotFiles(lake))
    for name, table in lake.tables.items():
        if table.files():
            connection.execute(f"CREATE VIEW stored.{name} AS FROM {scan(name, table)}")
        else:
            connection.from_arrow(table.schema.empty_table()).create(f"stored.{name}")
    connection.execute(files("pagemill.sql").joinpath("views.sql").read_text("utf-8"))
    return connection


def database(path: str = ":memory:") -> duckdb.DuckDBPyConnection:
    """A DuckDB that downloads nothing, tells the time in UTC and draws no progress bar."""
    connection = duckdb.connect(path, config={**OFFLINE})
    connection.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def literal(text: str) -> str:
    """Text as an SQL string, for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def scan(name: str, table: Table) -> str:
    """The SQL that reads a table's files, on a connection that `connect` made."""
    # DuckDB reads every path as a glob.
    folder = re.sub(r"[*?\[]", r"[\g<0>]", table.place) if storage.is_local(table.place) else f"lake://{name}"
    paths = ", ".join(literal(f"{folder}/{path}") for path in table.files())
    return f"read_parquet([{paths}], hive_partitioning = false)"
