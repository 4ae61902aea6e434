"""The maps that the pixel network should give for a view, and how much each cell counts.

A set that labels only some things still teaches: its cells name a group of allowed classes in place of one class,
and cores that it says nothing about have no weight.
"""

from typing import NamedTuple

import cv2
import numpy as np

from pagemill.operators.bundled.maps import CLASS_CELL_PX, CORE_CELL_PX, LINE_CORE_SHARE, TYPICAL_LINE_PX
from pagemill.operators.records import Box, Floats, Pixels
from pagemill.training.sample import BODY, Labels, Sample
from pagemill.training.views import View

BODY_LABELS = ("text", "list_item", "title", "section_header", "caption", "footnote", "formula")
GRAPHIC_LABELS = ("table", "picture", "stamp")
UNLINED_LABELS = ("picture", "stamp", "formula")  # whether these hold lines is neither right nor wrong
SMALLEST_LINE_PX = 6.0  # below this, lines cannot be told apart, and only their height is asked for
CORE_INSET_LINES = 0.25
GAP_WEIGHT = 6.0  # the narrow gaps between cores are what keeps regions apart
EVEN_AREA_PX = 30_000  # regions smaller than this count for more a cell, larger ones for less
SUBPIXEL_BITS = 3


class Targets(NamedTuple):
    cores: Floats  # (2, height / 2, width / 4)
    core_weights: Floats
    groups: Pixels  # (height / 8, width / 8), rows of `allowed_classes`
    group_weights: Floats
    log_heights: Floats
    on_lines: Floats


def allowed_classes(labels: Labels) -> Floats:
    """(groups, classes). First each class alone; then body text, body text or background, no table, and anything."""
    classes = ["", *labels]
    groups = [[name] for name in classes]
    body = [name for name, role in labels.items() if role in BODY_LABELS]
    groups += [body, ["", *body], [name for name in classes if name != "table"], classes]
    return np.array([[name in group for name in classes] for group in groups], np.float32)


def open_groups(sample: Sample, labels: Labels) -> tuple[int, int, int, int]:
    """Rows of `allowed_classes`: body text, body text or background, anything, and what lies outside every zone."""
    body, maybe_body, no_table, anything = range(len(labels) + 1, len(labels) + 5)
    return body, maybe_body, anything, 0 if sample.only is None else no_table if sample.only == ["table"] else anything


def corners(box: Box, inset_x: float = 0, inset_y: float = 0) -> list[tuple[float, float]]:
    inset_x, inset_y = min(inset_x, (box[2] - box[0]) * 0.3), min(inset_y, (box[3] - box[1]) * 0.3)
    x0, y0, x1, y1 = box[0] + inset_x, box[1] + inset_y, box[2] - inset_x, box[3] - inset_y
    return [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]


def _paint(canvas: Pixels | Floats, outline: Floats, value: float, cell_px: int = 1) -> None:
    points = ((outline / cell_px - 0.5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
    cv2.fillPoly(canvas, [points], (value,), cv2.LINE_4, SUBPIXEL_BITS)


def _ribbons(view: View, share: float, end_inset: float) -> Floats:
    """Outlines (lines, points, 2) of the middle `share` of each line."""
    spines = view.sample.spines()
    inset = np.minimum(end_inset / view.scale, (spines[:, -1, 0] - spines[:, 0, 0]) * 0.2)
    spines[:, 0, 0] += inset
    spines[:, -1, 0] -= inset
    half = np.zeros_like(spines)
    half[..., 1] = (view.sample.heights() * share / 2 - 0.4 / view.scale)[:, None]
    return view.place(np.concatenate([spines - half, (spines + half)[:, ::-1]], 1))


def make_targets(view: View, labels: Labels) -> Targets:
    sample, (height, width) = view.sample, view.image.shape
    body, maybe_body, anything, unlabelled = open_groups(sample, labels)
    line_px = float(np.median(sample.heights())) * view.scale if sample.lines else TYPICAL_LINE_PX
    readable = line_px >= SMALLEST_LINE_PX and view.turns == 0
    # Classes are drawn finer than their cells and then sampled, since filling a polygon takes in its boundary.
    fine = 2
    groups = np.full((height // fine, width // fine), unlabelled, np.uint8)
    worth = np.full(groups.shape, 0.6, np.float32)
    cores = np.zeros((2, height, width), np.uint8)
    known = np.zeros((2, *groups.shape), np.uint8)
    known[0], known[1] = readable and sample.has_lines, readable and sample.only is None

    zone_lines = {line.region: line.height for line in sample.lines}
    codes = {name: at + 1 for at, name in enumerate(labels)}
    graphics = {name for name, role in labels.items() if role in GRAPHIC_LABELS}
    # Graphics and small regions go on top, as text may flow round them.
    ranked = sorted(
        enumerate(sample.zones), key=lambda it: (it[1].label != BODY, it[1].label in graphics, -_area(it[1].box))
    )
    for at, zone in ranked:
        em = line_px / view.scale if zone.label in graphics else zone_lines.get(at, line_px / view.scale)
        px = 1 / view.scale
        shapes = [
            corners(zone.box, -px, -px),
            corners(zone.box, -5 * px, -4 * px),
            corners(zone.box, 1.5 * px, em * CORE_INSET_LINES + px / 2),
        ]
        outline, moat, core = view.place(np.array(shapes, np.float32))
        exact = zone.label in labels
        group = codes[zone.label] if exact else {BODY: maybe_body, "initial": body}.get(zone.label, anything)
        _paint(groups, outline, group, fine)
        _paint(
            worth, outline, float(np.clip((EVEN_AREA_PX / (_area(zone.box) * view.scale**2 + 1)) ** 0.4, 0.7, 5)), fine
        )
        # People draw zones of text well clear of the ink.
        loose = sample.scanned and not sample.tight and zone.label not in graphics
        _paint(known[1], moat, readable and exact and not loose, fine)
        if loose and exact:
            _paint(groups, outline, anything, fine)
        if labels.get(zone.label) in UNLINED_LABELS or group == anything:
            _paint(known[0], outline, 0, fine)
        if zone.label in graphics:
            _paint(cores[1], moat, 0)
        _paint(cores[1], core, 255)

    log_heights = np.full(groups.shape, np.nan, np.float32)
    for line, core, whole in zip(sample.lines, _ribbons(view, LINE_CORE_SHARE, 1.2), _ribbons(view, 1, 0), strict=True):
        _paint(cores[0], core, 255)
        _paint(log_heights, whole, float(np.log(max(line.height * view.scale, 1) / TYPICAL_LINE_PX)), fine)
        if sample.scanned and line.region >= 0 and (label := sample.zones[line.region].label) not in graphics:
            _paint(groups, whole, codes.get(label, body if label == BODY else anything), fine)

    step = CLASS_CELL_PX // fine
    groups, worth, log_heights = (
        np.ascontiguousarray(m[step // 2 :: step, step // 2 :: step]) for m in (groups, worth, log_heights)
    )
    size = (width // CORE_CELL_PX[0], height // CORE_CELL_PX[1])
    soft = np.stack([cv2.resize(core, size, interpolation=cv2.INTER_AREA) for core in cores])
    weights = np.stack([_gap_weights(soft[0], (1, 7)), _gap_weights(soft[1], (11, 7))]) * known[:, :, ::2]
    return Targets(
        soft / np.float32(255),
        weights.astype(np.float32),
        np.asarray(groups, np.uint8),
        worth * np.float32(1 if readable else 0.3),
        np.nan_to_num(log_heights),
        np.isfinite(log_heights).astype(np.float32),
    )


def _area(box: Box) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def _gap_weights(core: Pixels, reach: tuple[int, int]) -> Floats:
    solid = (core > 127).view(np.uint8)
    gaps = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones(reach, np.uint8)) - solid
    return np.asarray(1 + (GAP_WEIGHT - 1) * gaps, np.float32)
