"""Bring pixels to a size, quickly, with every source pixel counted so that thin strokes survive."""

import math

import cv2
import numpy as np

from pagemill.operators.records import Pixels

SHORTFALL = 0.8  # pixels that are this much too few are enlarged, where the next finer ones would cost much more
OVERVIEW_PX = 1024  # a grey picture up to this size is for finding a page's layout; others are there to be read


def least_size(size_px: tuple[int, int], colour: bool) -> tuple[int, int]:
    """The fewest pixels from which a picture of this size is made. A 300 dpi page at a quarter makes an overview."""
    share = SHORTFALL if max(size_px) <= OVERVIEW_PX and not colour else 1
    return math.ceil(size_px[0] * share), math.ceil(size_px[1] * share)


def fit(width: float, height: float, long_side_px: int) -> tuple[int, int]:
    """The width and height in pixels of a page of this shape."""
    scale = long_side_px / max(width, height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def resize(pixels: Pixels, width_px: int, height_px: int, least_px: tuple[int, int] | None = None) -> Pixels:
    """A new array of this size. Exact halving is OpenCV's fast case, so it does the work, down to `least_px`."""
    height, width = pixels.shape[:2]
    least_width, least_height = least_px or (width_px, height_px)
    while width >= 2 * least_width and height >= 2 * least_height:
        width, height = width // 2, height // 2
        even = pixels[: 2 * height, : 2 * width]
        pixels = np.asarray(cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    if width_px < width < 2 * width_px and height_px < height < 2 * height_px:  # a third of the time of any other mean
        pixels = np.asarray(cv2.resize(pixels, (2 * width_px, 2 * height_px), interpolation=cv2.INTER_LINEAR), np.uint8)
    method = cv2.INTER_AREA if width >= width_px and height >= height_px else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(pixels, (width_px, height_px), interpolation=method), np.uint8)
