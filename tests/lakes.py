"""Builds small lakes from `Layout` records, without Ray.

lake = build_lake(tmp_path / "lake", [Stored("/archive/a.pdf", [layout(("title", "A"), ("text", "b c")), "broken"])])
"""

import hashlib
import os
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from pagemill.lake import Lake, schema
from pagemill.lake.rows import PageResult, Provenance, page_rows
from pagemill.lake.views import connect
from pagemill.operators.records import Edge, Layout, Lines, Region, Text, Words


@dataclass
class Stored:
    """A document. Each page is a Layout, or the error that it failed with. With no pages, give the `error`."""

    uri: str
    pages: list = field(default_factory=list)
    collection: str = "default"
    metadata: dict = field(default_factory=dict)
    error: str | None = None
    size: tuple = (612.0, 792.0, "pt")
    columns: dict = field(default_factory=dict)  # any other columns of its row

    @property
    def sha256(self):
        path = Path(self.uri)
        return hashlib.sha256(path.read_bytes() if path.is_file() else self.uri.encode()).hexdigest()


def layout(*blocks, edges=()):
    """Regions down a page, each (label, text) or (label, text, {fields of Region}). A newline parts its lines."""
    regions, line_boxes, line_texts, word_boxes, word_texts, word_lines = [], [], [], [], [], []
    step = 0.8 / max(len(blocks), 1)
    for index, (label, text, *more) in enumerate(blocks):
        fields = {"score": 0.9, "box": (0.1, 0.1 + index * step, 0.9, 0.1 + (index + 0.9) * step), **dict(*more)}
        x0, y0, x1, y1 = fields["box"]
        first, lines = len(line_texts), text.splitlines()
        for line, (top, bottom) in zip(lines, pairwise(np.linspace(y0, y1, len(lines) + 1)), strict=True):
            words = line.split()
            for word, (left, right) in zip(words, pairwise(np.linspace(x0, x1, len(words) + 1)), strict=True):
                word_boxes.append((left, top, right, bottom))
                word_texts.append(word)
                word_lines.append(len(line_texts))
            line_boxes.append((x0, top, x1, bottom))
            line_texts.append(line)
        outline = {"polygon": (x0, y0, x1, y0, x1, y1, x0, y1), "lines": tuple(range(first, len(line_texts)))}
        regions.append(Region(label, **outline | fields))
    zeros = np.zeros(len(line_texts), np.float32)
    text = Text(
        "native" if word_texts else "none",
        Lines(np.float32(line_boxes).reshape(-1, 4), line_texts, zeros, zeros, zeros.astype(np.int32)),
        Words(
            np.float32(word_boxes).reshape(-1, 4),
            word_texts,
            np.int32(word_lines),
            np.float32([np.nan] * len(word_texts)),
        ),
    )
    order = tuple(Edge(source, target, "next") for source, target in pairwise(range(len(regions))))
    return Layout(tuple(regions), text, order + tuple(edges))


def build_lake(place, documents, *, model="test@0", when=None):
    """Add documents to a lake, new or not, as one run. Returns the lake's place."""
    lake, when = Lake(place, create=True), when or datetime.now(UTC)
    provenance = Provenance(hashlib.sha256(model.encode()).hexdigest()[:16], model, uuid.uuid4().hex[:12])
    results, rows = {}, []
    for document in documents:
        sha256, errors = document.sha256, [page for page in document.pages if isinstance(page, str)]
        for number, page in enumerate(document.pages, start=1):
            failed = isinstance(page, str)
            results[sha256, number] = (
                PageResult(sha256, number, error=page) if failed else PageResult(sha256, number, page, *document.size)
            )
        error = document.error or next(iter(errors), None)
        path = Path(document.uri)
        row = {
            "uri": document.uri,
            "collection": document.collection,
            "status": "failed" if len(errors) == len(document.pages) else "partial" if error else "done",
            "error": error,
            "metadata": document.metadata,
            "sha256": sha256,
            "recipe": provenance.recipe if document.pages else None,
            "bytes": path.stat().st_size if path.is_file() else 1000,
            "page_count": len(document.pages) or None,
            "failed_pages": len(errors),
            "ingested_at": when,
            "run_id": provenance.run_id,
            "tried_recipe": provenance.recipe,
        }
        rows.append(row | document.columns)
    collection = documents[0].collection if documents else "default"
    if results:
        pages = page_rows([results[key] for key in sorted(results)], provenance)
        pages = pages.set_column(
            schema.PAGES.get_field_index("analysed_at"), "analysed_at", pa.array([when] * len(pages), schema.TIME)
        )
        lake.pages.commit([lake.pages.write(pages, {"collection": collection, "ingest_date": str(when.date())})])
    if rows:
        lake.documents.commit([lake.documents.write(pa.Table.from_pylist(rows, schema.DOCUMENTS))])
    run = dict.fromkeys(schema.RUN_COUNTS, 0) | {
        "run_id": provenance.run_id,
        "collection": collection,
        "status": "finished",
        "started_at": when,
        "finished_at": when + timedelta(seconds=2),
        "seconds": 2.0,
        "documents": len(rows),
        "pages": sum(result.error is None for result in results.values()),
        "failed": sum(row["error"] is not None for row in rows),
        "model": model,
        "recipe": provenance.recipe,
        "settings": "{}",
        "software": "pagemill 0.1.0",
    }
    lake.runs.commit([lake.runs.write(pa.Table.from_pylist([run], schema.RUNS))])
    return lake.place


def sample_documents():
    first = layout(
        ("page_header", "Annual report"),
        ("title", "Harbour works"),
        ("text", "The quay was\nrebuilt in stone"),
        ("picture", ""),
        ("caption", "Figure 1: the quay"),
        ("text", "Dredging went on until", {"open_end": 0.9}),
        ("page_footer", "1"),
        edges=[Edge(4, 3, "caption_of"), Edge(2, 1, "in_section"), Edge(5, 1, "in_section")],
    )
    second = layout(
        ("page_header", "Annual report"),
        ("text", "the first frost.", {"open_start": 0.8}),
        ("section_header", "Costs"),
        ("table", "=SUM(A1) -12.5"),
        edges=[Edge(3, 2, "in_section")],
    )
    return [
        Stored("/archive/report.pdf", [first, second], metadata={"shelf_mark": "007", "year": "1907"}),
        Stored(
            "/archive/scans/letter.tif", [layout(("text", "")), "the image cannot be decoded"], size=(2480, 3508, "px")
        ),
        Stored("/archive/locked.pdf", error="it needs a password"),
    ]


def query(lake, sql):
    with connect(lake) as connection:
        return connection.sql(sql).fetchall()


def read_with_polars(table):
    import polars

    names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL", "AWS_REGION")
    options = {name: os.environ[name] for name in names} | {"AWS_ALLOW_HTTP": "true"}
    return polars.read_delta(table, storage_options=options if table.startswith("s3://") else None)
