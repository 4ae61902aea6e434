import runpy
import struct
from pathlib import Path

import numpy as np
import pytest

from pagemill.operators.pdf_jbig2 import decode_generic, ends_early

INK = np.random.default_rng(0).random((45, 67)) < 0.2
STREAM = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "speed_jbig2.py")["encode"](INK)


def test_arithmetic_coding_is_decoded_exactly():
    assert (decode_generic(STREAM, 67, 45) == np.where(INK, 0, 255)).all()


def test_page_of_another_size_than_its_image_is_left_to_mupdf():
    assert decode_generic(STREAM, 60, 45) is None


@pytest.mark.parametrize("kind", [0, 6])
def test_page_with_symbols_is_left_to_mupdf(kind):
    assert decode_generic(STREAM + struct.pack(">IBBBI", 2, kind, 0, 1, 0), 67, 45) is None


def test_region_that_cannot_be_decoded_is_left_to_mupdf():
    data = bytearray(STREAM)
    data[41:45] = b"\xff" * 4  # the region's width
    assert not ends_early(data)
    assert decode_generic(bytes(data), 67, 45) is None
