"""The lake's views as plain Parquet, partitioned by collection in Hive's way, for tools that do not read Delta."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pagemill import storage
from pagemill.export.job import Job
from pagemill.patience import BRIEF_S, patiently

FILE_BYTES = 64 * 2**20  # before compression
BATCH_ROWS = 32_768
OUR_FILE = re.compile(r"collection=[^/]*/pagemill-[0-9]+\.parquet")

OF_PAGES = "SELECT v.*, c.collection FROM {view} v JOIN chosen c ON v.uri = c.uri AND v.page = c.page"
VIEWS = {
    "documents": "SELECT * FROM documents SEMI JOIN chosen USING (uri)",
    "pages": "SELECT * FROM pages SEMI JOIN chosen USING (uri, page)",
    "regions": OF_PAGES.format(view="regions"),
    "lines": OF_PAGES.format(view="lines"),
    "words": OF_PAGES.format(view="words"),
    "edges": OF_PAGES.format(view="edges") + " SEMI JOIN chosen t ON v.uri = t.uri AND v.target_page = t.page",
    "runs": "SELECT * FROM runs SEMI JOIN chosen USING (run_id)",
}


def write(job: Job, pages: int) -> None:
    job.connection.execute("SET preserve_insertion_order = false")
    for view, query in VIEWS.items():
        written = set()
        for number, rows in enumerate(_shares(job.connection.sql(query).to_arrow_reader(BATCH_ROWS))):
            for collection in rows["collection"].unique().to_pylist():
                name = f"collection={quote(collection, safe='')}/pagemill-{number:05}.parquet"
                sink = pa.BufferOutputStream()
                share = rows.filter(pc.field("collection") == collection).drop_columns("collection")
                repetitive = [field.name for field in share.schema if not pa.types.is_floating(field.type)]
                pq.write_table(share, sink, compression="zstd", use_dictionary=repetitive)
                job.target.write(f"{view}/{name}", sink.getvalue().to_pybytes())
                written.add(name)
        job.target.wait()
        _remove_earlier_files(storage.join(job.target.place, view), written)
    job.count(pages)


def _shares(batches: pa.RecordBatchReader) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in batches:
        held.append(batch)
        size += batch.nbytes
        if size > FILE_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _remove_earlier_files(folder: str, written: set[str]) -> None:
    """Readers take every file in the folder, so what is left of an earlier export would count twice."""
    filesystem, path = storage.locate(folder)

    def remove() -> None:
        for found in filesystem.find(path):
            name = found.removeprefix(f"{path}/")
            if OUR_FILE.fullmatch(name) and name not in written:
                with suppress(FileNotFoundError):
                    filesystem.rm_file(found)

    patiently(remove, folder, BRIEF_S)
