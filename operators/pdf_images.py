"""The images on a PDF page: where they are, and a quicker way to draw scans.

MuPDF decodes JPEG 2000 whole, and JPEG in colour, whatever is asked of it, and it is slow to scale bilevel images. So a
page with such a scan is drawn through a device that hands everything on to MuPDF's own, but for the scan, which it
swaps for a copy of the right size. Masks, stamps and rotation all work as ever.
"""

import math
from collections.abc import Callable
from typing import Any

from pymupdf import _mupdf, mupdf

from pagemill.operators import pdf_jbig2
from pagemill.operators.errors import MAX_PIXELS
from pagemill.operators.image_pages import DECODING_ERRORS, Decoded, decode_reduced, in_colour, open_image
from pagemill.operators.pdf_bilevel import decode_bilevel, is_bilevel, is_jbig2, stored_bytes
from pagemill.operators.records import Pixels
from pagemill.operators.scaling import least_size, resize

SCAN_PIXELS = 1_000_000  # smaller images are quick enough as they are
COVERS = 0.8  # of the page
LEAST_SCAN_DPI = 50  # a coarser picture behind a whole page is a backdrop
PASSED_ON = (
    *("fill_path", "stroke_path", "clip_path", "clip_stroke_path", "fill_shade"),
    *("fill_text", "stroke_text", "clip_text", "clip_stroke_text", "pop_clip", "begin_mask", "end_mask"),
    *("begin_group", "end_group", "begin_tile", "end_tile", "render_flags", "set_default_colorspaces"),
)
SWAPPED = ("fill_image", "fill_image_mask", "clip_image_mask")
RENAMED = {"end_mask": "end_mask_tr", "begin_tile": "begin_tile_tid"}


def run(display_list: mupdf.FzDisplayList, device: mupdf.FzDevice, matrix: mupdf.FzMatrix | None = None) -> None:
    area = mupdf.fz_transform_rect(mupdf.fz_bound_display_list(display_list), matrix or mupdf.FzMatrix())
    mupdf.fz_run_display_list(display_list, device, matrix or mupdf.FzMatrix(), area, mupdf.FzCookie())
    mupdf.fz_close_device(device)


class Survey(mupdf.FzDevice2):
    """What images a page draws. Nothing is decoded."""

    def __init__(self, display_list: mupdf.FzDisplayList, page_area: float) -> None:
        super().__init__()
        self.largest_px = (0, 0)  # of the images that are not bilevel, which MuPDF reduces as it reads them
        self.decoded_bytes = 0
        self.has_scan = self.has_cover = self.ends_early = False
        self.scan_density: tuple[float, float] | None = None  # pixels a point, of the finest image that covers the page
        self._page_area = page_area
        self.use_virtual_fill_image()
        self.use_virtual_fill_image_mask()
        self.use_virtual_clip_image_mask()
        run(display_list, self)

    def fill_image(self, _: Any, image: Any, ctm: Any, alpha: float, *rest: Any) -> None:
        self.fill_image_mask(_, image, ctm)
        self.has_scan |= is_photograph(image)
        self.has_cover |= is_cover(image, ctm, alpha, self._page_area)

    def fill_image_mask(self, _: Any, image: Any, ctm: Any, *rest: Any) -> None:
        if image.bpc > 1 or image.w * image.h > 8 * MAX_PIXELS:
            self.largest_px = max(self.largest_px, (image.w, image.h), key=math.prod)
        self.decoded_bytes += image.w * image.h * image.n
        self.has_scan |= image.w * image.h >= SCAN_PIXELS and is_bilevel(image)
        if is_jbig2(image):
            self.ends_early |= pdf_jbig2.ends_early(stored_bytes(image))
        if abs(ctm.a * ctm.d - ctm.b * ctm.c) > COVERS * self._page_area:
            across, down = image.w / math.hypot(ctm.a, ctm.b), image.h / math.hypot(ctm.c, ctm.d)
            if 72 * min(across, down) >= LEAST_SCAN_DPI and across * down > math.prod(self.scan_density or (0,)):
                self.scan_density = (across, down) if abs(ctm.a) >= abs(ctm.b) else (down, across)

    clip_image_mask = fill_image_mask


class Burial(mupdf.FzDevice2):
    """Whether a page's text lies under a picture of the page, which is how some OCR software hides it."""

    def __init__(self, display_list: mupdf.FzDisplayList, page_area: float) -> None:
        super().__init__()
        self._under = self._over = 0.0
        self._page_area = page_area
        self.use_virtual_fill_image()
        self.use_virtual_fill_text()
        run(display_list, self)
        self.buried = self._under > self._over

    def fill_text(self, _: Any, text: Any, ctm: Any, *rest: Any) -> None:
        box = mupdf.ll_fz_bound_text(text, None, ctm)
        self._over += (box.x1 - box.x0) * (box.y1 - box.y0)

    def fill_image(self, _: Any, image: Any, ctm: Any, alpha: float, *rest: Any) -> None:
        if is_cover(image, ctm, alpha, self._page_area):
            self._under, self._over = self._under + self._over, 0.0


def is_cover(image: Any, ctm: Any, alpha: float, page_area: float) -> bool:
    opaque = alpha == 1 and not image.mask and not image.use_colorkey
    return bool(opaque and abs(ctm.a * ctm.d - ctm.b * ctm.c) > COVERS * page_area)


def is_photograph(image: Any) -> bool:
    """Whether it is large, and Pillow will make of its bytes what MuPDF would."""
    if image.w * image.h < SCAN_PIXELS or image.use_decode or image.use_colorkey or not image.colorspace:
        return False
    if mupdf.ll_fz_compressed_image_type(image) not in (mupdf.FZ_IMAGE_JPEG, mupdf.FZ_IMAGE_JPX):
        return False
    return bool(mupdf.ll_fz_colorspace_is_gray(image.colorspace) or mupdf.ll_fz_colorspace_is_rgb(image.colorspace))


def decode_scan(image: Any, size_px: tuple[int, int], colour: bool) -> Pixels | None:
    """None for a damaged image, of which MuPDF draws what it can, and says so."""
    if is_bilevel(image):
        return decode_bilevel(image)
    data = stored_bytes(image)
    try:
        with open_image(data) as header:
            if header.size != (image.w, image.h) or header.mode not in ("L", "RGB"):
                return None
        return decode_reduced(data, size_px, colour)
    except DECODING_ERRORS:
        return None


class ScanSwapper(mupdf.FzDevice2):
    """Draws on `target`. `decoded` keeps a page's scans from one rendering to the next."""

    def __init__(self, target: mupdf.FzDevice, colour: bool, decoded: dict[int, Decoded]) -> None:
        super().__init__()
        self.target, self._colour, self._decoded = target, colour, decoded
        for name in (*PASSED_ON, *SWAPPED, "close_device"):
            getattr(self, f"use_virtual_{name}")()

    def close_device(self, _: Any) -> None:
        mupdf.fz_close_device(self.target)

    def copy_of(self, image: Any, ctm: Any, as_mask: bool) -> mupdf.FzImage | None:
        if image.w * image.h < SCAN_PIXELS or as_mask != bool(image.imagemask):
            return None
        if not (is_bilevel(image) or is_photograph(image)):
            return None
        width = min(image.w, max(1, round(math.hypot(ctm.a, ctm.b))))
        height = min(image.h, max(1, round(math.hypot(ctm.c, ctm.d))))
        key, colour = int(image.this), self._colour and not as_mask
        held = self._decoded.get(key)
        if held is None or not held.serves((width, height), colour):
            if (pixels := decode_scan(image, (width, height), colour)) is None:
                return None
            held = self._decoded[key] = Decoded(pixels, (width, height), colour)
        pixels = in_colour(resize(held.pixels, width, height, least_size((width, height), self._colour)), colour)
        space = mupdf.FzColorspace() if as_mask else mupdf.fz_device_rgb() if colour else mupdf.fz_device_gray()
        pixmap = mupdf.fz_new_pixmap(space, width, height, mupdf.FzSeparations(), int(as_mask))
        mupdf.fz_pixmap_samples_memoryview(pixmap)[:] = pixels.reshape(-1).data
        return mupdf.fz_new_image_from_pixmap(pixmap, mupdf.FzImage())


def passing_on(name: str) -> Callable[..., Any]:
    draw = getattr(_mupdf, f"ll_fz_{RENAMED.get(name, name)}")  # the Python layer above it takes no raw colours

    def swapping(self: ScanSwapper, _: Any, image: Any, ctm: Any, *rest: Any) -> None:
        copy = self.copy_of(image, ctm, as_mask=name != "fill_image")
        draw(self.target.m_internal, image if copy is None else copy.m_internal, ctm, *rest)

    return swapping if name in SWAPPED else lambda self, _, *arguments: draw(self.target.m_internal, *arguments)


for _name in (*PASSED_ON, *SWAPPED):
    setattr(ScanSwapper, _name, passing_on(_name))
