"""The real pages that `synthesise --like` learns from: labelled ones, or those of a lake."""

import random
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np

from pagemill import storage
from pagemill.errors import PagemillError, WrongCall
from pagemill.export.page_reader import LINES, PageReader, StoredPage
from pagemill.export.selection import choosing
from pagemill.lake import Lake
from pagemill.operators.bundled.model import BundledModel
from pagemill.operators.errors import BadInput
from pagemill.operators.records import Pixels
from pagemill.sources.stored import open_stored
from pagemill.training.adapting.conventions import find_conventions
from pagemill.training.adapting.tracing import trace
from pagemill.training.evaluation import labels_of
from pagemill.training.labels import check_images, read_labels
from pagemill.training.layouts.habits import LONG_SIDE_PX, Habits, graphic_labels
from pagemill.training.layouts.plans import Plan, plan_of
from pagemill.training.progress import Track
from pagemill.training.sample import Line, Sample, Zone

MOST_LABELLED_PAGES = 200  # each is looked at, and held in memory
MOST_LAKE_PAGES = 500
MOST_FETCHED_PAGES = 30  # from a lake's sources, for their pictures
DRAWN = """
SELECT uri, file, position FROM chosen WHERE status = 'done' AND region_count > 0 AND orientation = 0
ORDER BY hash(uri, page, $seed) LIMIT $most
"""


@dataclass
class Examples:
    habits: Habits
    plans: list[Plan] = field(default_factory=list)
    unreached: int = 0  # pages whose pictures were wanted, and whose source could not be read

    def add(self, sample: Sample, shape: tuple[int, ...], image: Pixels | None) -> None:
        self.plans.append(plan_of(sample, shape))
        self.habits.learn(sample, shape, image)


def read_examples(place: str, where: str | None, seed: int, track: Track) -> Examples:
    if "://" in place or Path(place, "documents", "_delta_log").is_dir():
        return _from_lake(Lake(place), where, seed, track)
    if not Path(place).exists():
        raise WrongCall(
            f"{storage.normalise(place)} is not there. Give a COCO file, a folder of PAGE or ALTO, or a lake."
        )
    if where is not None:
        raise WrongCall(f"--where chooses among the pages of a lake, and {place} is not one.")
    return _from_labels(Path(place), seed, track)


def _from_labels(path: Path, seed: int, track: Track) -> Examples:
    pages = [page for page in read_labels(path) if labels_of([page])]
    if not pages:
        return Examples(Habits(()))
    pages = random.Random(seed).sample(pages, min(len(pages), MOST_LABELLED_PAGES))
    check_images(pages)
    model, traced = BundledModel(), []
    network = model.network("cpu")
    for labelled in track(pages, len(pages), "Finding lines"):
        with labelled.open() as page:
            traced.append(trace(page, labelled.regions, model.folder, network))
    examples = Examples(Habits(find_conventions([found for _, found in traced], model.folder).graphics))
    for image, found in traced:
        examples.add(found.sample, image.shape, image)
    return examples


def _from_lake(lake: Lake, where: str | None, seed: int, track: Track) -> Examples:
    with choosing(lake, where, "uri, page, status, region_count, orientation, file, position") as connection:
        places = connection.execute(DRAWN, {"seed": seed, "most": MOST_LAKE_PAGES}).fetchall()
        reader, pages = PageReader(lake.pages, LINES), []
        for uri, file, position in track(sorted(places, key=lambda place: place[1:]), len(places), "Reading pages"):
            page = reader.read(file, position)
            pages.append((uri, page.page, *_as_sample(page)))
        pages.sort(key=lambda page: page[:2])
        random.Random(seed).shuffle(pages)
        graphics = graphic_labels([sample for *_, sample in pages])
        pictured = (at for at, (*_, sample) in enumerate(pages) if graphics & {zone.label for zone in sample.zones})
        examples, wanted = Examples(Habits(graphics)), set(islice(pictured, MOST_FETCHED_PAGES))
        for at, (uri, number, shape, sample) in enumerate(track(pages, len(pages), "Cutting out pictures")):
            image = _fetched(connection, uri, number) if at in wanted else None
            examples.unreached += at in wanted and image is None
            examples.add(sample, shape, image)
    return examples


def _as_sample(page: StoredPage) -> tuple[tuple[int, int], Sample]:
    """The height and width of the page when drawn at LONG_SIDE_PX, and its layout in those pixels."""
    width, height = (
        max(round(side * LONG_SIDE_PX / max(page.width, page.height)), 1) for side in (page.width, page.height)
    )
    scale, sample = np.array([width, height] * 2), Sample(scanned=page.text_origin != "native")
    lines, texts = (page.boxes("line_boxes") * scale).tolist(), page.values("line_texts")
    boxes = (page.boxes("region_boxes") * scale).tolist()
    for at, (label, box, run) in enumerate(zip(page.labels, boxes, page.lines_of_regions, strict=False)):
        sample.zones.append(Zone(label, tuple(box)))
        sample.lines += [Line.from_box(line, at, text) for line, text in zip(lines[run], texts[run], strict=True)]
    return (height, width), sample


def _fetched(connection: duckdb.DuckDBPyConnection, uri: str, number: int) -> Pixels | None:
    try:
        with open_stored(connection, uri) as document:
            return document.page(number).render(LONG_SIDE_PX)
    except (PagemillError, BadInput):
        return None
