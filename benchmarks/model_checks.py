"""The bundled model's links, broadsheets, orientation, int8 loss and cost a page, in one process on one core.

python benchmarks/model_checks.py DATA CORPUS [--model MODEL_DIR]

DATA holds the labelled sets, and CORPUS is the folder that `pagemill.training.corpus` built, for its fonts and
pictures.
Typeset pages come from seeds that training does not use.
"""

import argparse
import json
import random
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from pagemill.operators.bundled.folder import BUNDLED
from pagemill.operators.bundled.model import BundledModel
from pagemill.operators.document import open_document
from pagemill.operators.interface import read_page
from pagemill.operators.links import continuations
from pagemill.operators.records import Layout, Pixels, Region
from pagemill.training.corpus import load_stock
from pagemill.training.evaluation import f1, match_boxes, run_model
from pagemill.training.labels import read_labels
from pagemill.training.sample import Sample, read_grey
from pagemill.training.typeset.genres import typeset
from pagemill.training.typeset.stock import Stock
from pagemill.training.views import make_view

UNSEEN_SEED = 5_000_000
LINK_PAGES = 400
BROADSHEET_EMS = 330

Reader = Callable[[Pixels], Layout]


def matched(layout: Layout, sample: Sample, image: Pixels) -> dict[int, int]:
    true = np.array([zone.box for zone in sample.zones]).reshape(-1, 4) / np.tile(image.shape[::-1], 2)
    return match_boxes(true, np.array([region.box for region in layout.regions]).reshape(-1, 4))


def links(read: Reader, stock: Stock) -> dict[str, float]:
    """End to end from the image: an edge is right only if both of its regions were found too."""
    counts: Counter[tuple[str, str]] = Counter()
    for seed in range(UNSEEN_SEED, UNSEEN_SEED + LINK_PAGES):
        image, sample = typeset(seed, stock)
        if sample.vertical:
            continue
        layout = read(image)
        to_true = matched(layout, sample, image)
        regions = [Region(z.label, 1, z.box, (), (), z.open_start, z.open_end) for z in sample.zones]
        true = {
            "caption_of": {(at, zone.caption_of) for at, zone in enumerate(sample.zones) if zone.caption_of >= 0},
            "continues": {(edge.source, edge.target) for edge in continuations(regions)},
        }
        for kind, pairs in true.items():
            found = [(to_true.get(e.source), to_true.get(e.target)) for e in layout.edges if e.kind == kind]
            counts.update({(kind, "hit"): len(pairs & set(found)), (kind, "all"): len(pairs) + len(found)})
    return {kind: round(2 * counts[kind, "hit"] / counts[kind, "all"], 3) for kind in ("caption_of", "continues")}


def broadsheet(read: Reader, stock: Stock) -> dict[str, int]:
    pages = (typeset(seed, stock, "gazette", BROADSHEET_EMS) for seed in range(UNSEEN_SEED, UNSEEN_SEED + 100))
    image, sample = next(page for page in pages if len(page[1].zones) >= 500)
    layout = read(image)
    return {"true": len(sample.zones), "found": len(layout.regions), "matched": len(matched(layout, sample, image))}


def orientation(read: Reader, folder: Path) -> float:
    paths = sorted(folder.glob("*.jpg"))
    right = [read(np.rot90(read_grey(path), -turns)).orientation == 90 * turns for path in paths for turns in range(4)]
    return round(float(np.mean(right)), 3)


def skew_error(read: Reader, stock: Stock) -> float:
    errors = []
    for seed in range(UNSEEN_SEED, UNSEEN_SEED + 30):
        view = make_view(random.Random(seed), *typeset(seed, stock, "book"), 1, None, aged=True)
        errors.append(abs(read(view.image).skew - np.degrees(np.arctan2(view.matrix[1, 0], view.matrix[0, 0]))))
    return round(float(np.median(errors)), 2)


def milliseconds_a_page(model: BundledModel, folder: Path) -> float:
    network, paths = model.network("cpu"), sorted(folder.glob("*.pdf"))
    started = time.process_time()
    for path in paths:
        with open_document(path, path.name) as document:
            read_page(model, network, document.page(1))
    return round((time.process_time() - started) / len(paths) * 1000, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path, default=BUNDLED)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    model, stock = BundledModel(options.model), load_stock(options.corpus)
    network = model.network("cpu")

    def read(image: Pixels) -> Layout:
        with open_document(cv2.imencode(".png", image)[1].tobytes(), "page.png") as document:
            return read_page(model, network, document.page(1))

    def precisions(name: str) -> dict[str, float]:
        pages = read_labels(options.data / name / "dev" / "labels.json")
        models = {"int8": model, "fp32": BundledModel(options.model, int8=False)}
        return {precision: round(f1(list(run_model(each, pages))), 3) for precision, each in models.items()}

    checks = {
        "links": lambda: links(read, stock),
        "broadsheet": lambda: broadsheet(read, stock),
        "orientation": lambda: orientation(read, options.data / "flattened" / "dev"),
        "skew_degrees": lambda: skew_error(read, stock),
        "digital": lambda: precisions("digital"),
        "flattened": lambda: precisions("flattened"),
        "ms_a_page": lambda: milliseconds_a_page(model, options.data / "digital" / "dev"),
    }
    for name in options.only or checks:
        print(json.dumps({name: checks[name]()}), flush=True)


if __name__ == "__main__":
    main()
