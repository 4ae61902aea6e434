"""Reads single pages straight from the lake's Parquet files, given where they lie.

Sorting whole pages in SQL would copy every word of an archive. So only their places are sorted, and the pages are
fetched here, a row group at a time, through a cache of fixed size.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pagemill import storage
from pagemill.errors import PagemillError
from pagemill.lake.files import conform
from pagemill.lake.schema import BOX, PAGES
from pagemill.lake.table import Table
from pagemill.patience import patiently

CACHE_BYTES = 64 * 2**20
NO_OWNER = np.iinfo(np.int32).max  # lines without a region are stored last
Link = tuple[int, int, int, str, float]  # source region, target page, target region, kind, score

FACTS = ("page", "error", "width", "height", "unit", "text_origin", "orientation", "skew", "model", "analysed_at")
SCAN = ("scan_width", "scan_height")
OUTLINES = ("region_labels", "region_scores", "region_boxes", "region_polygons")
REGIONS = (*OUTLINES, "region_texts", "edges")
LINES = (*REGIONS, "region_roles", "line_regions", "line_boxes", "line_texts")
WORDS = (*LINES, "word_lines", "word_boxes", "word_scores", "word_texts")


class _Group:
    """One row group. Its lists are laid end to end, so that a page's share of each is a slice."""

    def __init__(self, first: int, rows: pa.Table) -> None:
        self.first, self.rows, self.size = first, rows.combine_chunks(), rows.get_total_buffer_size()
        self.unread = np.ones(rows.num_rows, bool)

    @cached_property
    def facts(self) -> dict[str, pa.Array]:
        return {name: self.rows[name].chunk(0) for name in (*FACTS, *SCAN)}

    @cached_property
    def lists(self) -> dict[str, tuple[NDArray[np.int32], Any]]:
        return {name: _unpack(self.rows[name].chunk(0)) for name in self.rows.column_names if name not in self.facts}


def _unpack(lists: pa.ListArray) -> tuple[NDArray[np.int32], Any]:
    """Where each list starts, and the items: numbers in NumPy, as (boxes, 4) for boxes, and the rest in Arrow."""
    items = lists.values
    if items.type == BOX:
        items = np.stack([corner.to_numpy() for corner in items.flatten()], axis=1).clip(0, 1)
    elif pa.types.is_list(items.type):
        starts, values = _unpack(items)
        items = starts // 2, values.to_numpy().reshape(-1, 2).clip(0, 1)
    elif pa.types.is_integer(items.type):
        items = items.fill_null(NO_OWNER).to_numpy()
    return lists.offsets.to_numpy(), items


@dataclass(frozen=True)
class StoredPage:
    """One page. Its lists become Python's only when they are asked for, and only those that were read can be."""

    page: int
    error: str | None
    width: float
    height: float
    unit: str
    text_origin: str
    orientation: int
    skew: float
    model: str
    analysed_at: datetime
    group: _Group
    row: int
    links_out: Sequence[Link] = ()  # to other pages
    scan_width: int | None = None  # of a PDF's page, in the pixels of the scan that covers it
    scan_height: int | None = None

    def _list(self, column: str) -> Any:
        starts, items = self.group.lists[column]
        return items[starts.item(self.row) : starts.item(self.row + 1)]

    def values(self, column: str) -> list[Any]:
        values: list[Any] = self._list(column).to_pylist()
        return values

    def boxes(self, column: str) -> NDArray[np.float64]:
        """(boxes, 4), as fractions of the page."""
        return np.asarray(self._list(column), np.float64)

    def boxes_px(self, column: str, size_px: tuple[int, int]) -> NDArray[np.int64]:
        return _to_pixels(self._list(column), size_px * 2)

    def polygons_px(self, size_px: tuple[int, int]) -> list[list[list[int]]]:
        """Each region's corners as [x, y]."""
        first_regions, (first_corners, corners) = self.group.lists["region_polygons"]
        starts = first_corners[first_regions[self.row] : first_regions[self.row + 1] + 1]
        points = _to_pixels(corners[starts[0] : starts[-1]], size_px).tolist()
        return [points[start:end] for start, end in pairwise((starts - starts[0]).tolist())]

    @cached_property
    def labels(self) -> list[str]:
        return self.values("region_labels")

    @cached_property
    def roles(self) -> list[str]:
        """What to treat each region as: for a collection's own label, the one of Pagemill's that it is like."""
        return self.values("region_roles") or self.labels

    @cached_property
    def lines_of_regions(self) -> list[slice]:
        """Then, last, the lines that no region holds, of which a sound model leaves none."""
        return _runs(self._list("line_regions"), len(self.labels) + 1)

    @cached_property
    def words_of_lines(self) -> list[slice]:
        return _runs(self._list("word_lines"), len(self._list("line_regions")))

    @cached_property
    def links(self) -> list[Link]:
        """Every edge that starts on this page."""
        sources, targets, kinds, scores = (field.to_pylist() for field in self._list("edges").flatten())
        return [*zip(sources, [self.page] * len(sources), targets, kinds, scores, strict=True), *self.links_out]

    @property
    def straightening(self) -> float:
        """The degrees clockwise, above -180 and up to 180, by which to turn the page so that it stands upright."""
        return round(180 - (180 + self.orientation + self.skew) % 360, 2)


def _to_pixels(fractions: NDArray[np.float32], sides_px: tuple[int, ...]) -> NDArray[np.int64]:
    return np.asarray(fractions * np.array(sides_px, np.float64) + 0.5).astype(np.int64)


def _runs(owners: NDArray[np.int32], count: int) -> list[slice]:
    starts = owners.searchsorted(np.arange(count, dtype=np.int32)).tolist()
    return list(map(slice, starts, [*starts[1:], len(owners)]))


class PageReader:
    """Safe to share between threads. With `once`, a row group is let go as soon as each of its pages has been read."""

    def __init__(self, table: Table, lists: Sequence[str], *, once: bool = False) -> None:
        self._places = [storage.join(table.place, path) for path in table.files()]
        self._schema = pa.schema([PAGES.field(name) for name in dict.fromkeys([*FACTS, *SCAN, *lists])])
        self._patience_s, self._once = table.patience_s, once
        self._groups: OrderedDict[tuple[int, int], _Group] = OrderedDict()
        self._starts: dict[int, NDArray[np.int64]] = {}  # the first row of each of a file's groups
        self._held_bytes, self._lock = 0, threading.Lock()

    def read(self, file: int, row: int, links_out: Sequence[Link] = ()) -> StoredPage:
        group = self._visit(file, row)
        row -= group.first
        facts = {name: column[row].as_py() for name, column in group.facts.items()}
        return StoredPage(**facts, group=group, row=row, links_out=links_out)

    def tables(self, places: pa.Table) -> Iterator[pa.Table]:
        """The pages at each `file` and `position`, with its `uri`: a table for each row group that they lie in."""
        places = places.sort_by([("file", "ascending"), ("position", "ascending")])
        files, rows, start = places["file"].to_pylist(), places["position"].to_numpy(), 0
        for group, run in groupby(map(self._visit, files, rows.tolist())):
            count = sum(1 for _ in run)
            pages = group.rows.take(rows[start : start + count] - group.first)
            yield pages.append_column("uri", places["uri"].slice(start, count))
            start += count

    def _visit(self, file: int, row: int) -> _Group:
        with self._lock:
            group = self._groups.get(self._key(file, row)) if file in self._starts else None
            group = group or patiently(lambda: self._load(file, row), self._places[file], self._patience_s)
            key = self._key(file, row)
            self._groups.move_to_end(key)
            group.unread[row - group.first] = False
            if self._once and not group.unread.any():
                self._held_bytes -= self._groups.pop(key).size
        return group

    def _key(self, file: int, row: int) -> tuple[int, int]:
        return file, int(self._starts[file].searchsorted(row, "right")) - 1

    def _load(self, file: int, row: int) -> _Group:
        while self._held_bytes > CACHE_BYTES:
            self._held_bytes -= self._groups.popitem(last=False)[1].size
        place = self._places[file]
        filesystem, path = storage.locate(place)
        with pa.OSFile(place) if storage.is_local(place) else filesystem.open(path, cache_type="none") as handle:
            try:
                parquet = pq.ParquetFile(handle, pre_buffer=True, page_checksum_verification=True)
                counts = [parquet.metadata.row_group(index).num_rows for index in range(parquet.num_row_groups)]
                self._starts[file] = np.cumsum([0, *counts])
                key = self._key(file, row)
                table = conform(parquet.read_row_group(key[1], self._schema.names, use_threads=False), self._schema)
            except pa.ArrowInvalid as error:
                raise PagemillError(f"{place} is damaged ({error}); `pagemill verify` says what is off") from None
        group = self._groups[key] = _Group(int(self._starts[file][key[1]]), table)
        self._held_bytes += group.size
        return group
