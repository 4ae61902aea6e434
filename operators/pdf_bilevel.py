"""Black-and-white images in PDFs: CCITT, JBIG2 and plain bits. MuPDF decodes them quickly, but scales them slowly."""

from typing import Any

import numpy as np
from pymupdf import mupdf

from pagemill.operators import pdf_jbig2
from pagemill.operators.records import Pixels

CODINGS = (mupdf.FZ_IMAGE_FAX, mupdf.FZ_IMAGE_JBIG2, mupdf.FZ_IMAGE_FLATE, mupdf.FZ_IMAGE_LZW, mupdf.FZ_IMAGE_RAW)
MOST_PIXELS = 100_000_000  # a larger image is left to MuPDF, which never holds a byte for each pixel


def stored_bytes(image: Any) -> bytes:
    return bytes(mupdf.ll_fz_buffer_storage_memoryview(mupdf.ll_fz_compressed_image_buffer(image).buffer, False))


def is_jbig2(image: Any) -> bool:
    return bool(mupdf.ll_fz_compressed_image_type(image) == mupdf.FZ_IMAGE_JBIG2)


def is_bilevel(image: Any) -> bool:
    if image.bpc != 1 or image.n != 1 or image.w * image.h > MOST_PIXELS or image.use_colorkey:
        return False
    if {mupdf.floats_getitem(image.decode, at) for at in (0, 1)} != {0, 1}:
        return False
    grey = image.imagemask or (image.colorspace and mupdf.ll_fz_colorspace_is_gray(image.colorspace))
    return bool(grey) and mupdf.ll_fz_compressed_image_type(image) in CODINGS


def decode_bilevel(image: Any) -> Pixels | None:
    """Its shades or, for a mask, how much it paints. None if it is damaged."""
    inverted = bool(image.use_decode) != bool(image.imagemask)
    if is_jbig2(image) and (pixels := pdf_jbig2.decode_generic(stored_bytes(image), image.w, image.h)) is not None:
        return np.invert(pixels, out=pixels) if inverted else pixels
    bits = np.empty((image.h, -(-image.w // 8)), np.uint8)
    try:
        stream = mupdf.FzStream(mupdf.ll_fz_open_compressed_buffer(mupdf.ll_fz_compressed_image_buffer(image)))
        if mupdf.fz_read(stream, mupdf.python_mutable_buffer_data(bits), bits.size) < bits.size:
            return None
    except mupdf.FzErrorBase:
        return None
    if inverted:
        np.invert(bits, out=bits)
    pixels = np.unpackbits(bits, axis=1, count=image.w)
    return np.negative(pixels, out=pixels)  # 1 becomes 255
