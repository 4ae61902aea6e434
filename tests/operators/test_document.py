import csv
from pathlib import Path

import pymupdf
import pytest
from PIL import Image
from sheets import corner, encoded, sheet

from pagemill.operators.document import open_document, open_images
from pagemill.operators.errors import MAX_BYTES, BadInput

DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.mark.skipif(not DATA.is_dir(), reason="the public sample files in ../shared are absent")
def test_public_files_have_the_page_counts_that_other_readers_find():
    with (DATA / "files.csv").open() as table:
        expected = {row["file"]: int(row["pages"]) for row in csv.DictReader(table) if row["pages"]}
    found = {}
    for name in expected:
        with open_document(DATA / "files" / name, name) as document:
            page = document.page(document.page_count)
            assert max(page.render(200).shape) == 200
            assert len(page.text.words) >= len(page.text.lines)
            found[name] = document.damage or document.page_count
    assert found == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"<!DOCTYPE html><html><body>Not found</body></html>", "HTML page"),
        (b"shelf,title\n", "not a PDF"),
        (b"%PDF-1.7\n1 0 obj\n<</Type/Cat", "truncated"),
        (b"\x89PNG\r\n\x1a\n\0\0", "truncated"),
        (b"II*\0\xff\xff\0\0", "truncated"),
    ],
)
def test_bad_file_is_refused_by_name_and_cause(data, cause):
    with pytest.raises(BadInput, match=f"deed.pdf.*{cause}"):
        open_document(data, "deed.pdf")


def test_locked_file_needs_its_password():
    data = sheet()[0].tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="sesame", owner_pw="other")
    for password in (None, "wrong"):
        with pytest.raises(BadInput, match="password"):
            open_document(data, "deed.pdf", password)
    assert open_document(data, "deed.pdf", "sesame").page_count == 1


def test_content_decides_what_a_file_is(tmp_path):
    (tmp_path / "scan.pdf").write_bytes(encoded(corner(), "JPEG"))
    (tmp_path / "deed.png").write_bytes(b"\n\n" + sheet()[0].tobytes())
    assert open_document(tmp_path / "scan.pdf", "scan.pdf").page(1).unit == "px"
    assert open_document(tmp_path / "deed.png", "deed.png").page(1).unit == "pt"


def test_file_over_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge.pdf").open("wb") as file:
        file.truncate(MAX_BYTES + 1)  # sparse
    with pytest.raises(BadInput, match="limit of 8 GB"):
        open_document(tmp_path / "huge.pdf", "huge.pdf")


def test_document_over_the_page_limit_is_refused():
    with pytest.raises(BadInput, match="limit of 100,000"):
        open_images([(b"", "leaf.png")] * 100_001)


def test_run_of_images_is_fetched_page_by_page_and_a_bad_one_fails_alone():
    fetched = []

    def fetch():
        fetched.append(True)
        return encoded(corner(30, 40), "PNG")

    two = encoded(corner(), "TIFF", save_all=True, append_images=[Image.fromarray(corner())])
    with open_images([(fetch, "1.png"), (b"", "2.png"), (encoded(corner(), "WEBP"), "3.webp"), (two, "4.tif")]) as book:
        assert (book.page_count, book.page(3).width, fetched) == (4, 80, [])
        assert book.page(1).render(40).shape == (40, 30)
        with pytest.raises(BadInput, match=r"2\.png is empty"):
            book.page(2)
        with pytest.raises(BadInput, match=r"4\.tif holds 2 pages"):
            book.page(4)
