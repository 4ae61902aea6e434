"""Pages of PDF files, through MuPDF. Each page is parsed once, into a display list that gives its pixels and text."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pymupdf
from pymupdf import mupdf

from pagemill.operators.document import Document, Source
from pagemill.operators.errors import BadInput, check_pages
from pagemill.operators.records import Pixels, Text
from pagemill.operators.scaling import fit
from pagemill.operators.text_layer import read_text_layer

MUPDF_ERRORS = (RuntimeError, ValueError, mupdf.FzErrorBase)

pymupdf.TOOLS.mupdf_display_errors(False)  # they would go to standard output, which is for results


@contextmanager
def parsing(name: str) -> Iterator[None]:
    try:
        yield
    except MUPDF_ERRORS as error:
        raise BadInput(f"{name} is truncated or damaged and cannot be read ({error}). Ask for it again.") from error


class PdfFile(Document):
    def __init__(self, source: Source, name: str, password: str | None) -> None:
        self.name = name
        with parsing(name):
            self._pdf = (
                pymupdf.open(source, filetype="pdf") if isinstance(source, Path) else pymupdf.open("pdf", source)
            )
            if self._pdf.needs_pass and not self._pdf.authenticate(password or ""):
                raise BadInput(f"{name} is locked with a password.")
            self.page_count = self._pdf.page_count
        check_pages(name, self.page_count)

    def _load(self, number: int) -> "PdfPage":
        name = f"page {number} of {self.name}"
        with parsing(name):
            return PdfPage(self._pdf[number - 1], name)

    def close(self) -> None:
        self._pdf.close()
        pymupdf.TOOLS.store_shrink(100)
        pymupdf.TOOLS.reset_mupdf_warnings()


class PdfPage:
    unit: Literal["pt"] = "pt"

    def __init__(self, page: pymupdf.Page, name: str) -> None:
        self.mupdf_page, self._name = page, name
        self._list = mupdf.fz_new_display_list_from_page(page.this)
        bounds = mupdf.fz_bound_display_list(self._list)
        self.width, self.height = bounds.x1 - bounds.x0, bounds.y1 - bounds.y0

    @cached_property
    def text(self) -> Text:
        with parsing(self._name):
            return read_text_layer(self._list, self.width, self.height)

    def render(self, long_side_px: int, *, colour: bool = False) -> Pixels:
        width, height = fit(self.width, self.height, long_side_px)
        space = pymupdf.csRGB if colour else pymupdf.csGRAY
        with parsing(self._name):
            canvas = mupdf.fz_new_pixmap(space.this, width, height, mupdf.FzSeparations(), 0)
            mupdf.fz_clear_pixmap_with_value(canvas, 255)
            device = mupdf.fz_new_draw_device(mupdf.FzMatrix(), canvas)
            scale = mupdf.fz_scale(width / self.width, height / self.height)
            mupdf.fz_run_display_list(self._list, device, scale, mupdf.FzRect(0, 0, width, height), mupdf.FzCookie())
            mupdf.fz_close_device(device)
        pixels = np.array(mupdf.fz_pixmap_samples_memoryview(canvas), np.uint8)
        return pixels.reshape((height, width, 3) if colour else (height, width))
