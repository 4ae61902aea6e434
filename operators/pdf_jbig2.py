"""JBIG2 streams in PDFs: whether one is whole, and a quicker decoder for pages that are coded pixel by pixel.

PDFium decodes those in about half of MuPDF's time. Pages that are made of symbols are quick in MuPDF, and may need
a dictionary from elsewhere in the file, so they stay with it.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pagemill.operators.records import Pixels

PAGE_INFORMATION = 48
GENERIC_REGIONS = (38, 39)
LAST_SEGMENTS = (49, 51)  # end of page and end of file
UNKNOWN_LENGTH = 0xFFFFFFFF
WRAPPER = b"""%%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Count 1/Kids[3 0 R]>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 1 1]/Contents 4 0 R/Resources<</XObject<</I 5 0 R>>>>>> endobj
4 0 obj <</Length 5>> stream
/I Do
endstream endobj
5 0 obj <</Subtype/Image/Width %d/Height %d/BitsPerComponent 1/ColorSpace/DeviceGray/Filter/JBIG2Decode/Length %d>>
stream
%b
endstream endobj
trailer <</Root 1 0 R>>
"""


class Segment(NamedTuple):
    kind: int
    start: int  # of its data
    length: int


def segments(data: bytes) -> Iterator[Segment]:
    """Up to the end of the page, or to one of unknown length. Raises `struct.error` where a header breaks off."""
    at, end = 0, len(data.rstrip(b"\0\r\n "))
    while at < end:
        number, flags, references = struct.unpack_from(">IBI", data, at)
        if flags & 63 in LAST_SEGMENTS:
            return
        if references >> 29 == 7:  # the long form of the count of segments that this one refers to
            count = references & 0x1FFFFFFF
            at += 9 + (count + 8) // 8
        else:
            count = references >> 29
            at += 6
        at += count * (1 if number <= 256 else 2 if number <= 65536 else 4) + (4 if flags & 64 else 1)
        (length,) = struct.unpack_from(">I", data, at)
        yield Segment(flags & 63, at + 4, length)
        at += 4 + length


def ends_early(data: bytes) -> bool:
    """Whether a segment is shorter than its header says. The decoder would wait for the rest and give a blank page."""
    try:
        return any(length != UNKNOWN_LENGTH and start + length > len(data) for _, start, length in segments(data))
    except struct.error:
        return True


def decode_generic(data: bytes, width_px: int, height_px: int) -> Pixels | None:
    """The shades of a whole stream that holds one page of this size in generic regions. None for any other."""
    parts = list(segments(data))
    if (
        len(parts) < 2
        or parts[0].kind != PAGE_INFORMATION
        or any(part.kind not in GENERIC_REGIONS for part in parts[1:])
    ):
        return None
    if not data.startswith(struct.pack(">II", width_px, height_px), parts[0].start):
        return None
    import pypdfium2

    with pypdfium2.PdfDocument(WRAPPER % (width_px, height_px, len(data), data)) as wrapper:
        try:
            (image,) = wrapper[0].get_objects()
            return np.asarray(image.get_bitmap().to_numpy(), np.uint8)  # which keeps the bitmap alive
        except pypdfium2.PdfiumError:
            return None
