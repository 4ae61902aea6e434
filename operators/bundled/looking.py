"""Show a page to the pixel network: once as it is, and again if it is sideways or its type is too small to read."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemill.operators.bundled.maps import (
    CLASS_CELL_PX,
    LINE_CORE_SHARE,
    LOG_HEIGHT_RANGE,
    LONG_SIDE_PX,
    READABLE_LINE_PX,
    SIDE_MULTIPLE_PX,
    TURNS,
    TYPED_LINE_PX,
    TYPED_SIDE_PX,
    TYPICAL_LINE_PX,
    to_blocks,
)
from pagemill.operators.geometry import areas
from pagemill.operators.interface import Outputs
from pagemill.operators.records import Floats, Page, Pixels

CLOSE_UP_LINE_PX = 13.0
LONGEST_SIDE_PX = 6144
TILE_PX = 1280
TILE_MARGIN_PX = 96  # of context on each side that is looked at and thrown away
MOST_LOOKS = 4
MAJORITY = 0.55
DOUBT = 0.1  # of the votes for upside down. Most pages are the right way up, so turning one takes at least this many
SMALLER_LINES = 0.4  # the share of the text that may be smaller than the height that stands for the page
FEWEST_VOTING_CELLS = 12
TRUSTED_LETTERS = 200  # a text layer with fewer may be a mere header over a scan


@dataclass(frozen=True)
class Maps:
    """What the network saw in an image, as bytes from 0 to 255. The maps cover its padding too."""

    grey: Pixels
    cores: Pixels  # (height / 4, width / 4, 4): line and region cores, each as a cell's upper and lower half
    cells: Pixels  # (height / 8, width / 8, channels)
    turns: int = 0  # clockwise quarter turns that were undone to make `grey`
    vertical: bool = False  # one of those turns only laid vertical writing on its side

    def core(self, index: int) -> Pixels:
        """(height / 2, width / 4)."""
        return self.cores[..., 2 * index : 2 * index + 2].transpose(0, 2, 1).reshape(-1, self.cores.shape[1])

    @property
    def classes(self) -> Pixels:
        return self.cells[..., : -TURNS - 2]


def line_heights_px(codes: Pixels | Floats) -> Floats:
    return np.asarray(TYPICAL_LINE_PX * np.exp((codes / 255 - 0.5) * 2 * LOG_HEIGHT_RANGE), np.float32)


def total(cells: Pixels, channels: Sequence[int]) -> NDArray[np.uint16]:
    """The sum of some channels, one at a time, as numpy is slow along so short an axis."""
    summed = np.zeros(cells.shape[:-1], np.uint16)
    for channel in channels:
        summed += cells[..., channel]
    return summed


def padded(grey: Pixels) -> Pixels:
    below, beside = (-side % SIDE_MULTIPLE_PX for side in grey.shape)
    paper = int(median(grey[::16, -1].tolist()))
    return np.asarray(cv2.copyMakeBorder(grey, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=(paper,)), np.uint8)


def tiles(side_px: int) -> list[tuple[slice, slice]]:
    """Along one side: what each tile covers, and the part of the side that its results stand for. All are one size."""
    count = max(-(-(side_px - 2 * TILE_MARGIN_PX) // (TILE_PX - 2 * TILE_MARGIN_PX)), 1)
    if count == 1:
        return [(slice(0, side_px), slice(0, side_px))]
    step = -(-(side_px - 2 * TILE_MARGIN_PX) // count // SIDE_MULTIPLE_PX) * SIDE_MULTIPLE_PX
    size = step + 2 * TILE_MARGIN_PX
    starts = [min(at * step, side_px - size) for at in range(count)]
    return [(slice(start, start + size), slice(start + TILE_MARGIN_PX * (start > 0), start + size)) for start in starts]


def scan(grey: Pixels, turns: int = 0) -> Generator[Pixels, Outputs, Maps]:
    image = padded(grey)
    whole: Outputs = {}
    for (rows, kept_rows), (columns, kept_columns) in product(*map(tiles, image.shape)):
        tile = image[rows, columns]
        outputs = yield to_blocks(tile)
        if tile.shape == image.shape:
            whole = outputs
            break
        for name, cell in (("cores", 4), ("cells", CLASS_CELL_PX)):
            part = outputs[name][
                (kept_rows.start - rows.start) // cell :, (kept_columns.start - columns.start) // cell :
            ]
            if name not in whole:
                whole[name] = np.zeros((image.shape[0] // cell, image.shape[1] // cell, part.shape[2]), np.uint8)
            whole[name][
                kept_rows.start // cell : rows.stop // cell, kept_columns.start // cell : columns.stop // cell
            ] = part
    return Maps(grey, whole["cores"], whole["cells"], turns)


class Survey(NamedTuple):
    """How a page's text looks, by a vote of its cells."""

    sideways: bool = False
    inverted: float = 0.0  # share of the votes for upside down, against upright
    vertical: bool = False
    line_px: float = TYPICAL_LINE_PX


def survey(maps: Maps, labels: Sequence[str]) -> Survey:
    textless = [at for at, label in enumerate(["", *labels]) if label in ("", "picture", "stamp")]
    cells = maps.cells.reshape(-1, maps.cells.shape[2])
    cells = cells.compress(total(cells, textless) < 100, 0)
    if len(cells) < FEWEST_VOTING_CELLS:
        return Survey()
    up, right, down, left, vertical = (cells[:, -TURNS - 2 : -1].T.copy().mean(1) / 255).tolist()
    code = np.bincount(cells[:, -1]).cumsum().searchsorted(SMALLER_LINES * len(cells))
    line_px = float(line_heights_px(np.asarray(code, np.float32)))
    return Survey(right + left > MAJORITY, down / (up + down + 1e-6), vertical > MAJORITY, line_px)


def typed_side_px(page: Page) -> int:
    """How large to draw a page whose text layer is trusted."""
    sides = (page.text.lines.boxes[:, 2:] - page.text.lines.boxes[:, :2]) * (page.width, page.height)
    line_share = max(median(sides.min(1).tolist()) / max(page.width, page.height), 1e-6)
    return min(max(TYPED_SIDE_PX, round(TYPED_LINE_PX / line_share)), LONG_SIDE_PX)


def shows_more(maps: Maps, page: Page) -> bool:
    """Whether the pixels hold much text that the text layer lacks, as with a scan under a typed notice."""
    seen = np.count_nonzero(maps.cores[..., 0] > 127) * 16 / LINE_CORE_SHARE / maps.grey.size
    return bool(seen > 1.5 * areas(page.text.lines.boxes).sum() + 0.03)


def look(page: Page, labels: Sequence[str]) -> Generator[Pixels, Outputs, Maps]:
    """Maps of the upright page, at a readable scale.

    The network sees well that a page is sideways but not which way, and leans to calling pages upright. So a page in
    any doubt is looked at both ways up, and the way that looks more upright wins.
    """
    lines, side_px = page.text.lines, LONG_SIDE_PX
    letters = np.fromiter(map(len, lines.texts), np.float32)
    trusted = page.text.origin == "native" and letters.sum() >= TRUSTED_LETTERS
    turns = int(np.bincount(lines.turns, letters, TURNS).argmax()) if trusted else 0
    if trusted and (small_px := typed_side_px(page)) < side_px:
        maps = yield from scan(np.rot90(page.render(small_px), turns), turns)
        if not shows_more(maps, page):
            return maps
    for looks_left in reversed(range(MOST_LOOKS)):  # very small type gives only a rough height, so ask again
        maps = yield from scan(np.rot90(page.render(side_px), turns), turns)
        seen = survey(maps, labels)
        turn = seen.sideways and not trusted and turns == 0
        closer = seen.line_px < READABLE_LINE_PX * (0.7 if trusted else 1) and side_px < LONGEST_SIDE_PX
        if not (looks_left and (turn or closer)):
            break
        turns += turn
        side_px = min(round(side_px * CLOSE_UP_LINE_PX / seen.line_px), LONGEST_SIDE_PX) if closer else side_px
    if not trusted and (turns or seen.inverted > DOUBT):
        flipped = yield from scan(np.rot90(maps.grey, 2), turns + 2)
        other = survey(flipped, labels)
        if seen.inverted > (other.inverted if turns else DOUBT + 3 * other.inverted):
            maps, seen = flipped, other
    return replace(maps, vertical=seen.vertical)
