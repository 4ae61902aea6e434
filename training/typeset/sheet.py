"""A sheet of paper that records what is printed on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from pagemill.operators.records import Box, Pixels
from pagemill.training.images import cut
from pagemill.training.sample import Line, Sample, Zone
from pagemill.training.typeset.fonts import ASCENT, Pen

ABOVE_BASELINE = 0.75  # of the em: the rest of a line's box lies below


class Word(NamedTuple):
    text: str
    ink: Pixels
    baseline: int
    space: int  # after it
    bold: bool = False

    @property
    def width(self) -> int:
        return int(self.ink.shape[1])


def spell(pen: Pen, texts: Sequence[str], spacing: float = 1) -> list[Word]:
    baseline = round(pen.em * ASCENT)
    return [Word(text, pen.word(text), baseline, round(pen.space * spacing), pen.bold) for text in texts]


def natural_width(words: Sequence[Word]) -> int:
    return sum(word.width + word.space for word in words) - words[-1].space


def words_that_fit(words: Sequence[Word], width: float) -> int:
    """How many of the words go on one line: at least one."""
    used = 0
    for count, word in enumerate(words):
        if used + word.width > width and count:
            return count
        used += word.width + word.space
    return len(words)


def join_boxes(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


@dataclass
class Frame:
    """A column, and how far down it has been filled."""

    left: float
    y: float
    right: float
    bottom: float
    obstacle: Box | None = None  # a picture or drop capital at one side, which text flows round

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def room(self) -> float:
        return self.bottom - self.y

    def span(self) -> tuple[float, float]:
        """The left and right ends of a line set here."""
        if self.obstacle is None or self.y >= self.obstacle[3]:
            return self.left, self.right
        if self.obstacle[0] <= self.left:
            return self.obstacle[2], self.right
        return self.left, self.obstacle[0]

    def clear(self) -> None:
        if self.obstacle:
            self.y, self.obstacle = max(self.y, self.obstacle[3]), None


class Sheet:
    """Right-to-left pages are laid out like any other, with mirrored ink, and flipped when they are done."""

    def __init__(self, width: int, height: int, paper: int = 255, ink: int = 0, mirrored: bool = False) -> None:
        self.image: Pixels = np.full((height, width), paper, np.uint8)
        self.width, self.height, self.paper, self.ink, self.mirrored = width, height, paper, ink, mirrored
        self.sample = Sample(ordered=True, right_to_left=mirrored)

    def zone(self, label: str, box: Box | None = None) -> int:
        """Start a region. With no box, it grows to hold the lines that are written into it."""
        self.sample.zones.append(Zone(label, box or (self.width, self.height, 0, 0)))
        return len(self.sample.zones) - 1

    def extend(self, zone: int, box: Box) -> None:
        self.sample.zones[zone].box = join_boxes(self.sample.zones[zone].box, box)

    def _window(self, patch: Pixels, x: float, y: float) -> tuple[Pixels, Pixels]:
        left, top = round(x), round(y)
        patch = patch[max(-top, 0) :, max(-left, 0) :]
        target = self.image[max(top, 0) :, max(left, 0) :][: patch.shape[0], : patch.shape[1]]
        return target, patch[: target.shape[0], : target.shape[1]]

    def stamp(self, coverage: Pixels, x: float, y: float, ink: int | None = None) -> None:
        target, coverage = self._window(coverage, x, y)
        target[:] = target + ((self.ink if ink is None else ink) - target.astype(np.float32)) * (coverage / 255)

    def paste(self, picture: Pixels, x: float, y: float) -> None:
        """Print a picture, so that its white lets light paper show."""
        target, picture = self._window(picture[:, ::-1] if self.mirrored else picture, x, y)
        target[:] = np.minimum(target, picture) if self.paper > self.ink else picture

    def fill(self, box: Box, grey: int) -> None:
        cut(self.image, box)[:] = grey

    def rule(self, box: Box, weight: int = 1, grey: int | None = None) -> None:
        """Outline a box; one with no height or no width is a single rule."""
        x0, y0, x1, y1 = (round(edge) for edge in box)
        cv2.rectangle(self.image, (x0, y0), (x1, y1), self.ink if grey is None else grey, weight)

    def write(
        self,
        words: Sequence[Word],
        x: float,
        y: float,
        em: float,
        zone: int,
        stretch: float = 0,
        ink: int | None = None,
    ) -> Box:
        """Set a line with its top at `y`, and record it unless `zone` is -1. `stretch` widens each space."""
        above = max(word.baseline for word in words)
        below = max(word.ink.shape[0] - word.baseline for word in words)
        width = round(natural_width(words) + stretch * (len(words) - 1))
        coverage = np.zeros((above + below, width + 2), np.uint8)
        at = 0.0
        for word in words:
            ink_of_word = word.ink[:, ::-1] if self.mirrored else word.ink
            top = above - word.baseline
            coverage[top : top + word.ink.shape[0], round(at) : round(at) + word.width] = ink_of_word
            at += word.width + word.space + stretch
        self.stamp(coverage, x, y + em * ABOVE_BASELINE - above, ink)
        box = (x, y, x + width, y + em)
        if zone >= 0:
            text = "".join(word.text + " " * bool(word.space) for word in words).strip()
            bold = sum(word.width for word in words if word.bold) / sum(word.width for word in words)
            self.sample.lines.append(Line.from_box(box, zone, text, bold))
            self.extend(zone, box)
        return box

    def finish(self) -> tuple[Pixels, Sample]:
        if not self.mirrored:
            return self.image, self.sample
        for zone in self.sample.zones:
            zone.box = (self.width - zone.box[2], zone.box[1], self.width - zone.box[0], zone.box[3])
        for line in self.sample.lines:
            line.spine[::2] = [self.width - x for x in line.spine[-2::-2]]
        return np.ascontiguousarray(self.image[:, ::-1]), self.sample
