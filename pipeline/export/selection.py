"""The documents and pages that a `--where` condition chooses, as a table in a DuckDB that is kept short of memory."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb
import psutil

from pagemill.errors import PagemillError, WrongCall
from pagemill.export.page_reader import StoredPage
from pagemill.lake import Lake
from pagemill.lake.views import connect, literal, scan
from pagemill.operators.document import SUFFIXES

T = TypeVar("T")

MEMORY_MB = 1000  # beyond it DuckDB spills to the temporary folder
MB_FOR_A_THREAD = 32
STEM_BYTES = 160  # leaves room for the hash, page number and suffix within a file system's 255
UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|\ufffe\uffff]|^[.\s-]')

# One row a page, and one for each document that has no pages.
CANDIDATES = """
SELECT d.uri, d.collection, d.sha256, d.bytes, d.page_count, d.metadata, d.ingested_at, d.run_id, d.failed_pages,
       d.damage, d.missing_since, d.recipe, d.status AS document_status, coalesce(p.status, d.status) AS status,
       CASE WHEN p.page IS NULL THEN d.error ELSE p.error END AS error,
       p.page, p.width, p.height, p.unit, p.text_origin, p.model, p.orientation, p.skew, p.region_count, p.word_count,
       p.analysed_at, p.scan_width, p.scan_height, p.region_labels AS labels,
       p.file_index::INTEGER AS file, p.file_row_number::INTEGER AS position
FROM documents d LEFT JOIN stored.placed p ON d.sha256 = p.sha256 AND d.recipe = p.recipe
"""
PLACE = "uri, collection, run_id, page, status, file, position"


@dataclass(frozen=True)
class StoredDocument:
    uri: str
    collection: str
    sha256: str
    bytes: int
    page_count: int
    error: str | None
    metadata: dict[str, str]
    ingested_at: datetime
    run_id: str
    parts: list[dict[str, Any]]  # of a folder of page images: each one's uri, size and checksum
    pages: Iterator[StoredPage]  # the chosen ones, in order; to be read once, before the next document

    @property
    def file_name(self) -> str:
        return last_name(self.uri)

    @property
    def stem(self) -> str:
        return stem_of(self.file_name)

    @cached_property
    def name(self) -> str:
        """Safe as a file name, the same in every export, and never that of another source."""
        stem = UNSAFE_IN_NAME.sub("_", self.stem).encode()[:STEM_BYTES].decode(errors="ignore")
        return f"{stem}-{hashlib.sha256(self.uri.encode()).hexdigest()[:16]}"

    def page_name(self, page: StoredPage) -> str:
        return f"{self.name}_{page.page:0{max(4, len(str(self.page_count)))}}"

    def master_name(self, page: StoredPage) -> str:
        """The name of the file that holds a page."""
        return last_name(self.parts[page.page - 1]["uri"]) if self.parts else self.file_name


def last_name(uri: str) -> str:
    return uri.rstrip("/").rpartition("/")[2]


def stem_of(file_name: str) -> str:
    stem, dot, suffix = file_name.rpartition(".")
    return stem if stem and dot + suffix.lower() in SUFFIXES else file_name


@contextmanager
def choosing(
    lake: Lake, where: str | None, columns: str = PLACE, memory_mb: int = MEMORY_MB
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection with the table `chosen`: these columns of `CANDIDATES`, for the rows that meet `where`."""
    with TemporaryDirectory(prefix="pagemill-") as spill:
        try:
            with connect(lake) as connection:
                connection.execute(
                    f"""SET temp_directory = {literal(spill)}; SET memory_limit = '{memory_mb}MiB';
                    SET threads = {min(psutil.cpu_count() or 1, max(1, memory_mb // MB_FOR_A_THREAD))}"""
                )
                _choose(connection, lake, where, columns)
                yield connection
        except duckdb.Error as error:
            raise PagemillError(f"{lake.place}: {str(error).splitlines()[0]}") from None


def with_enough_memory(connection: duckdb.DuckDBPyConnection, statement: Callable[[], T]) -> T:
    """Run a statement. One that cannot spill, as some conditions cannot, gets twice the memory until it fits."""
    while True:
        try:
            return statement()
        except duckdb.OutOfMemoryException:
            ((limit,),) = connection.sql("SELECT parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
            if limit > psutil.virtual_memory().available:
                raise
            connection.execute(f"SET memory_limit = '{2 * limit}B'")


def _choose(connection: duckdb.DuckDBPyConnection, lake: Lake, where: str | None, columns: str) -> None:
    if lake.pages.files():
        placed = f"SELECT *, file_index, file_row_number FROM {scan('pages', lake.pages)}"
    else:
        placed = "SELECT *, 0 AS file_index, 0 AS file_row_number FROM stored.pages"
    connection.execute(f"CREATE VIEW stored.placed AS {placed}")
    candidates = connection.sql(CANDIDATES)
    try:
        chosen = candidates.filter(where) if where is not None else candidates
        with_enough_memory(connection, lambda: chosen.project(columns).create("chosen"))
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        if where is None:
            raise
        raise WrongCall(f"--where: {error}\nIt may use: {', '.join(candidates.columns[:-2])}") from None
