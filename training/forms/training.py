"""Adapt the bundled form model to a user's own labelled forms.

A share of the pages is held out from the first network. They choose the threshold for links and give the scores that
are reported. The ensemble's other networks then learn from all the pages.
"""

import random
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pagemill.operators.errors import BadInput
from pagemill.operators.forms.decoding import LINK_FROM, decode
from pagemill.operators.forms.encoder import TextEncoder
from pagemill.operators.forms.ink import survey
from pagemill.operators.forms.network import Ensemble, FormNetwork
from pagemill.operators.forms.reader import BUNDLED, DESCRIPTION, FormReader
from pagemill.training.forms import networks
from pagemill.training.forms.encoder import export_encoder
from pagemill.training.forms.examples import entity_example, stored_as, word_example
from pagemill.training.forms.labels import Form, read_forms
from pagemill.training.forms.scoring import Scores
from pagemill.training.graph_fitting import Example, as_judge
from pagemill.training.progress import Track
from pagemill.training.resuming import claim, deliver

HELD_OUT = 0.15
MEMBERS = 4
DROPOUT = 0.12
VARIANTS, EXAMPLES = 8, 1200  # of each page, but in all about this many
PASSES, STEP_RANGE = 18, (250, 4000)  # over the pages, within these numbers of steps for each network
THRESHOLDS = (LINK_FROM, 0.25, 0.45, 0.55)

Row = dict[str, Any]


def train_forms(
    labels: Path, to: Path, *, text_encoder: str | None, seed: int, steps: int | None, track: Track, held_out: float
) -> list[Row]:
    """Write a form model into `to`. Gives the scores before and after, on held-out pages if there are enough."""
    forms = [form for form in read_forms(labels) if len(form.words)]
    if not any(form.links for form in forms):
        raise BadInput(f"{labels} has no words with `linking` between them, so there are no fields to learn.")
    call = [FormReader().version, text_encoder, seed, steps, held_out]
    work = claim(to, call, [file for form in forms for file in form.files])
    rows = adapt(forms, work, text_encoder, seed, steps, track, held_out)
    deliver(work, to, DESCRIPTION)
    return rows


def adapt(
    forms: Sequence[Form],
    folder: Path,
    text_encoder: str | None,
    seed: int,
    steps: int | None,
    track: Track,
    held_out: float = HELD_OUT,
    grouping: bool = True,
) -> list[Row]:
    """Networks that a stopped call finished in `folder` are not trained again.

    Without `grouping`, words are grouped as the bundled model does it.
    """
    rng, bundled, before = random.Random(seed), FormReader(), Scores()
    if text_encoder:
        export_encoder(text_encoder, folder)
    encoder = TextEncoder(folder) if text_encoder else None
    held = set(rng.sample(range(len(forms)), int(len(forms) * held_out)))
    scored = sorted(held) or list(range(len(forms)))
    entities, words = list[list[Example]](), list[Example]()
    for at, form in track(enumerate(forms), len(forms), "Reading the forms"):
        ink = survey(form.picture(), form.words.boxes)
        shakes = [None, *[rng] * (min(VARIANTS, EXAMPLES // len(forms)) - 1)]
        entities.append([entity_example(form, ink, shake, encoder) for shake in shakes])
        words += [word_example(form, ink, shake) for shake in shakes[::2] if grouping]
        if at in held or not held:
            before.add(form, bundled.judge(form.entities, ink))
    nodes = sum(len(form.roles) for form in forms)
    steps = steps or int(np.clip(PASSES * nodes / networks.NODES_PER_STEP["entities"], *STEP_RANGE))
    meaning = encoder(["a"]).shape[1] if encoder else 0

    members, kept, fitted = [], folder / "fitted", partial(networks.fitted, dropout=DROPOUT)
    for member in range(MEMBERS):
        examples = [each for at, page in enumerate(entities) if member or at not in held for each in page]
        each_seed = seed * MEMBERS + member
        members.append(fitted("entities", examples, steps, each_seed, track, kept / str(member), meaning=meaning))
    tried = try_thresholds(members[0], [(forms[at], entities[at][0]) for at in scored])
    link_from = max(tried, key=lambda least: tried[least].links.f1) if held else LINK_FROM
    networks.export("entities", members, entities[0][0], folder)
    if grouping:
        networks.export("words", [fitted("words", words, steps, seed, track, kept / "words")], words[0], folder)
    else:
        shutil.copyfile(BUNDLED / "words.onnx", folder / "words.onnx")
    networks.describe(folder, link_from, text_encoder)
    pages = f"{len(scored)} {'held out' if held else 'trained on'}"
    return [
        {"model": "bundled", "pages": pages, **before.row()},
        {"model": "trained", "pages": pages, **tried[link_from].row()},
    ]


def try_thresholds(network: FormNetwork, pages: Sequence[tuple[Form, Example]]) -> dict[float, Scores]:
    judge, tried = as_judge(Ensemble([network]).eval()), {least: Scores() for least in THRESHOLDS}
    for form, example in pages:
        graph = stored_as(example, np.float32).graph
        logits = judge(graph)
        for least, scores in tried.items():
            scores.add(form, decode(graph, *logits, least))
    return tried
