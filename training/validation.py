"""Score a model on the documents that were kept out of training: python -m pagemill.training.validation DATA [MODEL]"""

import sys
from pathlib import Path

import numpy as np

from pagemill.operators.models import load_model
from pagemill.training.evaluation import f1, run_model
from pagemill.training.labels import LabelledPage, Marked
from pagemill.training.sample import load_sample
from pagemill.training.targets import corners

# The labels that each source gives exactly; none means all.
SCORED = {"pdfs": (), "tables": ("table",), "zones": ("picture", "stamp"), "typeset": ()}
MOST_PAGES = 150


def as_labelled(path: Path, scored: tuple[str, ...]) -> LabelledPage:
    image, sample = load_sample(path)
    zones = [zone for zone in sample.zones if not scored or zone.label in scored]
    regions = [
        Marked(zone.label, (np.array(corners(zone.box)) / image.shape[::-1]).astype(np.float32)) for zone in zones
    ]
    return LabelledPage(path.with_suffix(".jpg"), regions, sample.group)


def main(data: Path, spec: str | None) -> None:
    model = load_model(spec)
    for source, scored in SCORED.items():
        paths = sorted((data / "validation" / source).glob("*.json"))[-MOST_PAGES:]
        pages = [as_labelled(path, scored) for path in paths]
        print(f"{source}: F1 {f1(list(run_model(model, pages))):.3f} on {len(pages)} pages", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else None)
