"""New labelled pages in the manner of a few real ones."""

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from pagemill.operators.records import Pixels
from pagemill.training.layouts.designer import Designer, Method, Recipe, learnable
from pagemill.training.layouts.filling import faces_for, fill
from pagemill.training.layouts.habits import Habits
from pagemill.training.layouts.plans import Plan, plan_of
from pagemill.training.sample import Sample
from pagemill.training.typeset.stock import Stock


def filled(
    plans: Iterable[Plan], real: Sequence[Plan], habits: Habits, stock: Stock, seed: int, faces: Sequence[str] = ()
) -> Iterator[tuple[Pixels, Sample]]:
    """Unless `faces` names kinds of type, the pages are set in the script of the real ones' text."""
    faces = faces or faces_for((word for plan in real for words in plan.words for word in words), stock)
    for number, plan in enumerate(plans):
        image, sample = fill(plan, habits, stock, random.Random(f"like-{seed}-{number}"), faces)
        sample.group = f"like-{seed}-{number}"
        yield image, sample


def pages_like(
    pages: Sequence[tuple[Pixels, Sample]],
    graphics: Collection[str],
    method: Method,
    count: int,
    seed: int,
    stock: Stock,
) -> Iterator[tuple[Pixels, Sample]]:
    """Clean pages with exact lines, whose zones have the labels of the given ones.

    `graphics` are the labels that are not made of lines. There are fewer than `count` pages only where nothing can be
    learned: no page has between 1 and `MOST_REGIONS` zones, or next to no layout passes the rules.
    """
    plans = learnable([plan_of(sample, image.shape) for image, sample in pages])
    if not plans:
        return
    habits = Habits(graphics)
    for image, sample in pages:
        habits.learn(sample, image.shape, image)
    yield from filled(islice(Designer(plans, Recipe(method), seed).layouts(), count), plans, habits, stock, seed)
