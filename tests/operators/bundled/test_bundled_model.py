import io
import json
import pickle
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pymupdf
import pytest
from PIL import Image

from pagemill.operators.batching import TorchNetwork
from pagemill.operators.bundled.folder import BUNDLED
from pagemill.operators.bundled.model import BundledModel
from pagemill.operators.bundled.pixel_network import PixelMaps, load_pixel_network
from pagemill.operators.document import open_document
from pagemill.operators.errors import BadInput
from pagemill.operators.geometry import turn_boxes
from pagemill.operators.interface import read_page
from pagemill.operators.models import load_model
from pagemill.operators.records import LABELS
from pagemill.training.evaluation import match_boxes

MODEL = BundledModel()
PROSE = (
    "The registers of the harbour office run without a break for more than a century. They record each vessel that "
    "came in, what she carried and what dues she paid. For most of that time they stood in a loft above the "
    "weigh-house, where the roof let in both rain and starlings, and nobody thought to look at them."
)


def article():
    """A heading over two columns of three paragraphs each, and a page number."""
    document = pymupdf.open()
    page = document.new_page()
    page.insert_text((60, 110), "The state of the registers", fontsize=22, fontname="hebo")
    for left in (60, 310):
        for top in (140, 255, 370):
            box = (left, top, left + 225, top + 120)
            page.insert_textbox(box, PROSE, fontsize=11, fontname="tiro", align=3, lineheight=1.25)
    page.insert_text((292, 790), "17", fontsize=10, fontname="tiro")
    return document


def picture_of(document):
    pixmap = document[0].get_pixmap(dpi=150, colorspace="gray")
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.h, pixmap.w)


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


def read(content, model=MODEL, network=None):
    with open_document(content, "page") as document:
        return read_page(model, network or model.network("cpu"), document.page(1))


def boxes(layout):
    return np.array([region.box for region in layout.regions])


def assert_is_the_article(layout):
    labels = [region.label for region in layout.regions]
    assert labels[0] in ("title", "section_header")
    assert labels[1:] == ["text"] * 6 + ["page_footer"]


def test_born_digital_page_gives_its_paragraphs_in_column_order():
    layout = read(article().tobytes())
    assert_is_the_article(layout)
    corners = boxes(layout)[1:7, :2] * (595, 842)
    assert np.allclose(corners, [(x, y) for x in (60, 310) for y in (140, 255, 370)], atol=8)
    for region in layout.regions[1:7]:
        assert " ".join(layout.text.lines.texts[line] for line in region.lines) == PROSE


def test_scan_gives_the_same_regions_and_its_lines():
    typed, scanned = read(article().tobytes()), read(png(picture_of(article())))
    assert_is_the_article(scanned)
    assert match_boxes(boxes(typed), boxes(scanned)) == {at: at for at in range(8)}
    assert [len(region.lines) for region in scanned.regions] == [len(region.lines) for region in typed.regions]
    assert scanned.text.origin == "none"


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_turned_scan_is_read_upright_and_placed_in_its_own_frame(turns):
    upright = picture_of(article())
    layout = read(png(np.rot90(upright, -turns)))
    assert layout.orientation == 90 * turns
    assert np.allclose(boxes(layout), turn_boxes(boxes(read(png(upright))), turns), atol=0.01)


def test_skewed_scan_reports_its_skew_and_has_slanting_outlines():
    upright = picture_of(article())
    turn = cv2.getRotationMatrix2D((620, 877), -3, 1)
    layout = read(png(cv2.warpAffine(upright, turn, upright.shape[::-1], borderValue=255)))
    assert_is_the_article(layout)
    assert layout.skew == pytest.approx(3, abs=0.3)
    left, right = (np.reshape(layout.regions[1].polygon, (-1, 2)) * upright.shape[::-1])[:2]
    assert np.degrees(np.arctan2(*(right - left)[::-1])) == pytest.approx(3, abs=0.3)


@pytest.mark.parametrize("paper", [255, 190])
def test_blank_page_has_no_regions(paper):
    noise = np.random.default_rng(0).normal(paper, 3, (1400, 1000))
    assert read(png(noise.clip(0, 255).astype(np.uint8))).regions == ()


def test_typed_header_does_not_hide_a_scanned_body():
    document = pymupdf.open()
    page = document.new_page()
    page.insert_image(page.rect, stream=png(picture_of(article())))
    page.insert_text((60, 40), "Harbour Office, box 12", fontsize=9)
    layout = read(document.tobytes())
    assert [region.label for region in layout.regions].count("text") == 6
    assert layout.text.lines.texts[layout.regions[0].lines[0]] == "Harbour Office, box 12"


def test_invisible_ocr_text_goes_to_the_regions_that_the_pixels_show():
    document = pymupdf.open()
    page = document.new_page()
    page.insert_image(page.rect, stream=png(picture_of(article())))
    page.insert_textbox((310, 255, 535, 375), PROSE, fontsize=11, fontname="tiro", lineheight=1.25, render_mode=3)
    layout = read(document.tobytes())
    assert layout.text.origin == "embedded_ocr"
    assert " ".join(layout.text.lines.texts[line] for line in layout.regions[5].lines) == PROSE


@pytest.mark.parametrize("seed", range(8))
def test_every_line_of_scattered_text_belongs_to_exactly_one_region(seed):
    rng, document = np.random.default_rng(seed), pymupdf.open()
    page = document.new_page(width=int(rng.integers(100, 900)), height=int(rng.integers(100, 900)))
    for number in range(int(rng.integers(1, 40))):
        place = (rng.uniform(0.1, 0.9, 2) * page.rect[2:]).tolist()
        colour = (1, 1, 1) if number % 7 == 6 else (0, 0, 0)
        turn = int(rng.choice([0, 0, 0, 90, 270]))
        page.insert_text(place, f"word{number}", fontsize=rng.uniform(3, 30), rotate=turn, color=colour)
    layout = read(document.tobytes())
    assert len(layout.text.lines)
    assert sorted(line for region in layout.regions for line in region.lines) == list(range(len(layout.text.lines)))
    assert ((boxes(layout) >= 0) & (boxes(layout) <= 1)).all()


@pytest.mark.parametrize("shape", [(1, 1), (3, 4000), (4000, 3), (40, 40)])
def test_odd_shapes_of_image_are_read(shape):
    assert read(png(np.full(shape, 255, np.uint8))).regions == ()


def test_broadsheet_is_tiled_and_keeps_its_regions():
    cutting = picture_of(article())[270:1010, 110:1140]
    layout = read(png(np.tile(cutting, (9, 5))))
    assert sum(region.label == "text" for region in layout.regions) == pytest.approx(9 * 5 * 6, abs=10)


def test_int8_fp32_and_fp16_agree():
    content = png(picture_of(article()))
    half = TorchNetwork(PixelMaps(load_pixel_network(BUNDLED, len(LABELS))), "cpu", half=True)
    exact = read(content, BundledModel(int8=False))
    for layout in (read(content), read(content, network=half)):
        assert [region.label for region in layout.regions] == [region.label for region in exact.regions]
        assert np.allclose(boxes(layout), boxes(exact), atol=0.01)


def test_cpu_path_does_not_import_torch(tmp_path):
    article().save(tmp_path / "a.pdf")
    code = "import sys, pagemill; assert pagemill.analyse(sys.argv[1])[0].regions; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.pdf"], check=True)


def test_model_travels_to_workers_after_use():
    read(article().tobytes())
    assert pickle.loads(pickle.dumps(MODEL)).name == MODEL.name


def test_broken_or_later_model_folder_is_refused_by_name(tmp_path):
    folder = shutil.copytree(BUNDLED, tmp_path / "mine")
    assert load_model(str(folder)).name == MODEL.name
    (folder / "lines.onnx").unlink()
    with pytest.raises(BadInput, match=r"mine is not a whole model folder.*lines\.onnx"):
        load_model(str(folder))
    (folder / "pagemill.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(BadInput, match="format 99"):
        load_model(str(folder))
