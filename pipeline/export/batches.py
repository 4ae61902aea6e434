"""The chosen pages in batches of whole documents, in the order in which they are stored.

Only narrow rows are joined and sorted, one step a statement, since DuckDB can spill one such step but not several at
once. The edges between pages are worked out a batch at a time.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import duckdb
import pyarrow as pa

from pagemill.export.page_reader import Link, PageReader
from pagemill.export.selection import StoredDocument, with_enough_memory
from pagemill.lake.table import Table
from pagemill.lake.views import views_over_nothing

MEMORY_MB = 64  # for DuckDB, which spills the rest to the temporary folder
BATCH_PAGES = 1024
# What links a page to others.
ENDS = ("region_count", "region_labels", "region_roles", "region_open_starts", "region_open_ends")

# A table's rows keep their order, so `rowid` numbers the documents.
STEPS = {
    "starts": """SELECT uri, min((file::BIGINT << 32) + position) AS start, count(*) AS pages
                 FROM chosen WHERE page NOTNULL GROUP BY uri""",
    "described": """
        SELECT start, pages, recipe, uri, collection, sha256, bytes, page_count, error, metadata, ingested_at,
               run_id, CASE WHEN grouped THEN list_transform(members, lambda m: {
                   'uri': CASE WHEN m.entry IS NULL THEN m.uri ELSE m.uri || '/' || m.entry END,
                   'size': m.size, 'checksum': m.checksum}) ELSE [] END AS parts
        FROM starts JOIN stored.documents USING (uri)""",
    "queue": "SELECT * EXCLUDE (start) FROM described ORDER BY collection, start, uri",
    "numbered": """SELECT q.rowid AS document, page, file, position
                   FROM chosen JOIN queue q USING (uri) WHERE page NOTNULL""",
    "places": "FROM numbered ORDER BY document, page",
}
# An edge between two chosen pages also depends on the pages between them.
STEPS_FOR_ALL_PAGES = {
    "all_numbered": """
        SELECT q.rowid AS document, page, file_index::INTEGER AS file, file_row_number::INTEGER AS position
        FROM stored.placed JOIN queue q USING (sha256, recipe)""",
    "all_places": "FROM all_numbered ORDER BY document",
}
SPENT = ("starts", "described", "numbered", "all_numbered", "chosen")
LINKS = """
SELECT e.* FROM stored.edges_between_pages e
SEMI JOIN wanted a ON e.uri = a.uri AND e.page = a.page SEMI JOIN wanted b ON e.uri = b.uri AND e.target_page = b.page
ORDER BY ALL
"""

Row = dict[str, Any]


@dataclass(frozen=True)
class Batch:
    """Documents of one collection."""

    collection: str
    documents: list[Row]
    places: pa.Table  # the uri, page, file and position of their chosen pages, in order
    links: pa.Table  # the edges between those pages, as in the view, if they were asked for


class Batches:
    """Reads, and uses up, the table `chosen`. With `whole_documents`, that leaves out no page that has regions."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, pages: Table, *, whole_documents: bool) -> None:
        self.connection, self.pages, self.whole_documents = connection, pages, whole_documents

    def documents(self, lists: Sequence[str], *, links: bool) -> Iterator[StoredDocument]:
        reader = PageReader(self.pages, lists, once=True)
        for batch in self.read(links=links):
            found: dict[tuple[str, int], list[Link]] = defaultdict(list)
            for edge in zip(*(column.to_pylist() for column in batch.links.columns), strict=True):
                found[edge[:2]].append(edge[2:])
            places = zip(*(batch.places[name].to_pylist() for name in ("uri", "page", "file", "position")), strict=True)
            for row in batch.documents:
                pages = (
                    reader.read(file, position, found.get((uri, page), ()))
                    for uri, page, file, position in list(islice(places, row.pop("pages")))
                )
                row["metadata"] = dict(row["metadata"] or ())
                yield StoredDocument(**row, pages=pages)

    def read(self, *, links: bool) -> Iterator[Batch]:
        with_others = links and not self.whole_documents
        for name, query in (STEPS | STEPS_FOR_ALL_PAGES if with_others else STEPS).items():
            with_enough_memory(self.connection, partial(self.connection.execute, f"CREATE TABLE {name} AS {query}"))
        self.connection.execute("; ".join(f"DROP TABLE IF EXISTS {name}" for name in SPENT))
        ends = PageReader(self.pages, ENDS, once=True)
        with ExitStack() as stack:

            def stream(query: str, rows: int) -> pa.RecordBatchReader:
                cursor = stack.enter_context(self.connection.cursor())
                cursor.execute("SET streaming_buffer_size = '1MB'")
                return cursor.sql(query).to_arrow_reader(rows)

            chosen = _Places(stream("FROM places", BATCH_PAGES))
            every = _Places(stream("FROM all_places", BATCH_PAGES)) if with_others else None
            views = stack.enter_context(views_over_nothing()) if links else None
            for documents in _gathered(stream("SELECT * EXCLUDE (recipe) FROM queue", 256), with_others):
                uris = pa.array([row["uri"] for row in documents], pa.string())
                places, between = chosen.take(uris), pa.table({})
                if views:
                    between = _links(views, ends, every.take(uris) if every else places, places)
                yield Batch(documents[0]["collection"], documents, places, between)
                pa.default_memory_pool().release_unused()  # or gaps in the heap add up over a long export


def _gathered(documents: pa.RecordBatchReader, with_others: bool) -> Iterator[list[Row]]:
    held, pages = list[Row](), 0
    for row in (row for rows in documents for row in rows.to_pylist()):
        if held and (pages >= BATCH_PAGES or row["collection"] != held[0]["collection"]):
            yield held
            held, pages = [], 0
        held.append(row)
        pages += row["page_count" if with_others else "pages"]
    if held:
        yield held


def _links(views: duckdb.DuckDBPyConnection, ends: PageReader, every: pa.Table, wanted: pa.Table) -> pa.Table:
    views.register("some_pages", pa.concat_tables(ends.tables(every)))
    views.register("wanted", wanted)
    views.execute("SET threads = 1; CREATE OR REPLACE VIEW stored.shown AS FROM some_pages")
    return views.sql(LINKS).to_arrow_table()


class _Places:
    """Rows that are sorted by `document`, handed out a run of documents at a time."""

    def __init__(self, reader: pa.RecordBatchReader) -> None:
        self._batches, self._held, self._next = iter(reader), reader.schema.empty_table(), 0

    def take(self, uris: pa.Array) -> pa.Table:
        """Those of the next documents, whose names these are."""
        first, self._next, held = self._next, self._next + len(uris), self._held
        while (not held.num_rows or held["document"][-1].as_py() < self._next) and (more := next(self._batches, None)):
            held = pa.concat_tables([held, pa.table(more)])
        numbers = held["document"].to_numpy()
        count = numbers.searchsorted(self._next)
        self._held = held.slice(count)
        return held.slice(0, count).append_column("uri", uris.take(numbers[:count] - first))
