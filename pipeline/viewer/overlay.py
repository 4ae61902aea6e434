"""The shapes that the templates draw over a page, in a frame whose longer side is 1000."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pagemill.export.page_reader import StoredPage
from pagemill.viewer.search import Filter

SIDE = 1000
FINE = 10  # steps to one unit of the frame
SPARSE_REGIONS = 40  # on a page of more, the numbers shrink so as not to hide it
PHRASES = {
    "caption_of": ("caption of", "caption"),
    "continues": ("runs on in", "runs on from"),
    "value_of": ("value of", "value"),
    "in_section": ("in section", None),
}


@dataclass(frozen=True)
class Shape:
    number: int
    label: str
    score: float
    text: str
    points: str
    corner: tuple[float, float]  # where its number goes
    area: float  # large ones are drawn first, so that what lies inside them can be clicked
    found: bool


@dataclass(frozen=True)
class Arrow:
    kind: str
    source: int
    path: str


class Overlay:
    def __init__(self, page: StoredPage, wanted: Filter) -> None:
        self._page, self._wanted = page, wanted
        scale = SIDE / max(page.width, page.height)
        self.width, self.height = round(page.width * scale, 1), round(page.height * scale, 1)
        self.radius = round(9 * min(1, (SPARSE_REGIONS / max(1, len(page.labels))) ** 0.4), 1)
        self._boxes = self._framed("region_boxes")
        limits = (self.width - self.radius, self.height - self.radius)
        self._corners = (self._boxes[:, :2] + np.array([-1.2, 0.7]) * self.radius).clip(self.radius, limits).round(1)

    def _framed(self, column: str) -> NDArray[np.float64]:
        return (self._page.boxes(column) * ((self.width, self.height) * 2)).round(1)

    def shapes(self) -> list[Shape]:
        page = self._page
        polygons = page.polygons_px((round(self.width * FINE), round(self.height * FINE)))
        regions = zip(page.labels, page.values("region_scores"), page.values("region_texts"), strict=True)
        shapes, sizes = [], (self._boxes[:, 2:] - self._boxes[:, :2]).prod(axis=1).tolist()
        for number, region in enumerate(regions):
            points = " ".join(f"{x / FINE},{y / FINE}" for x, y in polygons[number])
            corner, found = tuple(self._corners[number]), self._wanted.finds(*region)
            shapes.append(Shape(number, *region, points, corner, sizes[number], found))
        return shapes

    def order(self) -> list[str]:
        """Curves from each number to the next."""
        return [_curve(start, end, 0.12) for start, end in pairwise(self._corners)]

    def arrows(self) -> list[Arrow]:
        arrows = []
        for source, _, target, kind, _ in self._page.links:
            if kind != "next":
                inset = 2 if kind == "value_of" else 16  # a key is too short to have an arrow across it
                start, end = self._inner(source, inset), self._inner(target, inset)
                to = start.mean(axis=0).clip(*end)
                ends = (start[1], end[0]) if kind == "continues" else (to.clip(*start), to)
                arrows.append(Arrow(kind, source, _curve(*ends, 0.1 * (kind in PHRASES))))
        return arrows

    def _inner(self, region: int, inset: float) -> NDArray[np.float64]:
        """A box drawn in a little, so that an arrow between regions that touch has a length."""
        box = self._boxes[region].reshape(2, 2)
        return box + np.minimum((box[1] - box[0]) / 2, inset) * [[1], [-1]]

    def relations(self) -> dict[int, list[tuple[str, int]]]:
        """For each region, its links in words, with the other region's number."""
        said: dict[int, list[tuple[str, int]]] = {}
        for source, _, target, kind, _ in self._page.links:
            for phrase, here, there in zip(PHRASES.get(kind, ()), (source, target), (target, source), strict=False):
                if phrase:
                    said.setdefault(here, []).append((phrase, there))
        return said

    def lines(self) -> list[tuple[list[float], str, bool]]:
        """Each line's box and text, and whether it holds the text that was searched for."""
        sought, texts = self._wanted.text.lower(), self._page.values("line_texts")
        lines = zip(self._framed("line_boxes").tolist(), texts, strict=True)
        return [(box, text, bool(sought) and sought in text.lower()) for box, text in lines]


def _curve(start: NDArray[np.float64], end: NDArray[np.float64], bend: float) -> str:
    dx, dy = end - start
    middle = (start + end) / 2 + np.clip(bend * np.array([-dy, dx]), -30, 30)
    return "M{:.1f},{:.1f}Q{:.1f},{:.1f} {:.1f},{:.1f}".format(*start, *middle, *end)
