"""From a collection's labelled pages to a model folder. `adapt` is the whole way."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import torch

from pagemill import storage
from pagemill.operators.bundled.folder import BUNDLED, DESCRIPTION
from pagemill.operators.bundled.model import BundledModel
from pagemill.operators.errors import BadInput
from pagemill.sources.listing import check_root
from pagemill.training.adapting.workshop import Workshop
from pagemill.training.evaluation import f1, labels_of, run_model
from pagemill.training.labels import LabelledPage, check_images
from pagemill.training.progress import Track
from pagemill.training.resuming import claim, deliver
from pagemill.training.sample import IGNORE

UNLABELLED_METHODS = ("selfdocseg", "semidocseg")
STEPS_PER_PAGE, FEWEST_STEPS, MOST_STEPS = 14, 300, 8000
MOST_LABELS = 200  # a cell's class is one byte


@dataclass(frozen=True)
class Plan:
    methods: tuple[str, ...] = ()
    unlabelled: str | None = None
    start: Path = BUNDLED
    steps: int | None = None  # of the pixel network; by default they follow the number of pages
    held_out: float = 0.15  # share of the pages
    seed: int = 0


@dataclass(frozen=True)
class Outcome:
    name: str
    trained: int  # pages
    held_out: int
    by_document: bool  # whether the held-out pages are of other documents than those trained on
    table: list[dict[str, Any]]


def split(pages: Sequence[LabelledPage], share: float, seed: int) -> tuple[list[LabelledPage], list[LabelledPage]]:
    """Pages to train on and to judge by. Whole documents are held out where that can be, and no label's last pages."""
    wanted, labels = round(len(pages) * share), [labels_of([page]) for page in pages]
    for by_document in (True, False):
        groups = defaultdict(set)
        for at, page in enumerate(pages):
            groups[page.group if by_document else at].add(at)
        held, left = set[int](), Counter(label for some in labels for label in some)  # pages with each label
        for group in random.Random(seed).sample(list(groups.values()), len(groups)):
            taken = Counter(label for at in group for label in labels[at])
            fits = len(held) < wanted and len(held) + len(group) <= min(2.5 * wanted, len(pages) / 2)
            if fits and all(count < left[label] for label, count in taken.items()):
                held |= group
                left -= taken
        if held:
            break
    return [page for at, page in enumerate(pages) if at not in held], [pages[at] for at in sorted(held)]


def compare(
    pages: Sequence[LabelledPage], models: Sequence[BundledModel], workshop: Workshop, track: Track
) -> list[dict[str, Any]]:
    """F1 before and after, for each label. The old model's labels count as the new ones that they are nearest to."""
    maps = (workshop.conventions.nearest, {label: label for label in workshop.conventions.margins})
    before, after = (
        list(track(run_model(model, [replace(page, label_map=names) for page in pages]), len(pages), "Scoring"))
        for model, names in zip(models, maps, strict=True)
    )
    rows = []
    for label in [*labels_of(pages), None]:
        count = sum(each.label != IGNORE and label in (None, each.label) for page in pages for each in page.regions)
        scores = {"f1_before": round(f1(before, label), 3), "f1_after": round(f1(after, label), 3)}
        like = workshop.conventions.labels[label] if label else None
        rows.append({"label": label or "all", "read_like": like, "regions": count} | scores)
    return rows


def adapt(pages: Sequence[LabelledPage], folder: Path, plan: Plan, track: Track) -> Outcome:
    """Raises `BadInput` for labels that cannot be trained on, before any training."""
    if not 0 < len(labels_of(pages)) <= MOST_LABELS:
        raise BadInput(f"The pages have {len(labels_of(pages))} labels, and a model takes 1 to {MOST_LABELS}.")
    if plan.unlabelled:
        check_root(storage.normalise(plan.unlabelled))
    check_images(pages)
    cores = torch.get_num_threads()
    torch.set_num_threads(1)  # all but the pixel network are so small that threads slow them down
    cv2.setNumThreads(1)
    start = BundledModel(plan.start)
    training, held = split(pages, plan.held_out, plan.seed)
    steps = plan.steps or min(max(STEPS_PER_PAGE * len(training), FEWEST_STEPS), MOST_STEPS)
    drawn = [(page.group, [(each.label, each.outline.tolist()) for each in page.regions]) for page in pages]
    work = claim(folder, [plan, start.name, *drawn], [page.path for page in pages])
    workshop = Workshop(work, start, training, plan.seed, track, cores)

    unlabelled = workshop.draw_unlabelled(plan.unlabelled) if plan.unlabelled else []
    if "ranlaynet" in plan.methods:
        workshop.pack_pages()
    if "docsynth" in plan.methods:
        workshop.typeset_pages("gpt")
    if "vae" in plan.methods:
        workshop.typeset_pages("vae")
    torch.manual_seed(plan.seed)
    network = workshop.pretrained(unlabelled, steps // 2) if "selfdocseg" in plan.methods else workshop.inherited()
    if "semidocseg" in plan.methods:
        steps = -(-steps // 2)
        workshop.pseudo_label(unlabelled, BundledModel(workshop.train(network, steps, "first", "teacher")))
    made = workshop.train(network, steps, "last", folder.resolve().name)

    model = BundledModel(made)
    table = compare(held, [start, model], workshop, track) if held else []
    deliver(made, folder, DESCRIPTION)
    by_document = not {page.group for page in held} & {page.group for page in training}
    return Outcome(model.name, len(training), len(held), by_document, table)
