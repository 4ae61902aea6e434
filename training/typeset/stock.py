"""What pages are made from: fonts, and pictures cut from real pages."""

import random
from dataclasses import dataclass, field
from pathlib import Path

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
