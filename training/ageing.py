"""What time and scanners do to a page's grey levels. Geometry is `views`' business."""

import random
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from pagemill.operators.records import Pixels
from pagemill.training.images import clouds, resized
from pagemill.training.sample import read_grey

GRAIN_SIDE_PX = 2048

negative = cv2.bitwise_not


@cache
def _grain_sheet(blur_px: float) -> Pixels:
    noise: MatLike = np.random.default_rng(0).standard_normal((GRAIN_SIDE_PX, GRAIN_SIDE_PX), np.float32)
    noise = cv2.GaussianBlur(noise, (0, 0), blur_px)
    return np.clip(noise / noise.std() * 32 + 128, 0, 255).astype(np.uint8)


def grain(rng: random.Random, shape: Sequence[int], blur_px: float) -> Pixels:
    """Noise about 128, with a deviation of 32. It is cut from a stored sheet, as drawing it afresh is slow."""
    y, x = rng.randrange(256), rng.randrange(256)
    sheet = _grain_sheet(blur_px)[y:, x:]
    if shape[0] > sheet.shape[0] or shape[1] > sheet.shape[1]:
        sheet = np.tile(sheet, (shape[0] // sheet.shape[0] + 1, shape[1] // sheet.shape[1] + 1))
    return sheet[: shape[0], : shape[1]]


def add_grain(rng: random.Random, image: MatLike, deviation: float, blur_px: float) -> MatLike:
    return cv2.addWeighted(image, 1, grain(rng, image.shape, blur_px), deviation / 32, -4 * deviation)


def curve(image: MatLike, levels: MatLike) -> MatLike:
    return cv2.LUT(image, np.clip(levels, 0, 255).astype(np.uint8))


def wear_type(rng: random.Random, image: MatLike) -> MatLike:
    """Ink that has spread, or has not taken."""
    height, width = image.shape
    if rng.random() < 0.55:
        share = rng.uniform(0.2, 1)
        image = cv2.addWeighted(image, 1 - share, cv2.erode(image, np.ones((2, 2), np.uint8)), share, 0)
    if rng.random() < 0.5:
        uptake = cv2.convertScaleAbs(grain(rng, image.shape, 0.9), alpha=rng.uniform(0.5, 1.3), beta=105)
        image = negative(cv2.multiply(negative(image), uptake, scale=1 / 255))
    if rng.random() < 0.35:
        uptake = cv2.convertScaleAbs(clouds(rng, width, height, rng.randint(3, 12)), alpha=0.6, beta=130)
        image = negative(cv2.multiply(negative(image), uptake, scale=1 / 255))
    return image


def show_through(rng: random.Random, image: MatLike) -> MatLike:
    verso = np.roll(negative(image)[:, ::-1], (rng.randint(-200, 200), rng.randint(-40, 40)), (0, 1))
    verso = cv2.blur(verso, (rng.randint(2, 4),) * 2)
    return cv2.multiply(image, negative(cv2.convertScaleAbs(verso, alpha=rng.uniform(0.06, 0.3))), scale=1 / 255)


def old_paper(rng: random.Random, image: MatLike, papers: Sequence[Path]) -> MatLike:
    height, width = image.shape
    if papers and rng.random() < 0.6:
        paper = resized(np.maximum(read_grey(rng.choice(papers))[:: rng.choice([1, -1])], 125), width, height)
    else:
        depth = rng.uniform(0.03, 0.35)
        blotches = clouds(rng, width, height, rng.randint(2, 9))
        paper = cv2.convertScaleAbs(blotches, alpha=depth, beta=rng.uniform(190, 255) - 220 * depth).astype(np.uint8)
    if rng.random() < 0.25:
        stains = cv2.subtract(clouds(rng, width, height, rng.randint(4, 24)), np.full_like(paper, 205))
        paper = cv2.subtract(paper, np.minimum(stains * 3, rng.randint(15, 70))).astype(np.uint8)
    return cv2.multiply(
        cv2.convertScaleAbs(image, alpha=(keep := rng.uniform(0.62, 1)), beta=255 * (1 - keep)), paper, scale=1 / 255
    )


def dirt(rng: random.Random, image: MatLike) -> MatLike:
    """Specks, blots, scratches and folds."""
    height, width = image.shape
    if rng.random() < 0.5:
        specks = cv2.threshold(grain(rng, image.shape, rng.choice([0.5, 0.9])), rng.randint(195, 245), 255, 0)[1]
        image = cv2.subtract(image, cv2.convertScaleAbs(specks, alpha=rng.uniform(0.3, 0.8)))
    for _ in range(rng.choice([0, 2, 12])):
        axes = (rng.randint(1, 5), rng.randint(1, 3))
        cv2.ellipse(image, (rng.randrange(width), rng.randrange(height)), axes, rng.randrange(180), 0, 360, 40, -1)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        x, y, lean = rng.randrange(width), rng.randrange(height), rng.randint(-20, 20)
        ends = ((x, 0), (x + lean, height)) if rng.random() < 0.5 else ((0, y), (width, y + lean))
        cv2.line(image, ends[0], ends[1], rng.randint(60, 240), rng.randint(1, 2), cv2.LINE_AA)
    return image


def scan(rng: random.Random, image: MatLike) -> Pixels:
    """What any scanner or camera may do: soften, add noise, change contrast, compress."""
    height, width = image.shape
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (3, 3), rng.uniform(0.4, 0.9))
    elif rng.random() < 0.15:
        scale = rng.uniform(0.6, 0.85)
        image = cv2.resize(cv2.resize(image, None, fx=scale, fy=scale), (width, height))
    if rng.random() < 0.4:
        image = add_grain(rng, image, rng.uniform(1, 9), 0.5)
    if rng.random() < 0.7:
        image = curve(
            image, np.linspace(0, 1, 256) ** rng.uniform(0.65, 1.9) * rng.choice([255, rng.uniform(215, 290)])
        )
    if rng.random() < 0.15:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, rng.randint(25, 70)])[1]
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    return np.asarray(image, np.uint8)


def binarise(rng: random.Random, image: MatLike) -> MatLike:
    """Black and white at a finer resolution than this, so edges stay a little grey."""
    middle = float(np.median(image[::8, ::8])) * rng.uniform(0.6, 0.78)
    image = add_grain(rng, image, rng.uniform(3, 16), 0.5)
    return curve(image, (np.arange(256) - middle) * rng.uniform(2.2, 4) + 128)


def crisp(rng: random.Random, clean: Pixels) -> Pixels:
    """A good black-and-white scan, reduced: heavy, sharp type on pure white."""
    share = rng.choice([0, rng.uniform(0.1, 0.7)])
    image = cv2.addWeighted(clean, 1 - share, cv2.erode(clean, np.ones((2, 2), np.uint8)), share, 0)
    white, black = rng.uniform(205, 250), rng.uniform(20, 120)
    image = curve(
        add_grain(rng, image, rng.uniform(0, (255 - white) / 3), 0.5), (np.arange(256) - black) * 255 / (white - black)
    )
    return np.asarray(dirt(rng, image) if rng.random() < 0.25 else image, np.uint8)


def age(rng: random.Random, clean: Pixels, papers: Sequence[Path]) -> Pixels:
    """A clean page as an old one: on paper in a photograph, or in black and white on microfilm."""
    if rng.random() < 0.3:
        return crisp(rng, clean)
    image = wear_type(rng, clean.copy())
    if rng.random() < 0.35:
        image = show_through(rng, image)
    if rng.random() < 0.7:
        image = old_paper(rng, image, papers)
    if rng.random() < 0.25:
        image = binarise(rng, image)
    return np.asarray(dirt(rng, image) if rng.random() < 0.6 else image, np.uint8)
