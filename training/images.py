"""Small operations on grey images."""

import random

import cv2
import numpy as np

from pagemill.operators.records import Box, Pixels


def resized(image: Pixels, width: float, height: float) -> Pixels:
    size = (max(round(width), 1), max(round(height), 1))
    method = cv2.INTER_AREA if width < image.shape[1] * 0.7 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method), np.uint8)


def fitted(image: Pixels, width: float, height: float) -> Pixels:
    scale = min(width / image.shape[1], height / image.shape[0])
    return resized(image, image.shape[1] * scale, image.shape[0] * scale)


def trimmed(image: Pixels) -> Pixels:
    """Without its white margins."""
    x, y, width, height = cv2.boundingRect((image < 250).view(np.uint8))
    return image[y : y + height, x : x + width] if width else image


def clouds(rng: random.Random, width: int, height: int, cells: int) -> Pixels:
    """Smooth noise, with about so many blotches along a side."""
    coarse = np.frombuffer(rng.randbytes(cells * cells), np.uint8).reshape(cells, cells)
    return np.asarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), np.uint8)


def whitened(image: Pixels) -> Pixels:
    """A cutting with its paper turned white, to be printed on other paper."""
    return np.asarray(cv2.convertScaleAbs(image, alpha=262 / max(float(np.percentile(image, 80)), 100)), np.uint8)


def cut(image: Pixels, box: Box) -> Pixels:
    return image[max(round(box[1]), 0) : round(box[3]), max(round(box[0]), 0) : round(box[2])]
