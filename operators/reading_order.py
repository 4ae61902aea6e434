"""The order in which a reader takes a page's regions, from their boxes and labels.

The page is cut up recursively. Columns come first, wherever white runs from top to bottom. Otherwise it is cut into
bands, and neighbouring bands that share a gutter are put together again, so that paragraphs which happen to end at the
same height do not break their columns. Boxes are shrunk before cutting, and further where no cut can be found.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pagemill.operators.records import Floats

HEADINGS = ("title", "section_header")
STAGE = {"page_header": 0, "marginalia": 2, "stamp": 2, "footnote": 3, "page_footer": 4}  # the body is 1
SLACK = (0.004, 0.002)  # of the page, across and down, that is taken off each edge of a box
SHRINKING = (0.03, 0.1, 0.2, 0.35, 0.49)  # shares of a box taken off each edge, tried in turn

Group = NDArray[np.intp]


def reading_order(boxes: Floats, labels: Sequence[str], *, right_to_left: bool = False) -> list[int]:
    """Indices of the regions, first to last. Boxes are fractions of the upright page."""
    boxes = np.asarray(boxes, np.float32).reshape(-1, 4)
    if right_to_left:
        boxes = np.stack([1 - boxes[:, 2], boxes[:, 1], 1 - boxes[:, 0], boxes[:, 3]], axis=1)
    stages = np.array([STAGE.get(label, 1) for label in labels])
    cutter = Cutter(boxes, labels)
    return [index for stage in np.unique(stages) for index in cutter.order(np.flatnonzero(stages == stage))]


class Cutter:
    def __init__(self, boxes: Floats, labels: Sequence[str]) -> None:
        self.boxes = boxes
        self.headings = np.array([label in HEADINGS for label in labels], bool)
        sides = boxes[:, 2:] - boxes[:, :2]
        margins = [np.minimum(share * sides + SLACK, 0.49 * sides) for share in SHRINKING]
        margins[0][:, 1] = np.minimum(SLACK[1], 0.3 * sides[:, 1])  # a long column's end is no less sure
        self.shrunk = [boxes + np.hstack([margin, -margin]) for margin in margins]

    def order(self, group: Group) -> list[int]:
        order: list[int] = []
        pending = [group]
        while pending:
            group = pending.pop()
            if len(group) <= 1:
                order += group.tolist()
            else:
                pending += self.cut(group)[::-1]
        return order

    def cut(self, group: Group) -> list[Group]:
        """Two or more parts of the group, in order."""
        for boxes in self.shrunk:
            columns, bands = split(boxes, group, 0), split(boxes, group, 1)
            if len(columns) > 1 and (len(bands) == 1 or self.side_by_side(columns)):
                return columns
            if len(bands) > 1:
                sections = self.sections(boxes, bands)
                return sections if len(sections) > 1 else bands
        return list(group[np.lexsort(self.boxes[group, :2].T)][:, None])

    def side_by_side(self, columns: list[Group]) -> bool:
        """Whether these are columns, rather than things at different heights that happen not to overlap."""
        reach = np.array([(self.boxes[column, 1].min(), self.boxes[column, 3].max()) for column in columns])
        return bool((reach[:, 0] < reach[:, 1].min()).all())

    def sections(self, boxes: Floats, bands: list[Group]) -> list[Group]:
        """Put runs of bands together that are in the same columns."""
        sections: list[Group] = []
        start = 0
        while start < len(bands):
            end, covered = start + 1, bands[start]
            while end < len(bands):
                wider = np.concatenate([covered, bands[end]])
                if len(split(boxes, wider, 0)) == 1:
                    break
                end, covered = end + 1, wider
            while end > start + 1 and end < len(bands) and self.headings[bands[end - 1]].all():
                end -= 1  # it heads what follows
            sections.append(np.concatenate(bands[start:end]))
            start = end
        return sections


def split(boxes: Floats, group: Group, axis: int) -> list[Group]:
    """The group, parted wherever white runs right through it: into columns (axis 0) or bands (axis 1)."""
    group = group[np.argsort(boxes[group, axis], kind="stable")]
    reached = np.maximum.accumulate(boxes[group, axis + 2])
    return np.split(group, np.flatnonzero(boxes[group[1:], axis] > reached[:-1]) + 1)
