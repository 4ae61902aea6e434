"""The documents and pages that a `--where` condition chooses, streamed in the order in which they are stored."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from pagemill.errors import PagemillError, WrongCall
from pagemill.export.page_reader import PageReader, StoredPage
from pagemill.lake import Lake
from pagemill.lake.views import connect, literal, scan
from pagemill.operators.document import SUFFIXES

MEMORY_LIMIT = "1GB"  # beyond it DuckDB spills to the temporary folder
STEM_BYTES = 160  # leaves room for the hash, page number and suffix within a file system's 255
UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|\ufffe\uffff]|^[.\s-]')

# One row a page, and one for each document that has no pages.
CANDIDATES = """
SELECT d.uri, d.collection, d.sha256, d.bytes, d.page_count, d.metadata, d.ingested_at, d.run_id, d.failed_pages,
       d.damage, d.missing_since, d.status AS document_status, coalesce(p.status, d.status) AS status,
       CASE WHEN p.page IS NULL THEN d.error ELSE p.error END AS error,
       p.page, p.width, p.height, p.unit, p.text_origin, p.model, p.orientation, p.skew, p.region_count, p.word_count,
       p.analysed_at, p.region_labels AS labels, p.file_index::INTEGER AS file, p.file_row_number::INTEGER AS position
FROM documents d LEFT JOIN stored.placed p ON d.sha256 = p.sha256 AND d.recipe = p.recipe
"""
PLACE = "uri, collection, run_id, page, status, file, position"
IN_STORED_ORDER = """
CREATE TABLE queue AS
SELECT uri, min((file::BIGINT << 32) + position) AS start, count(*) AS pages FROM chosen WHERE page NOTNULL GROUP BY uri
"""
DOCUMENTS = """
SELECT q.pages, uri, collection, sha256, bytes, page_count, status, error, metadata, ingested_at, run_id,
       CASE WHEN grouped THEN list_transform(members, lambda m: {
           'uri': CASE WHEN m.entry IS NULL THEN m.uri ELSE m.uri || '/' || m.entry END,
           'size': m.size, 'checksum': m.checksum}) ELSE [] END AS parts
FROM queue q JOIN stored.documents USING (uri) ORDER BY start, uri
"""
PLACES = (
    "SELECT page, file, position, {links} AS links FROM chosen JOIN queue USING (uri) {join} ORDER BY start, uri, page"
)
LINKS = """LEFT JOIN (
    SELECT uri, page, list({'s': source, 'p': target_page, 't': target, 'k': kind, 'c': score}) AS found
    FROM stored.edges_between_pages e SEMI JOIN chosen c ON e.uri = c.uri AND e.target_page = c.page GROUP BY ALL
) USING (uri, page)"""


@dataclass(frozen=True)
class StoredDocument:
    uri: str
    collection: str
    sha256: str
    bytes: int
    page_count: int
    status: str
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
def choosing(lake: Lake, where: str | None, columns: str = PLACE) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection with the table `chosen`: these columns of `CANDIDATES`, for the rows that meet `where`."""
    with TemporaryDirectory(prefix="pagemill-") as spill:
        try:
            with connect(lake) as connection:
                connection.execute(f"SET memory_limit = '{MEMORY_LIMIT}'; SET temp_directory = {literal(spill)}")
                _choose(connection, lake, where, columns)
                yield connection
        except duckdb.Error as error:
            raise PagemillError(f"{lake.place}: {str(error).splitlines()[0]}") from None


def _choose(connection: duckdb.DuckDBPyConnection, lake: Lake, where: str | None, columns: str) -> None:
    if lake.pages.files():
        placed = f"SELECT *, file_index, file_row_number FROM {scan('pages', lake.pages)}"
    else:
        placed = "SELECT *, 0 AS file_index, 0 AS file_row_number FROM stored.pages"
    connection.execute(f"CREATE VIEW stored.placed AS {placed}")
    candidates = connection.sql(CANDIDATES)
    try:
        chosen = candidates.filter(where) if where is not None else candidates
        chosen.project(columns).create("chosen")
    except (duckdb.ProgrammingError, duckdb.DataError) as error:
        if where is None:
            raise
        raise WrongCall(f"--where: {error}\nIt may use: {', '.join(candidates.columns[:-2])}") from None


def chosen_documents(
    connection: duckdb.DuckDBPyConnection, reader: PageReader, links_between_pages: bool
) -> Iterator[StoredDocument]:
    connection.execute(IN_STORED_ORDER)
    join, links = (LINKS, "found") if links_between_pages else ("", "NULL")
    places = _rows(connection, PLACES.format(join=join, links=links))
    for row in _rows(connection, DOCUMENTS):
        pages = (
            reader.read(place["file"], place["position"], sorted(tuple(link.values()) for link in place["links"] or ()))
            for place in list(islice(places, row.pop("pages")))
        )
        row["metadata"] = dict(row["metadata"] or ())
        yield StoredDocument(**row, pages=pages)


def _rows(connection: duckdb.DuckDBPyConnection, query: str) -> Iterator[dict[str, Any]]:
    with connection.cursor() as cursor:
        for batch in cursor.sql(query).to_arrow_reader(256):
            yield from batch.to_pylist()
