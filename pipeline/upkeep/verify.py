"""Reconciling one snapshot: its Parquet files with the log, its pages with its documents, and those with the sources.

It shares no bookkeeping with the writers. Each file is read afresh, and its keys go to a database on disk.
"""

import os
import re
import uuid
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from pagemill import storage
from pagemill.lake import Lake
from pagemill.lake.files import DataFile
from pagemill.lake.ledger import database_on_disk
from pagemill.lake.table import Table
from pagemill.patience import cause, patiently
from pagemill.scratch import Scratch
from pagemill.upkeep.findings import Findings
from pagemill.upkeep.history import read_history
from pagemill.upkeep.verify_sources import check_sources, rows_of

READERS = 8  # files in memory at once
PATIENCE_S = 60.0
NAMED_CRC = re.compile(r"-([0-9a-f]{8})\.parquet$")
COLUMNS = {
    "documents": [
        *("uri", "status", "error", "sha256", "recipe", "bytes", "page_count", "failed_pages"),
        *("version", "checksum", "members", "grouped", "missing_since", "forgotten_at"),
    ],
    "pages": ["sha256", "recipe", "page", "status", "error"],
    "runs": ["run_id", "started_at", "settings"],
}

CONTENTS = """
CREATE VIEW live AS FROM documents WHERE forgotten_at IS NULL;
CREATE TABLE contents AS
SELECT sha256, recipe, count(*) AS pages, sum(copies) - count(*) AS doubled,
       min(page) FILTER (copies > 1) AS first_doubled,
       min(page) AS lowest, max(page) AS highest, count(*) FILTER (failed) AS failed, sum(unexplained) AS unexplained
FROM (SELECT sha256, recipe, page, count(*) AS copies, bool_and(status = 'failed') AS failed,
             count(*) FILTER (status IS DISTINCT FROM if(error IS NULL, 'done', 'failed')) AS unexplained
      FROM pages GROUP BY ALL)
GROUP BY ALL
"""
DISCREPANCIES = """
SELECT uri, 'document_doubled' AS kind, format('has {} rows among the documents', count(*)) AS problem
FROM live GROUP BY uri HAVING count(*) > 1
UNION ALL
SELECT uri, found.kind, found.problem FROM (
    SELECT uri, CASE
        WHEN d.recipe IS NOT NULL AND coalesce(pages, 0) < page_count THEN {'kind': 'pages_lost', 'problem':
            format('{} of its {} pages are not in the lake', page_count - coalesce(pages, 0), page_count)}
        WHEN doubled > 0 THEN {'kind': 'pages_doubled', 'problem':
            format('has {} rows too many, the first for page {}', doubled, first_doubled)}
        WHEN lowest < 1 OR highest > page_count THEN {'kind': 'inconsistent', 'problem':
            format('has {} pages, and rows for pages {} to {}', page_count, lowest, highest)}
        WHEN unexplained > 0 THEN {'kind': 'inconsistent', 'problem': 'has a page whose status and error disagree'}
        WHEN (status = 'done') = (error IS NOT NULL) OR status = 'done' AND (failed > 0 OR d.recipe IS NULL)
            THEN {'kind': 'inconsistent', 'problem': format('is marked {}, against its pages or its error', status)}
    END AS found
    FROM live d LEFT JOIN contents c ON d.sha256 = c.sha256 AND d.recipe = c.recipe
) WHERE found IS NOT NULL
ORDER BY uri
"""
TOTALS = """
SELECT count(*), count(error), count(missing_since), coalesce(sum(page_count) FILTER (recipe IS NOT NULL), 0),
       (SELECT coalesce(sum(pages), 0) FROM contents ANTI JOIN live USING (sha256, recipe))
FROM live
"""


class _Superseded(Exception):
    """Maintenance has erased the snapshot that was being checked."""


def verify(
    lake: str | os.PathLike[str], *, sources: bool = True, checksums: bool = False, quick: bool = False
) -> Findings:
    """Check a lake, changing nothing. `checksums` hashes every source; `quick` reads only the keys of each file."""
    while True:
        opened = Lake(lake, patience_s=PATIENCE_S)
        findings = Findings(opened.place)
        with closing(Scratch(uuid.uuid4().hex[:12])) as scratch, database_on_disk(scratch.path) as db:
            try:
                for name, table in opened.tables.items():
                    _load(db, name, table, findings, quick)
            except _Superseded:
                continue
            _reconcile(db, findings)
            if sources:
                check_sources(db, opened.place, findings, scratch.path, checksums=checksums, patience_s=PATIENCE_S)
        findings.orphaned_files = sum(len(read_history(table).orphans) for table in opened.tables.values())
        return findings


def drop_damaged(findings: Findings) -> int:
    """Take the files found missing or corrupt out of the lake, so that an ingest can redo what they held."""
    damaged = {each["place"] for each in findings.problems if each["kind"] in ("file_missing", "file_corrupt")}

    def decide(table: Table) -> tuple[list[DataFile], list[str]]:
        return [], [path for path in table.files() if storage.join(table.place, path) in damaged]

    for table in Lake(findings.lake, patience_s=PATIENCE_S).tables.values():
        table.change(partial(decide, table))
    return len(damaged)


def _load(db: duckdb.DuckDBPyConnection, name: str, table: Table, findings: Findings, quick: bool) -> None:
    schema = pa.schema([table.schema.field(column) for column in COLUMNS[name]])
    db.from_arrow(schema.empty_table()).create(name)
    files = iter(list(table.files().values()))
    with ThreadPoolExecutor(READERS) as pool:
        while group := list(islice(files, 4 * READERS)):
            sound = [schema.empty_table()]
            for file, result in zip(group, pool.map(partial(_check, table, schema, quick), group), strict=True):
                findings.files += 1
                if isinstance(result, pa.Table):
                    sound.append(result)
                    continue
                table.refresh()
                if file.path not in table.files():
                    raise _Superseded
                kind = "file_missing" if result is None else "file_corrupt"
                problem = "is missing" if result is None else f"is corrupt: {result}"
                findings.add(kind, storage.join(table.place, file.path), problem)
            db.from_arrow(pa.concat_tables(sound)).insert_into(name)


def _check(table: Table, schema: pa.Schema, quick: bool, file: DataFile) -> pa.Table | str | None:
    """A file's keys; or what is wrong with it; or None if it is not there."""
    place = storage.join(table.place, file.path)
    filesystem, path = storage.locate(place)

    def attempt() -> pa.Table | str:
        if (size := filesystem.size(path)) != file.size:
            return f"it has {size:,} bytes, and the log says {file.size:,}"
        if quick:
            with filesystem.open(path, cache_type="none") as handle:
                return _decode(handle, file, schema, schema.names)
        data = storage.read_bytes(place)
        if (named := NAMED_CRC.search(file.path)) and int(named[1], 16) != zlib.crc32(data):
            return "its bytes do not match the checksum in its name"
        return _decode(pa.BufferReader(data), file, schema, schema.names if named else None)

    try:
        return patiently(attempt, place, table.patience_s, passing_on=(FileNotFoundError,))
    except FileNotFoundError:
        return None


def _decode(handle: object, file: DataFile, schema: pa.Schema, columns: list[str] | None) -> pa.Table | str:
    try:
        parquet = pq.ParquetFile(handle, page_checksum_verification=True)
        groups = (parquet.read_row_group(index, columns, use_threads=False) for index in range(parquet.num_row_groups))
        rows = pa.concat_tables([schema.empty_table(), *(group.select(schema.names).cast(schema) for group in groups)])
        rows.validate(full=True)
    except (pa.ArrowException, OSError, KeyError, UnicodeError) as error:
        if getattr(error, "errno", None):  # the store's fault. Arrow's own have no number
            raise
        return cause(error)
    return rows if rows.num_rows == file.rows else f"it has {rows.num_rows:,} rows, and the log says {file.rows:,}"


def _reconcile(db: duckdb.DuckDBPyConnection, findings: Findings) -> None:
    db.execute(CONTENTS)
    ((documents, failed, missing, pages, unshown),) = db.sql(TOTALS).fetchall()
    findings.documents, findings.failed_documents, findings.missing_documents = documents, failed, missing
    findings.pages, findings.unshown_pages = pages, unshown
    for row in rows_of(db, DISCREPANCIES):
        findings.add(row["kind"], row["uri"], row["problem"])
