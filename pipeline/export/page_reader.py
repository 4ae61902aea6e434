"""Reads single pages straight from the lake's Parquet files, given where they lie.

Sorting whole pages in SQL would copy every word of an archive. So only their places are sorted, and the pages are
fetched here, a row group at a time, through a cache of fixed size.
"""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from pagemill import storage
from pagemill.errors import PagemillError
from pagemill.lake.table import Table
from pagemill.patience import patiently

CACHE_BYTES = 64 * 2**20
Link = tuple[int, int, int, str, float]  # source region, target page, target region, kind, score

FACTS = ("page", "error", "width", "height", "unit", "text_origin", "orientation", "skew", "model", "analysed_at")
OUTLINES = ("region_labels", "region_scores", "region_boxes", "region_polygons")
REGIONS = (*OUTLINES, "region_texts", "edges")
LINES = (*REGIONS, "line_regions", "line_boxes", "line_texts")
WORDS = (*LINES, "word_lines", "word_boxes", "word_scores", "word_texts")


@dataclass(frozen=True)
class StoredPage:
    """One page. Its lists stay in Arrow until they are asked for, and only those that were read can be."""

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
    rows: pa.RecordBatch
    row: int
    links_out: Sequence[Link] = ()  # to other pages

    def _list(self, column: str) -> pa.Array:
        return self.rows.column(column)[self.row].values

    def values(self, column: str) -> list[Any]:
        values: list[Any] = self._list(column).to_pylist()
        return values

    def boxes(self, column: str) -> NDArray[np.float64]:
        """(boxes, 4), as fractions of the page."""
        corners = [corner.to_numpy() for corner in self._list(column).flatten()]
        return np.array(corners, np.float64).T.clip(0, 1)

    def boxes_px(self, column: str, size_px: tuple[int, int]) -> NDArray[np.int64]:
        return np.rint(self.boxes(column) * (size_px * 2)).astype(np.int64)

    def polygons_px(self, size_px: tuple[int, int]) -> list[list[list[int]]]:
        """Each region's corners as [x, y]."""
        polygons = self._list("region_polygons")
        points = np.rint(polygons.flatten().to_numpy().reshape(-1, 2).clip(0, 1) * size_px).astype(np.int64).tolist()
        offsets = polygons.offsets.to_numpy()
        return [points[start:end] for start, end in pairwise(((offsets - offsets[0]) // 2).tolist())]

    @cached_property
    def labels(self) -> list[str]:
        return self.values("region_labels")

    @cached_property
    def lines_of_regions(self) -> list[range]:
        """Then, last, the lines that no region holds, which a sound model leaves empty."""
        count = len(self.labels)
        return _runs(self._list("line_regions").fill_null(count).to_numpy(), count + 1)

    @cached_property
    def words_of_lines(self) -> list[range]:
        return _runs(self._list("word_lines").to_numpy(), len(self._list("line_regions")))

    @cached_property
    def links(self) -> list[Link]:
        """Every edge that starts on this page."""
        sources, targets, kinds, scores = (field.to_pylist() for field in self._list("edges").flatten())
        return [*zip(sources, [self.page] * len(sources), targets, kinds, scores, strict=True), *self.links_out]

    @property
    def straightening(self) -> float:
        """The degrees clockwise, above -180 and up to 180, by which to turn the page so that it stands upright."""
        return round(180 - (180 + self.orientation + self.skew) % 360, 2)


def _runs(owners: NDArray[np.int32], count: int) -> list[range]:
    starts = np.searchsorted(owners, np.arange(count + 1)).tolist()
    return list(map(range, starts, starts[1:]))


@dataclass(frozen=True)
class _Group:
    first: int
    rows: pa.RecordBatch
    size: int


class PageReader:
    """Safe to share between threads."""

    def __init__(self, table: Table, lists: Sequence[str]) -> None:
        self._places = [storage.join(table.place, path) for path in table.files()]
        self._columns, self._patience_s = [*FACTS, *lists], table.patience_s
        self._groups: OrderedDict[tuple[int, int], _Group] = OrderedDict()
        self._starts: dict[int, NDArray[np.int64]] = {}  # the first row of each of a file's groups
        self._held_bytes, self._lock = 0, threading.Lock()

    def read(self, file: int, row: int, links_out: Sequence[Link] = ()) -> StoredPage:
        with self._lock:
            group = self._groups.get(self._key(file, row)) if file in self._starts else None
            group = group or patiently(lambda: self._load(file, row), self._places[file], self._patience_s)
            self._groups.move_to_end(self._key(file, row))
        rows, row = group.rows, row - group.first
        facts = {name: rows.column(name)[row].as_py() for name in FACTS}
        return StoredPage(**facts, rows=rows, row=row, links_out=links_out)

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
                table = parquet.read_row_group(key[1], self._columns, use_threads=False)
            except pa.ArrowInvalid as error:
                raise PagemillError(f"{place} is damaged ({error}); `pagemill verify` says what is off") from None
        rows = table.combine_chunks().to_batches()[0]
        group = self._groups[key] = _Group(int(self._starts[file][key[1]]), rows, rows.get_total_buffer_size())
        self._held_bytes += group.size
        return group
