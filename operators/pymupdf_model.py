"""PyMuPDF4LLM's layout analysis as a model. It reads the PDF itself, so it has no network of ours to run."""

import importlib
import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import version
from typing import Any
from unittest import mock

import cv2
import numpy as np
import pymupdf

from pagemill.operators.assemble import assemble
from pagemill.operators.interface import Device, Network, Outputs, Reading
from pagemill.operators.pdf_pages import PdfPage, parsing
from pagemill.operators.records import Layout, Page, Pixels

SCAN_SIDE_PT = 842  # a picture of a page is taken to be A4
SCAN_SIDE_PX = 1754  # which gives the 150 dpi that its OCR works at


class PyMuPdfModel:
    uses_gpu = False

    @property
    def name(self) -> str:
        return f"pymupdf@{version('pymupdf4llm')}"  # the weights are part of the release

    def network(self, device: Device, threads: int = 1) -> Network:
        return no_network

    def read(self, page: Page) -> Reading:
        yield from ()
        return find_layout(page)


def no_network(images: Sequence[Pixels]) -> list[Outputs]:
    return [{} for _ in images]


def find_layout(page: Page) -> Layout:
    parse_document, ocr = load_analyser()
    if page.text.origin != "none":
        ocr = None  # it finds text regions only where there is text, so a scan needs its OCR and nothing else does
    with parsing("the page"), alone(page) as pdf, mock.patch.object(pymupdf, "message"), redirect_stdout(io.StringIO()):
        (found,) = parse_document(pdf, use_ocr=bool(ocr), ocr_function=ocr).pages
    boxes = np.array([(box.x0, box.y0, box.x1, box.y1) for box in found.boxes], np.float32).reshape(-1, 4)
    labels = [box.boxclass.replace("-", "_").removesuffix("_fallback") for box in found.boxes]
    return assemble(boxes / ([found.width, found.height] * 2), labels, [1.0] * len(labels), page.text)


def alone(page: Page) -> pymupdf.Document:
    """The page in a PDF of its own, since the analyser alters what it is given and reads a whole outline each time."""
    pdf = pymupdf.open()
    if isinstance(page, PdfPage):
        number = page.mupdf_page.number
        pdf.insert_pdf(page.mupdf_page.parent, from_page=number, to_page=number, links=False, widgets=False)
    else:
        pixels = page.render(SCAN_SIDE_PX)
        height, width = np.array(pixels.shape) * SCAN_SIDE_PT / SCAN_SIDE_PX
        sheet = pdf.new_page(width=width, height=height)
        sheet.insert_image(sheet.rect, stream=cv2.imencode(".png", pixels)[1].tobytes())
    return pdf


@cache
def load_analyser() -> tuple[Any, Any]:
    """Its parser, and its OCR function if Tesseract's data is installed."""
    import onnxruntime

    def one_thread(options: Any = onnxruntime.SessionOptions) -> Any:
        settings = options()
        settings.intra_op_num_threads = settings.inter_op_num_threads = 1
        return settings

    # It has no setting for threads, and would start one for each core in every worker.
    with mock.patch.object(onnxruntime, "SessionOptions", one_thread), redirect_stdout(io.StringIO()):
        layout = importlib.import_module("pymupdf4llm.helpers.document_layout")
        importlib.import_module("pymupdf.layout")
        return layout.parse_document, layout.select_ocr_function()
