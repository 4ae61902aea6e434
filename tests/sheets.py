"""Small PDFs and pictures, made on the spot, for the operators' tests."""

import io

import numpy as np
import pymupdf
from PIL import Image

from pagemill.operators.document import open_document

PROSE = "The harbour ledger lists every ship that called in the spring, with its master, cargo and dues. "


def sheet(width=400, height=600):
    """A new PDF and its one page."""
    pdf = pymupdf.open()
    return pdf, pdf.new_page(width=width, height=height)


def first_page(data, name="sample"):
    return open_document(data if isinstance(data, bytes) else data.tobytes(), name).page(1)


def encoded(image, format, **options):
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file, format, **options)
    return file.getvalue()


def corner(width=80, height=120):
    """White paper with a black block over the left half of its top quarter."""
    pixels = np.full((height, width), 255, np.uint8)
    pixels[: height // 4, : width // 2] = 0
    return pixels


def ink_box(pixels):
    rows, columns = np.nonzero(pixels < 128)
    height, width = pixels.shape
    return np.array(
        [columns.min() / width, rows.min() / height, (columns.max() + 1) / width, (rows.max() + 1) / height]
    )
