import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sheets import encoded, first_page, ink_box, sheet

from pagemill.operators.assemble import assemble
from pagemill.operators.errors import BadInput
from pagemill.operators.geometry import turn_boxes
from pagemill.operators.interface import read_page
from pagemill.operators.models import load_model
from pagemill.operators.ocr import WithOcr, add_text
from pagemill.operators.records import Text

pytestmark = pytest.mark.skipif(shutil.which("tesseract") is None, reason="Tesseract is not installed")

BOXES = np.array([[0.05, 0.2, 0.48, 0.45], [0.52, 0.2, 0.97, 0.45], [0.1, 0.7, 0.5, 0.8]], np.float32)
LINES = ["The harbour ledger", "lists every ship", "that called here", "during the spring"]


class Given:
    """A model that is told where the regions are."""

    name, uses_gpu = "given@1", False

    def __init__(self, boxes=BOXES, turns=0, skew=0.0):
        self.boxes, self.turns, self.skew = boxes, turns, skew

    def read(self, page):
        yield from ()
        layout = assemble(self.boxes, ["text"] * len(self.boxes), [1.0] * len(self.boxes), page.text)
        regions = []
        for region in layout.regions:
            x0, y0, x1, y1 = turn_boxes(np.array([region.box]), self.turns)[0].tolist()
            regions.append(replace(region, box=(x0, y0, x1, y1), polygon=(x0, y0, x1, y0, x1, y1, x0, y1)))
        return replace(layout, regions=tuple(regions), orientation=90 * self.turns, skew=self.skew)


def printed():
    pdf, page = sheet(400, 300)
    page.insert_text((40, 90), LINES[:2], fontsize=14)
    page.insert_text((230, 90), LINES[2:], fontsize=14)
    return pdf


def read(model, page):
    layout = read_page(WithOcr(model, "eng"), None, page)
    return layout, [layout.text.lines.texts[line] for region in layout.regions for line in region.lines]


@pytest.mark.parametrize(("turns", "skew"), [(0, 0), (1, 0), (2, 3), (3, -3)])
def test_scan_is_read_upright_and_its_words_lie_on_their_ink(turns, skew):
    scan = Image.fromarray(first_page(printed()).render(1200)).rotate(-skew, Image.BICUBIC, fillcolor=255)
    scan = np.rot90(np.asarray(scan), -turns)
    layout, lines = read(Given(turns=turns, skew=skew), first_page(encoded(scan, "PNG")))
    words = layout.text.words
    assert (layout.text.origin, lines, words.texts) == ("ocr", LINES, " ".join(LINES).split())
    assert [*words.boxes[:, :2].min(axis=0), *words.boxes[:, 2:].max(axis=0)] == pytest.approx(ink_box(scan), abs=0.01)
    assert words.lines.tolist() == np.repeat(range(4), 3).tolist()
    assert ((words.scores > 0.6) & (words.scores <= 1)).all()


def test_typed_header_is_kept_and_the_scanned_body_under_it_is_read():
    pdf, page = sheet(400, 300)
    page.insert_image(page.rect, stream=encoded(first_page(printed()).render(1200), "PNG"))
    page.insert_text((40, 20), "Il1 O0 copy")
    layout, lines = read(Given(), first_page(pdf))
    assert sorted(lines) == sorted(["Il1 O0 copy", *LINES])
    assert np.isnan(layout.text.words.scores).sum() == 3


def test_line_under_two_overlapping_regions_is_read_once():
    text = first_page(printed()).text
    found = Text(lines=replace(text.lines, texts=[""] * 4))
    layout = assemble(np.array([[0.05, 0.2, 0.97, 0.45], BOXES[1]]), ["text"] * 2, [1.0] * 2, found)
    scan = first_page(encoded(first_page(printed()).render(1200), "PNG"))
    assert sorted(add_text(scan, layout, "eng").text.lines.texts) == sorted(LINES)


def test_page_with_sound_text_is_left_alone():
    page = first_page(printed())
    assert read(Given(), page)[0].text is page.text


def test_missing_language_is_named_before_any_page_is_read():
    with pytest.raises(BadInput, match=r"no language 'klingon'; it has .*eng"):
        load_model("pymupdf", "eng+klingon")


def test_missing_program_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="needs Tesseract"):
        WithOcr(Given(), "eng")


def test_languages_are_part_of_the_models_name():
    assert WithOcr(Given(), "eng").name.endswith("(eng)@1")
