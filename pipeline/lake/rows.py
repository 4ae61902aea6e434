"""From layouts to rows of the pages table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import chain

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from pagemill.lake.schema import BOX, EDGE, FIELD, PAGES
from pagemill.operators.records import Field, Indices, Layout, Region


@dataclass(frozen=True)
class PageResult:
    """A page that is done, or, with an `error`, one that failed."""

    sha256: str
    page: int
    layout: Layout = field(default_factory=Layout)
    width: float | None = None
    height: float | None = None
    unit: str | None = None
    error: str | None = None
    damage: str | None = None
    scan_px: tuple[int, int] | None = None


@dataclass(frozen=True)
class Provenance:
    recipe: str
    model: str
    run_id: str


def page_rows(results: Sequence[PageResult], provenance: Provenance) -> pa.Table:
    layouts = [result.layout for result in results]
    regions = [layout.regions for layout in layouts]
    lines = [layout.text.lines for layout in layouts]
    words = [layout.text.words for layout in layouts]
    orders = [_Order(layout) for layout in layouts]
    columns = {
        "sha256": [result.sha256 for result in results],
        "recipe": [provenance.recipe] * len(results),
        "page": [result.page for result in results],
        "status": ["failed" if result.error else "done" for result in results],
        "error": [result.error for result in results],
        "damage": [result.damage for result in results],
        "width": [result.width for result in results],
        "height": [result.height for result in results],
        "unit": [result.unit for result in results],
        "scan_width": [result.scan_px and result.scan_px[0] for result in results],
        "scan_height": [result.scan_px and result.scan_px[1] for result in results],
        "text_origin": [layout.text.origin for layout in layouts],
        "orientation": [layout.orientation for layout in layouts],
        "skew": [layout.skew for layout in layouts],
        "model": [provenance.model] * len(results),
        "run_id": [provenance.run_id] * len(results),
        "analysed_at": [datetime.now(UTC)] * len(results),
        "region_count": [len(page) for page in regions],
        "word_count": [len(page) for page in words],
        "region_labels": [[region.label for region in page] for page in regions],
        "region_roles": [_roles(page) for page in regions],
        "region_scores": [[region.score for region in page] for page in regions],
        "region_boxes": _boxes([[region.box for region in page] for page in regions]),
        "region_polygons": [[region.polygon for region in page] for page in regions],
        "region_open_starts": [[region.open_start for region in page] for page in regions],
        "region_open_ends": [[region.open_end for region in page] for page in regions],
        "region_texts": _texts([_region_texts(layout) for layout in layouts]),
        "line_regions": [order.line_regions for order in orders],
        "line_boxes": _boxes([page.boxes[order.lines] for page, order in zip(lines, orders, strict=True)]),
        "line_texts": _texts([_pick(page.texts, order.lines) for page, order in zip(lines, orders, strict=True)]),
        "word_lines": [order.word_lines for order in orders],
        "word_boxes": _boxes([page.boxes[order.words] for page, order in zip(words, orders, strict=True)]),
        "word_scores": pa.array(
            [page.scores[order.words] for page, order in zip(words, orders, strict=True)],
            pa.list_(pa.float32()),
            from_pandas=True,  # NaN, a text layer's score, becomes NULL
        ),
        "word_texts": _texts([_pick(page.texts, order.words) for page, order in zip(words, orders, strict=True)]),
        "edges": pa.array(
            [[(edge.source, edge.target, edge.kind, edge.score) for edge in layout.edges] for layout in layouts],
            pa.list_(EDGE),
        ),
        "fields": pa.array([[_field(each) for each in layout.fields] for layout in layouts], pa.list_(FIELD)),
    }
    return pa.table(columns, schema=PAGES)


def _roles(regions: Sequence[Region]) -> list[str] | None:
    return [region.kind for region in regions] if any(region.kind != region.label for region in regions) else None


def _region_texts(layout: Layout) -> list[str]:
    texts = layout.text.lines.texts
    return [" ".join(filter(None, (texts[line] for line in region.lines))) for region in layout.regions]


class _Order:
    """A page's lines and words, renumbered so that they too stand in reading order."""

    def __init__(self, layout: Layout) -> None:
        counts = [len(region.lines) for region in layout.regions]
        placed = np.fromiter(chain.from_iterable(region.lines for region in layout.regions), np.int32)
        stray = np.ones(len(layout.text.lines), bool)  # a model should leave none, and their text must not be lost
        stray[placed] = False
        self.lines = np.concatenate([placed, np.flatnonzero(stray)]).astype(np.int32)
        self.line_regions = np.repeat(np.arange(len(counts)), counts).tolist() + [None] * int(stray.sum())
        rank = np.zeros(len(stray), np.int32)
        rank[self.lines] = np.arange(len(self.lines))
        word_lines = rank[layout.text.words.lines]
        self.words = np.argsort(word_lines, kind="stable").astype(np.int32)
        self.word_lines = word_lines[self.words]


def _field(found: Field) -> tuple[object, ...]:
    values = (getattr(found, name) for name in FIELD.names)
    return tuple(value.encode(errors="replace").decode() if isinstance(value, str) else value for value in values)


def _pick(texts: list[str], order: Indices) -> list[str]:
    return [texts[index] for index in order.tolist()]


def _texts(pages: list[list[str]]) -> pa.Array:
    try:
        return pa.array(pages, pa.list_(pa.string()))
    except UnicodeEncodeError:  # half a surrogate pair, from a broken font map
        return _texts([[text.encode(errors="replace").decode() for text in page] for page in pages])


def _boxes(pages: Sequence[ArrayLike]) -> pa.Array:
    boxes = [np.asarray(page, np.float32).reshape(-1, 4) for page in pages]
    corners = np.ascontiguousarray(np.concatenate([np.zeros((0, 4), np.float32), *boxes]).T)  # (4, boxes)
    offsets = np.cumsum([0, *map(len, boxes)], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(list(corners), fields=list(BOX)))
