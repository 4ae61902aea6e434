"""Large lakes for the scale benchmarks, made with array operations and written by the product's own writer.

A page has 15 regions, 45 lines, 360 words and 42 edges, with random boxes and words of Zipf's frequencies.
"""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pagemill.lake import Lake, schema
from pagemill.lake.rows import Provenance

REGIONS, LINES, WORDS, EDGES = 15, 45, 360, 42
FILE_PAGES = 10_000  # about what an ingest's writer, or compaction, puts in a file
FILE_DOCUMENTS = 100_000
LABELS = ["text"] * 8 + ["list_item"] * 3 + ["section_header", "caption", "table", "picture", "page_header", "footnote"]
MADE_BY = Provenance("0123456789abcdef", "generated@0", "generated")
NOW = datetime.now(UTC)


def _lists(values: pa.Array, each: int) -> pa.Array:
    return pa.ListArray.from_arrays(np.arange(0, len(values) + 1, each, dtype=np.int32), values)


def _boxes(corners: Sequence[np.ndarray], each: int) -> pa.Array:
    arrays = [np.ascontiguousarray(corner, np.float32).ravel() for corner in corners]
    return _lists(pa.StructArray.from_arrays(arrays, fields=list(schema.BOX)), each)


def _filled(columns: dict[str, object], rows: int, wanted: pa.Schema) -> pa.Table:
    """Columns that are left out are NULL, and single values are repeated."""
    values = [(columns.get(field.name), field.type) for field in wanted]
    arrays = [
        value.cast(kind) if isinstance(value, pa.Array) else pa.repeat(pa.scalar(value, kind), rows)
        for value, kind in values
    ]
    return pa.table(arrays, schema=wanted)


@cache
def _layouts() -> pa.Table:
    """Each file has the same layouts under other keys. Within a file, where compression works, no two are alike."""
    pages, random, per_line, per_region = FILE_PAGES, np.random.default_rng(0), WORDS // LINES, LINES // REGIONS
    letters = np.array(list("eeeeetttaaaooiinnsshhrrdlcumwfgypbvk"))
    vocabulary = pa.array(["".join(random.choice(letters, size)) for size in random.integers(2, 11, 20_000)])
    words = vocabulary.take((len(vocabulary) ** random.random(pages * WORDS)).astype(np.int32) - 1)
    lines = pc.binary_join(_lists(words, per_line), " ")
    top = np.sort(random.uniform(0.05, 0.93, (pages, LINES)))
    bottom = top + random.uniform(0.01, 0.02, (pages, 1))
    marks = np.sort(random.uniform(0.05, 0.95, (pages, LINES, 2 * per_line)))  # each word's start and end
    left, right = marks[..., 0], marks[..., -1]
    x0, y0, x1, y1 = left[:, ::per_region], top[:, ::per_region], right[:, ::per_region], bottom[:, 2::per_region]
    polygons = np.stack([x0, y0, x1, y0, x1, y1, x0, y1], -1).astype(np.float32).ravel()
    ends = [random.integers(0, REGIONS, pages * EDGES, np.int32) for _ in range(2)]
    kinds = pa.array(["next", "above", "in_section"]).take(np.arange(pages * EDGES) % 3)
    edges = pa.StructArray.from_arrays([*ends, kinds, np.ones(pages * EDGES, np.float32)], fields=list(schema.EDGE))

    def scores() -> pa.Array:
        return _lists(pa.array(random.random(pages * REGIONS, np.float32)), REGIONS)

    columns = {
        **{"page": 1, "status": "done", "width": 595.0, "height": 842.0, "unit": "pt", "text_origin": "native"},
        **{"orientation": 0, "skew": 0.0, "analysed_at": NOW, "region_count": REGIONS, "word_count": WORDS},
        **vars(MADE_BY),
        "region_labels": _lists(pa.array(LABELS).take(random.integers(0, len(LABELS), pages * REGIONS)), REGIONS),
        **{name: scores() for name in ("region_scores", "region_open_starts", "region_open_ends")},
        "region_boxes": _boxes([x0, y0, x1, y1], REGIONS),
        "region_polygons": _lists(_lists(pa.array(polygons), 8), REGIONS),
        "region_texts": _lists(pc.binary_join(_lists(lines, per_region), " "), REGIONS),
        "line_regions": (np.arange(LINES) // per_region).tolist(),
        "line_boxes": _boxes([left, top, right, bottom], LINES),
        "line_texts": _lists(lines, LINES),
        "word_lines": (np.arange(WORDS) // per_line).tolist(),
        "word_boxes": _boxes([marks[..., ::2], top.repeat(per_line), marks[..., 1::2], bottom.repeat(per_line)], WORDS),
        "word_scores": [None] * WORDS,
        "word_texts": _lists(words, WORDS),
        "edges": _lists(edges, EDGES),
    }
    return _filled(columns, pages, schema.PAGES)


def content_hashes(uris: Sequence[str], edition: int = 0) -> list[str]:
    return [hashlib.sha256(f"{uri} {edition}".encode()).hexdigest() for uri in uris]


def pages_of(hashes: Sequence[str]) -> pa.Table:
    """One page for each content, at most `FILE_PAGES`."""
    return _layouts().slice(0, len(hashes)).set_column(0, "sha256", pa.array(sorted(hashes)))


def documents_of(uris: Sequence[str], hashes: Sequence[str], version: str = "") -> pa.Table:
    columns = {
        **{"uri": pa.array(uris), "sha256": pa.array(hashes), "version": version, "ingested_at": NOW},
        **{"collection": "default", "status": "done", "bytes": 0, "page_count": 1, "failed_pages": 0},
        **{"metadata": [], "grouped": False, "tried_recipe": MADE_BY.recipe, **vars(MADE_BY)},
    }
    return _filled(columns, len(uris), schema.DOCUMENTS)


def partition(day: date) -> dict[str, str]:
    return {"collection": "default", "ingest_date": str(day)}


def build(place: str, uris: Sequence[str], version: str = "") -> Lake:
    """A lake of one-page documents, as maintenance would leave it."""
    lake, hashes = Lake(place, create=True), content_hashes(uris)
    _layouts()
    with ThreadPoolExecutor(4) as pool:
        shares = (hashes[start : start + FILE_PAGES] for start in range(0, len(uris), FILE_PAGES))
        lake.pages.commit(list(pool.map(lambda some: lake.pages.write(pages_of(some), partition(NOW.date())), shares)))
    documents = documents_of(uris, hashes, version).sort_by("uri")
    starts = range(0, len(uris), FILE_DOCUMENTS)
    lake.documents.commit([lake.documents.write(documents.slice(start, FILE_DOCUMENTS)) for start in starts])
    return lake
