import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps
from sheets import corner, encoded, first_page, ink_box

from pagemill.operators import image_pages
from pagemill.operators.document import open_document
from pagemill.operators.errors import BadInput

BLOCK = [0, 0, 0.5, 0.25]
GREY = Image.fromarray(corner())
SEE_THROUGH = Image.merge("RGBA", [Image.new("L", GREY.size)] * 3 + [ImageOps.invert(GREY)])


@pytest.mark.parametrize(
    ("image", "format"),
    [
        *((GREY.convert(mode), "TIFF") for mode in ("1", "L", "P", "RGB", "CMYK", "F")),
        (GREY.convert("RGB").convert("LAB"), "TIFF"),
        (GREY.convert("CMYK"), "JPEG"),
        (GREY.convert("P"), "PNG"),
        (GREY, "JPEG2000"),
        *((SEE_THROUGH, format) for format in ("PNG", "WEBP", "TIFF")),
        (SEE_THROUGH.convert("LA"), "PNG"),
        *((corner().astype(np.uint16) * 200 + 9000, format) for format in ("PNG", "TIFF", "JPEG2000")),
        (corner().astype(np.uint16) * 16, "TIFF"),
        ((corner().astype(np.uint16) * 256).astype(">u2"), "TIFF"),
    ],
)
def test_every_kind_of_pixel_comes_out_as_ink_on_paper(image, format):
    page = first_page(encoded(image, format))
    assert ink_box(page.render(60)) == pytest.approx(BLOCK, abs=0.02)
    assert ink_box(page.render(240, colour=True)[..., 1]) == pytest.approx(BLOCK, abs=0.02)
    assert page.render(60)[-1, -1] > 220


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(format, orientation):
    image = GREY.copy()
    image.getexif()[0x0112] = orientation
    shown = np.asarray(ImageOps.exif_transpose(image))
    options = {"compression": "tiff_lzw"} if format == "TIFF" else {}
    with open_document(encoded(image, format, exif=image.getexif(), **options), "scan") as document:
        for _ in range(2):
            page = document.page(1)
            assert (page.height, page.width) == page.render(120).shape == shown.shape
            assert ink_box(page.render(120)) == pytest.approx(ink_box(shown), abs=0.02)


def test_fax_pixels_are_made_square():
    page = first_page(encoded(Image.fromarray(corner(200, 100)).convert("1"), "TIFF", dpi=(200, 100)))
    assert (page.width, page.height, page.render(100).shape) == (200, 100, (100, 100))


def test_thin_strokes_of_a_bilevel_scan_survive_reduction():
    pixels = np.ones((1600, 1600), bool)
    pixels[:, 3::16] = False
    assert first_page(encoded(pixels, "TIFF", compression="group4")).render(100).mean() == pytest.approx(239, abs=1)


def three_frames(**options):
    frames = [Image.fromarray(corner(width)) for width in (40, 80, 120)]
    return encoded(frames[0], "TIFF", save_all=True, append_images=frames[1:], **options)


def test_pages_of_a_tiff_can_be_in_flight_together():
    with open_document(three_frames(), "book.tif") as book:
        pages = [book.page(number) for number in (3, 1, 2)]
        assert [page.render(120).shape[1] for page in pages] == [120, 40, 80]


def test_thumbnail_in_a_tiff_is_no_page():
    thumbnail = GREY.resize((8, 12))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    assert open_document(encoded(GREY, "TIFF", save_all=True, append_images=[thumbnail]), "scan.tif").page_count == 1


def test_truncated_tiff_keeps_its_first_pages_and_is_marked():
    data = three_frames(compression="tiff_lzw")
    with open_document(data[: len(data) * 3 // 4], "book.tif") as book:
        assert book.page_count == 2
        assert "truncated" in book.damage
        assert ink_box(book.page(2).render(120)) == pytest.approx(BLOCK, abs=0.02)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "JPEG2000", "TIFF", "WEBP"])
def test_truncated_image_fails_instead_of_coming_out_half_blank(format):
    data = encoded(np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8), format)
    with pytest.raises(BadInput, match=r"scan.*truncated"):
        first_page(data[: len(data) // 2], "scan").render(100)


@pytest.mark.parametrize("side", [20_001, 60_000])
def test_image_over_the_limit_is_refused_from_its_header(side):
    data = bytearray(encoded(GREY, "PNG"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(BadInput, match="400 megapixels"):
        open_document(bytes(data), "map.png")


@pytest.mark.parametrize("size", [(801, 1201), (803, 1205), (800, 1200)])
@pytest.mark.parametrize(("levels", "width"), [(6, 101), (2, 401)])
def test_jpeg_2000_of_any_size_is_decoded_as_small_as_its_levels_allow(size, levels, width):
    pixels = image_pages.decode_reduced(encoded(corner(*size), "JPEG2000", num_resolutions=levels), (90, 135), False)
    assert abs(pixels.shape[1] - width) <= 1
    assert ink_box(pixels) == pytest.approx(BLOCK, abs=0.02)


@pytest.mark.parametrize(("format", "decodings"), [("PNG", 1), ("JPEG", 2)])
def test_image_is_decoded_again_only_for_detail_that_was_skipped(format, decodings, monkeypatch):
    calls, decode = [], image_pages.decode_reduced
    monkeypatch.setattr(image_pages, "decode_reduced", lambda *arguments: calls.append(1) or decode(*arguments))
    page = first_page(encoded(corner(800, 1200), format))
    for side in (150, 100, 1200, 2000, 150):
        page.render(side)[:] = 0  # a caller may scribble on what it is given
    assert len(calls) == decodings
    assert page.render(1200).max() == 255
