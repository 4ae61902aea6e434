"""What pages are made from: fonts, and pictures cut from real pages."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from pagemill.operators.records import Pixels
from pagemill.training.sample import read_grey
from pagemill.training.typeset.fonts import Family, find_families


@dataclass(frozen=True)
class Stock:
    families: dict[str, list[Family]] = field(default_factory=find_families)
    cuttings: dict[str, list[Path]] = field(default_factory=dict)  # photo, woodcut, figure, table, stamp, initial

    def cutting(self, rng: random.Random, kind: str) -> Pixels | None:
        return read_grey(rng.choice(self.cuttings[kind])) if self.cuttings.get(kind) else None


def find_cuttings(folder: Path) -> dict[str, list[Path]]:
    """Pictures by kind, from sub-folders named for the kinds."""
    return {kind.name: sorted(kind.glob("*.jpg")) for kind in sorted(folder.glob("*/"))}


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
