"""Train the bundled form model, on typeset pages alone. Seeded.

    python -m pagemill.training.forms.build operators/forms/weights --fonts DATA/packages

`DATA/packages` holds the fonts that `pagemill.training.corpus --step packages` unpacks.
"""

import random
import tempfile
from collections.abc import Iterable
from pathlib import Path

import click
import cv2
import torch
from rich.progress import track

from pagemill.operators.forms.decoding import LINK_FROM
from pagemill.operators.forms.ink import survey
from pagemill.training.forms import networks
from pagemill.training.forms.examples import entity_example, word_example
from pagemill.training.forms.pages import shattered, typeset_form
from pagemill.training.graph_fitting import Example
from pagemill.training.progress import Track
from pagemill.training.typeset.fonts import SYSTEM_FONTS, find_families
from pagemill.training.typeset.stock import Stock

PAGES = 3500
STEPS = 1800
LONGER = {"entities": 1, "words": 2}  # grouping is the slower to learn


def typeset_examples(seeds: Iterable[int], stock: Stock) -> dict[str, list[Example]]:
    examples: dict[str, list[Example]] = {"words": [], "entities": []}
    for seed in seeds:
        form, rng = typeset_form(seed, stock), random.Random(seed)
        if len(form.words):
            ink = survey(form.picture(), form.words.boxes)
            examples["words"].append(word_example(form, ink, rng if seed % 2 else None))
            examples["entities"].append(entity_example(shattered(rng, form), ink, None if seed % 2 else rng))
    return examples


def build(examples: dict[str, list[Example]], to: Path, steps: int, seed: int, progress: Track) -> None:
    to.mkdir(parents=True, exist_ok=True)
    for name, pages in examples.items():
        with tempfile.TemporaryDirectory() as scratch:
            kept = Path(scratch, name)
            network = networks.fitted(name, pages, steps * LONGER[name], seed, progress, kept, from_bundled=False)
        networks.export(name, [network], pages[0], to)
        networks.keep_weights(name, network, to)
    networks.describe(to, LINK_FROM, None)


@click.command(help=__doc__)
@click.argument("to", type=click.Path(path_type=Path))
@click.option("--fonts", type=click.Path(path_type=Path, exists=True), help="Default: the installed ones.")
@click.option("--pages", default=PAGES, type=click.IntRange(min=10))
@click.option("--steps", default=STEPS, type=click.IntRange(min=1), help="For the entity network.")
@click.option("--seed", default=0)
def main(to: Path, fonts: Path | None, pages: int, steps: int, seed: int) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    stock = Stock(find_families([fonts] if fonts else SYSTEM_FONTS))
    examples = typeset_examples(track(range(seed * pages, (seed + 1) * pages), "Typesetting"), stock)
    build(examples, to, steps, seed, lambda items, total, description: track(items, description, total))


if __name__ == "__main__":
    main()
