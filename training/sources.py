"""Real pages as samples: labelled public scans, and PDFs labelled by another model."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from pagemill.operators.records import Box, Layout, Pixels
from pagemill.training.images import fitted
from pagemill.training.sample import BODY, IGNORE, SPINE_POINTS, Line, Sample, Zone, read_grey
from pagemill.training.typeset.sheet import join_boxes

STORED_SIDE_PX = 1300
SEGMONTO = {
    "MainZone": BODY,
    "TitlePageZone": BODY,
    "DropCapitalZone": "initial",
    "GraphicZone": "picture",
    "StampZone": "stamp",
    "MarginTextZone": "marginalia",
    "RunningTitleZone": "page_header",
    "QuireMarksZone": "page_footer",
    "NumberingZone": "number",
    "table": "table",
}
CAPTION_LEAD = re.compile(r"(?i)(fig(ure|\.)|table|tabelle|abbildung)\s*[\dIVX.]*[\dIVX][.:]\s")
EQUATION_NUMBER = re.compile(r"\([A-Z]?[\d.]+[a-z]?\)")


def _line_on_ink(image: Pixels, line: dict[str, Any], scale: float, region: int) -> Line | None:
    """A line's spine, moved from its baseline to the darkest band above it: baselines are drawn only roughly."""
    baseline = np.array(line.get("baseline") or [], np.float32).reshape(-1, 2) * scale
    outline = np.array(line["polygon"], np.float32).reshape(-1, 2) * scale
    if len(baseline) < 2 or len(outline) < 3 or np.ptp(baseline[:, 0]) < max(np.ptp(baseline[:, 1]) * 2, 4):
        return None
    baseline = baseline[np.argsort(baseline[:, 0])]
    across = np.linspace(baseline[0, 0], baseline[-1, 0], 64, dtype=np.float32)
    down = np.interp(across, baseline[:, 0], baseline[:, 1]).astype(np.float32)
    height = float(np.clip(cv2.contourArea(outline) / np.ptp(across) * 0.85, 7, 90))
    lifts = np.linspace(-0.25, 0.75, 21, dtype=np.float32) * height
    band = cv2.remap(
        image, np.tile(across, (21, 1)), down - lifts[:, None], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
    )
    lift = lifts[4 + np.convolve(band.mean(1), np.ones(9), "valid").argmin()]
    picks = np.linspace(0, 63, SPINE_POINTS).round().astype(int)
    return Line(np.stack([across[picks], down[picks] - lift], 1).ravel().tolist(), height, region)


def read_scans(folder: Path) -> Iterator[tuple[str, Pixels, Sample]]:
    """The pages of a COCO set that labels SegmOnto zones, tables alone, or lines alone."""
    coco = json.loads((folder / "labels.json").read_text(encoding="utf-8"))
    names = {category["id"]: category["name"] for category in coco["categories"]}
    annotations = defaultdict(list)
    for annotation in coco["annotations"]:
        annotations[annotation["image_id"]].append(annotation)
    used = {names[annotation["category_id"]] for annotation in coco["annotations"]}
    for entry in coco["images"]:
        image = read_grey(folder / entry["file_name"])
        if max(image.shape) > STORED_SIDE_PX:
            image = fitted(image, STORED_SIDE_PX, STORED_SIDE_PX)
        scale = image.shape[1] / entry["width"]
        sample = Sample(scanned=True, has_lines="lines" in entry, group=entry["group"])
        sample.only = None if "MainZone" in used else sorted(used)
        index = {}
        for annotation in annotations[entry["id"]]:
            x, y, width, height = (value * scale for value in annotation["bbox"])
            label = SEGMONTO.get(names[annotation["category_id"]], IGNORE)
            if label == "number":
                label = "page_header" if y < image.shape[0] / 2 else "page_footer"
            index[annotation["id"]] = len(sample.zones)
            sample.zones.append(Zone(label, (x, y, x + width, y + height)))
        for raw in entry.get("lines", []):
            region = index.get(raw["region_id"], -1)
            line = _line_on_ink(image, raw, scale, region)
            if line and (region < 0 or sample.zones[region].label != "initial"):
                sample.lines.append(line)
        yield Path(entry["file_name"]).stem, image, sample


def from_layout(layout: Layout, width: int, height: int, group: str) -> Sample:
    """A model's layout as labels for an image of this size. Regions of text are drawn tight round their lines."""
    scale = np.array([width, height, width, height], np.float32)
    lines = layout.text.lines
    boxes: list[Box] = [tuple(box) for box in (lines.boxes * scale).tolist()]
    sample = Sample(group=group)
    for region in layout.regions:
        zone = Zone(region.label, tuple((np.array(region.box) * scale).tolist()))
        members = [at for at in region.lines if lines.turns[at] == 0]
        numbers = [at for at in members if region.label == "formula" and EQUATION_NUMBER.fullmatch(lines.texts[at])]
        members = [at for at in members if at not in numbers]
        if zone.label in ("text", "section_header") and members and CAPTION_LEAD.match(lines.texts[members[0]]):
            zone.label = "caption"  # a mistake that the teacher often makes
        if len(members) + len(numbers) < len(region.lines) and region.label != "picture":
            zone.label = IGNORE  # sideways text
        elif members and region.label not in ("table", "picture"):
            zone.box = boxes[members[0]]
            for at in members:
                zone.box = join_boxes(zone.box, boxes[at])
        sample.lines += [Line.from_box(boxes[at], len(sample.zones), lines.texts[at], lines.bold[at]) for at in members]
        sample.zones.append(zone)
        for at in numbers:
            sample.lines.append(Line.from_box(boxes[at], len(sample.zones), lines.texts[at]))
            sample.zones.append(Zone("caption", boxes[at]))
    return sample


def bare_paper(image: Pixels) -> Pixels:
    """A scan's paper, stains and surroundings, with the print lifted off."""
    small = fitted(image, 320, 320)
    return np.asarray(cv2.medianBlur(cv2.morphologyEx(small, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)), 5), np.uint8)
