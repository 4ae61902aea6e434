import io
import os

import numpy as np
import pytest
from PIL import Image
from sheets import PROSE, corner, encoded, sheet

import pagemill


@pytest.fixture
def report(tmp_path):
    pdf, page = sheet()
    page.insert_textbox((40, 100, 360, 300), PROSE * 4)
    page = pdf.new_page()
    pdf.update_object(page.insert_image(page.rect, stream=encoded(corner(), "JPEG")), "null")
    pdf.save(tmp_path / "report [1].pdf")
    return tmp_path / "report [1].pdf"


def test_document_is_analysed_and_a_broken_page_costs_only_itself(report):
    good, broken = pagemill.analyse(report, "pymupdf")
    assert good.text.split() == (PROSE * 4).split()
    assert (good.number, good.unit, good.error) == (1, "pt", None)
    assert "page 2" in broken.error and broken.regions == ()


def test_page_draws_itself_with_its_regions_tinted(report, tmp_path):
    (page,) = pagemill.analyse(report, "pymupdf", pages=[1])
    page.save(tmp_path / "page.png")
    picture = np.asarray(Image.open(tmp_path / "page.png")).astype(int)
    assert np.array_equal(picture, Image.open(io.BytesIO(page._repr_png_())))
    rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 10)
    assert (columns.max() / picture.shape[1], rows.max() / picture.shape[0]) == pytest.approx(
        page.regions[-1].box[2:], abs=0.01
    )


def test_file_whose_name_is_not_utf8_is_analysed(report):
    old = report.rename(report.with_name(os.fsdecode(b"Z\xfcrich.pdf")))
    assert pagemill.analyse(old, pages=[1])[0].text.split() == (PROSE * 4).split()


def test_mistakes_are_plain_errors(report, tmp_path):
    (tmp_path / "empty.pdf").touch()
    for call, cause in [
        ({"path": tmp_path / "absent.pdf"}, "absent.pdf: No such file"),
        ({"path": tmp_path / "empty.pdf"}, "empty"),
        ({"path": report, "pages": [3]}, "no page 3"),
        ({"path": report, "model": "nonesuch"}, "not a model"),
        ({"path": report, "model": "pymupdf", "pages": [2]}, "damaged"),
    ]:
        with pytest.raises(pagemill.PagemillError, match=cause):
            pagemill.analyse(**call)
