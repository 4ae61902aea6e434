"""Fit the form reader's networks, and write them into a model's folder."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from pagemill.operators.forms.network import Ensemble, FormNetwork
from pagemill.operators.forms.reader import BUNDLED, DESCRIPTION, FORMAT
from pagemill.training.export import save_weights, to_onnx
from pagemill.training.forms.examples import stored_as
from pagemill.training.graph_fitting import RATE, Example, fit
from pagemill.training.progress import Track
from pagemill.training.resuming import train_once

NODES_PER_STEP = {"words": 400, "entities": 150}


def fitted(
    name: str,
    examples: Sequence[Example],
    steps: int,
    seed: int,
    track: Track,
    kept: Path,
    *,
    meaning: int = 0,
    from_bundled: bool = True,
    dropout: float = 0.0,
) -> FormNetwork:
    """Train the network of `words` or of `entities`, unless its weights lie at `kept`.

    `meaning` is the width of the text encoder's vectors.
    """
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # a sure choice leaves the other edges gradients that slow a CPU tenfold
    nodes, edges, _ = examples[0].graph
    network = FormNetwork(nodes.shape[1], edges.shape[2], meaning, dropout)
    if from_bundled:
        weights = load_file(BUNDLED / f"{name}.safetensors")
        if network.embed_meaning is not None:
            weights["embed_meaning.weight"] = network.embed_meaning.weight.detach() / 10
        network.load_state_dict(weights)
    losses = fit(
        network, lambda rng: stored_as(rng.choice(examples), np.float32), steps, NODES_PER_STEP[name], RATE, seed
    )
    train_once(network, kept, lambda: track(losses, steps, f"Learning {name}"))
    torch.set_flush_denormal(False)
    return network.eval()


def export(name: str, members: Sequence[FormNetwork], example: Example, folder: Path) -> None:
    graph = stored_as(example, np.float32).graph
    inputs = {field: torch.from_numpy(array) for field, array in graph._asdict().items()}
    to_onnx(Ensemble(members), inputs, ["role_logits", "link_logits"], [0], folder / f"{name}.onnx")


def keep_weights(name: str, network: FormNetwork, folder: Path) -> None:
    """For further training to start from, where half precision is enough."""
    save_weights(network, folder / f"{name}.safetensors", half=True)


def describe(folder: Path, link_from: float, text_encoder: str | None) -> None:
    description = {"format": FORMAT, "link_from": link_from, "text_encoder": text_encoder}
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")
