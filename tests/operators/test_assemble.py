import numpy as np
import pymupdf
import pytest
from sheets import PROSE, first_page, sheet

from pagemill.operators.assemble import assemble
from pagemill.operators.geometry import turn_boxes
from pagemill.operators.records import Text

COLUMNS = np.array([[0.55, 0.03, 0.95, 0.2], [0.05, 0.03, 0.45, 0.2]], np.float32)


def two_columns(rotation=0):
    pdf, page = sheet()
    page.insert_textbox((220, 20, 380, 120), "ends in the second column. " + PROSE, fontsize=10)
    page.insert_textbox(
        (20, 20, 180, 120), PROSE + "It goes on and on until it", fontsize=10, align=pymupdf.TEXT_ALIGN_JUSTIFY
    )
    page.insert_text((20, 400), "A line that\nwas missed.")
    page.set_rotation(rotation)
    return first_page(pdf).text


@pytest.mark.parametrize("turns", range(4))
def test_text_is_read_in_order_whichever_way_up_the_page_is(turns):
    layout = assemble(turn_boxes(COLUMNS, turns), ["text", "text"], [0.9, 0.8], two_columns(90 * turns))
    starts = [layout.text.lines.texts[region.lines[0]][:8] for region in layout.regions]
    assert (layout.orientation, sorted(starts), starts[0]) == (
        90 * turns,
        ["A line t", "The harb", "ends in "],
        "The harb",
    )


def test_every_line_is_in_one_region_whatever_the_detector_finds():
    text, rng = two_columns(), np.random.default_rng(0)
    for count in range(12):
        boxes = np.sort(rng.uniform(-0.1, 1.1, (count, 2, 2)), axis=1).reshape(-1, 4)
        regions = assemble(boxes, ["text"] * count, [1.0] * count, text).regions
        assert sorted(line for region in regions for line in region.lines) == list(range(len(text.lines)))
        for region in regions:
            held = text.lines.boxes[list(region.lines)]
            assert (held[:, :2] >= region.box[:2]).all() and (held[:, 2:] <= region.box[2:]).all()


def test_paragraph_continues_over_a_column_break_but_not_after_a_full_stop():
    pdf, page = sheet()
    page.insert_text((20, 40), "The ledger lists every ship\nthat called in the spring, and", fontsize=10)
    page.insert_text((220, 40), "those that stayed away\nuntil the summer came.", fontsize=10)
    page.insert_text((220, 100), "dues were paid in full\nby all of them.", fontsize=10)
    layout = assemble(np.zeros((0, 4)), [], [], first_page(pdf).text)
    assert [(edge.source, edge.target) for edge in layout.edges if edge.kind == "continues"] == [(0, 1)]


def test_blank_page_has_no_regions():
    assert assemble(np.zeros((0, 4)), [], [], Text()).regions == ()
