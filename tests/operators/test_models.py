import subprocess
import sys

import pytest
from pymupdf import Rect
from sheets import PROSE, corner, encoded, first_page, sheet

from pagemill.operators.errors import BadInput
from pagemill.operators.interface import read_page
from pagemill.operators.models import load_model


def test_unknown_model_is_refused_with_the_choices(tmp_path):
    with pytest.raises(BadInput, match=r"is not a model.*hf:NAME"):
        load_model(str(tmp_path))


@pytest.mark.parametrize(
    ("spec", "module", "extra"), [("pymupdf", "pymupdf4llm", "pymupdf"), ("hf:a/b", "transformers", "hf")]
)
def test_missing_extra_is_named(spec, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BadInput, match=rf"pip install 'pagemill\[{extra}\]'"):
        load_model(spec)


def test_reading_pages_imports_no_torch():
    modules = ", ".join(
        f"pagemill.operators.{name}" for name in ("models", "pdf_pages", "ocr", "hf_model", "pymupdf_model")
    )
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)


@pytest.mark.parametrize("rotation", [0, 90])
def test_pymupdf_finds_text_and_pictures_where_a_viewer_shows_them(rotation, capfd):
    pdf, page = sheet(600, 600)
    page.set_rotation(rotation)
    page.insert_textbox(Rect(60, 60, 540, 200) * page.derotation_matrix, PROSE * 5, rotate=rotation)
    page.insert_image(Rect(150, 240, 450, 540) * page.derotation_matrix, stream=encoded(corner(90, 90), "PNG"))
    model = load_model("pymupdf")
    layout = read_page(model, model.network("cpu"), first_page(pdf))
    assert [region.label for region in layout.regions] == ["text", "picture"]
    assert layout.regions[0].score == 1 and len(layout.regions[0].lines) == len(layout.text.lines)
    assert layout.regions[1].box == pytest.approx((0.25, 0.4, 0.75, 0.9), abs=0.01)
    assert capfd.readouterr().out == ""
