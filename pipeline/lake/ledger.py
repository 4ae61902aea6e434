"""A writer's index of the lake: the narrow columns of the documents, and which pages are stored, in a local DuckDB.

It follows the tables file by file, so keeping it current costs only what has changed. It lives on disk, so its
memory is bounded however large the lake.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pagemill.lake import Lake, schema
from pagemill.lake.files import DataFile, FileGone
from pagemill.lake.table import Table
from pagemill.lake.views import database, literal

Row = dict[str, Any]

MEMORY_LIMIT = "1200MB"
LOAD_ROWS = 250_000  # read from the lake at a time
FORGOTTEN = "forgotten:"
METADATA_HASH = "hash(list_sort(map_entries(coalesce(metadata, MAP {}::MAP(VARCHAR, VARCHAR)))))"

KNOWN_COLUMNS = ["uri", "collection", "sha256", "recipe", "page_count", "version", "tried_recipe", "error"]
KNOWN = f"""
SELECT file, {", ".join(KNOWN_COLUMNS)}, {METADATA_HASH} AS metadata_hash, members[1].uri AS container,
       missing_since IS NOT NULL AS missing, forgotten_at IS NOT NULL AS forgotten
FROM incoming
"""
HELD = """
SELECT file, sha256, recipe, list(page) AS pages, list(page) FILTER (status = 'failed') AS failed,
       min(page) FILTER (status = 'failed') AS first_failed, arg_min(error, page) AS error, min(damage) AS damage
FROM incoming GROUP BY file, sha256, recipe
"""
MIRRORS = {
    "known": (KNOWN, [*KNOWN_COLUMNS, "metadata", "members", "missing_since", "forgotten_at"]),
    "held": (HELD, ["sha256", "recipe", "page", "status", "error", "damage"]),
}


@dataclass(frozen=True)
class Held:
    """What the pages table holds of one content under one recipe."""

    pages: list[int]
    failed: list[int]
    error: str | None  # of the first page that failed
    damage: str | None


def tombstone_uri(uri: str) -> str:
    """A withdrawn document's key. Even its name may be what had to go, so only a hash of it stays."""
    return FORGOTTEN + hashlib.sha256(uri.encode()).hexdigest()


def tombstone(uri: str, sha256: str | None, when: datetime) -> Row:
    """The row that keeps a withdrawn document out, by its name and by its content."""
    return {"uri": tombstone_uri(uri), "sha256": sha256, "forgotten_at": when}


def database_on_disk(folder: Path) -> duckdb.DuckDBPyConnection:
    """A DuckDB in a scratch folder, whose memory is bounded however much it holds."""
    connection = database(str(folder / "index.duckdb"))
    connection.execute(f"SET memory_limit = '{MEMORY_LIMIT}'; SET temp_directory = {literal(str(folder / 'spill'))}")
    return connection


class Ledger:
    """One thread writes. Any may call `select`, `held` and `may_know`."""

    def __init__(self, lake: Lake, folder: Path) -> None:
        self.lake = lake
        self.db = database_on_disk(folder)
        self._loaded: dict[str, set[str]] = {name: set() for name in MIRRORS}
        self._prefixes = np.zeros(1, np.int64)  # sorted: the first 60 bits of every content hash met
        for name, table in (("known", lake.documents), ("held", lake.pages)):
            query, columns = MIRRORS[name]
            empty = table.schema.empty_table().select(columns).append_column("file", pa.array([], pa.string()))
            self.select(f"CREATE TABLE {name} AS {query}", incoming=empty)
        self.follow()

    def close(self) -> None:
        self.db.execute("PRAGMA disable_checkpoint_on_shutdown")
        self.db.close()

    def select(self, query: str, parameters: list[Any] | None = None, **tables: pa.Table) -> pa.Table:
        with self.db.cursor() as cursor:
            for name, table in tables.items():
                cursor.register(name, table)
            result = cursor.sql(query, params=parameters)
            return pa.table({}) if result is None else result.to_arrow_table()

    def follow(self) -> None:
        """Catch up with the snapshots that the lake's tables stand at."""
        for name, table in (("known", self.lake.documents), ("held", self.lake.pages)):
            while table.files().keys() != self._loaded[name]:
                try:
                    self._load(name, table)
                except FileGone:
                    if not table.has_moved_on():
                        raise

    def _load(self, name: str, table: Table) -> None:
        (query, columns), files, loaded = MIRRORS[name], table.files(), self._loaded[name]
        with self.db.cursor() as cursor:
            cursor.begin()
            if gone := loaded - files.keys():
                cursor.execute(f"DELETE FROM {name} WHERE file IN (SELECT unnest(?))", [list(gone)])
            prefixes = [self._prefixes]
            for rows in _read(table, [file for file in files.values() if file.path not in loaded], columns):
                cursor.register("incoming", rows)
                cursor.execute(f"INSERT INTO {name} {query}")
                prefixes.append(_prefixes(cursor))
            cursor.commit()
        ordered = np.sort(np.concatenate(prefixes))
        self._prefixes, self._loaded[name] = ordered[np.append(True, ordered[1:] != ordered[:-1])], set(files)

    def may_know(self, hashes: Collection[str]) -> list[str]:
        """Those of the content hashes that the lake may have met. It asks no database, so new content costs nothing."""
        known, wanted = self._prefixes, np.array([int(sha256[:15], 16) for sha256 in hashes], np.int64)
        found = known[np.searchsorted(known, wanted).clip(max=len(known) - 1)] == wanted
        return [sha256 for sha256, hit in zip(hashes, found.tolist(), strict=True) if hit]

    def held(self, hashes: Collection[str]) -> dict[tuple[str, str], Held]:
        """The stored pages of these contents, by content hash and recipe."""
        if not hashes:
            return {}
        rows = self.select(
            """SELECT sha256, recipe, list_distinct(flatten(list(pages))), flatten(list(failed)),
                      arg_min(error, first_failed), min(damage)
               FROM held SEMI JOIN wanted USING (sha256) GROUP BY sha256, recipe""",
            wanted=keys("sha256", hashes),
        )
        columns = (column.to_pylist() for column in rows.columns)
        return {(sha256, recipe): Held(*rest) for sha256, recipe, *rest in zip(*columns, strict=True)}

    def rewrite(
        self, uris: Collection[str], change: Callable[[dict[str, Row]], Iterable[Row]]
    ) -> tuple[list[DataFile], list[str]]:
        """The files to add and remove so that the documents at `uris` give way to the rows that `change` makes of them.

        Call it inside `lake.documents.change`, which commits them.
        """
        self.follow()
        table, wanted = self.lake.documents, keys("uri", uris)
        touched = self.select("SELECT DISTINCT file FROM known SEMI JOIN wanted USING (uri)", wanted=wanted)
        added: list[DataFile] = []
        old: dict[str, Row] = {}
        for path in touched["file"].to_pylist():
            rows = table.read(path)
            replaced = pc.is_in(rows["uri"], wanted["uri"].combine_chunks())
            old |= {row["uri"]: row for row in rows.filter(replaced).to_pylist()}
            if (rest := rows.filter(pc.invert(replaced))).num_rows:
                added.append(table.write(rest))
        if new := list(change(old)):
            added.append(table.write(pa.Table.from_pylist(new, schema.DOCUMENTS).sort_by("uri")))
        return added, touched["file"].to_pylist()


def keys(name: str, values: Iterable[str]) -> pa.Table:
    return pa.table({name: pa.array(list(values), pa.string())})


def _prefixes(cursor: duckdb.DuckDBPyConnection) -> np.ndarray:
    query = "SELECT DISTINCT ('0x' || sha256[:15])::BIGINT AS prefix FROM incoming WHERE sha256 IS NOT NULL"
    return np.asarray(cursor.execute(query).fetchnumpy()["prefix"], np.int64)


def _read(table: Table, files: list[DataFile], columns: list[str]) -> Iterator[pa.Table]:
    def read(file: DataFile) -> pa.Table:
        rows = table.read(file.path, columns)
        rows = rows.cast(pa.schema([table.schema.field(name) for name in rows.column_names]))
        return rows.append_column("file", pa.repeat(file.path, rows.num_rows))

    with ThreadPoolExecutor(16) as pool:  # for a store's latency
        group: list[DataFile] = []
        rows = 0
        for file in files:
            group.append(file)
            if (rows := rows + file.rows) >= LOAD_ROWS or file is files[-1]:
                yield pa.concat_tables(pool.map(read, group))
                group, rows = [], 0
