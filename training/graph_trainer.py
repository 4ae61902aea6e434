"""Train the two graph networks on what a trained pixel network sees, and write the model folder.

python -m pagemill.training.graph_trainer DATA RUN MODEL_DIR [--pages 7000] [--steps 6000]
"""

import argparse
import random
import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pagemill.operators.bundled.folder import Folder
from pagemill.operators.bundled.graph import Graph
from pagemill.operators.bundled.graph_network import GraphNetwork
from pagemill.operators.bundled.grouping import Judge
from pagemill.operators.bundled.looking import Maps, padded
from pagemill.operators.bundled.maps import to_blocks
from pagemill.operators.bundled.model import Int8Network
from pagemill.operators.bundled.pixel_network import PixelNetwork
from pagemill.operators.records import LABELS, Floats, Pixels
from pagemill.training.export import describe, export_graph, export_pixels
from pagemill.training.graph_examples import Example, Seen, line_example, region_example, see
from pagemill.training.optimiser import Optimiser
from pagemill.training.pool import Pool
from pagemill.training.views import choose_scale, make_view

SHARES: dict[str, float] = {"typeset": 70, "pdfs": 20, "zones": 7, "tables": 3}
CALIBRATION_PAGES = 24
NODES_PER_STEP = {"lines": 1000, "regions": 400}
RATE = 3e-3
NOISE = 0.04  # on every feature
# On a new kind of page the pixel network is less sure than on those it learnt from, so some examples hide its opinion.
HIDDEN_SHARE = 0.25


def collate(rng: random.Random, examples: Sequence[Example], nodes: int, opinions: tuple[int, int]) -> list[Tensor]:
    """Pages side by side as one graph. `opinions` count the node and edge features given by an earlier network."""
    rows, count = [], 0
    while count < nodes:
        (features, edges, neighbours), *targets = rng.choice(examples)
        if rng.random() * len(features) > nodes / 6:  # dense pages would take most of the time, and teach no more
            continue
        if rng.random() < HIDDEN_SHARE:
            features = features.copy()
            features[:, : opinions[0]] *= rng.random() ** 2
        if opinions[1] and rng.random() < HIDDEN_SHARE:
            edges = edges.copy()
            edges[..., -opinions[1] :] *= rng.random() ** 2
        rows.append((features, edges, neighbours + count, *targets))
        count += len(features)
    return [torch.from_numpy(np.concatenate(column)) for column in zip(*rows, strict=True)]


def known_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, truth.clamp(0), (truth >= 0).float(), reduction="sum")


def fit(
    name: str, examples: Sequence[Example], steps: int, opinions: tuple[int, int]
) -> tuple[GraphNetwork, dict[str, int]]:
    first = examples[0]
    classes = first.allowed.shape[1]
    shape = {
        "node_features": first.graph.nodes.shape[1],
        "edge_features": first.graph.edges.shape[2],
        "slots": first.graph.edges.shape[1],
        "node_outputs": classes + first.flags.shape[1],
        "edge_outputs": first.links.shape[2],
        "layers": 4 if name == "lines" else 3,
    }
    network, rng, recent = GraphNetwork(**shape), random.Random(name), []
    optimiser = Optimiser(network, [network.node_head, network.edge_head], RATE, steps)
    for step in range(steps):
        nodes, edges, neighbours, allowed, weights, flags, links = collate(
            rng, examples, NODES_PER_STEP[name], opinions
        )
        node_logits, edge_logits = network(nodes + NOISE * torch.randn_like(nodes), edges, neighbours)
        chances = (node_logits[:, :classes].softmax(1) * allowed).sum(1)
        parts = [
            (-(chances + 1e-6).log() * weights).sum(),
            known_loss(node_logits[:, classes:], flags),
            known_loss(edge_logits, links),
        ]
        losses = torch.stack(parts) / NODES_PER_STEP[name]
        optimiser.step(4 * losses.sum(), step)
        recent.append(losses.detach())
        if (step + 1) % 500 == 0:
            print(
                f"{name} {step + 1}: {torch.stack(recent[-500:]).mean(0).numpy().round(4)}", file=sys.stderr, flush=True
            )
    return network.eval(), shape


def as_judge(network: GraphNetwork) -> Judge:
    @torch.no_grad()
    def judge(graph: Graph) -> tuple[Floats, Floats]:
        nodes, edges = network(*map(torch.from_numpy, graph))
        return nodes.numpy(), edges.numpy()

    return judge


def calibration_pages(pool: Pool) -> list[Pixels]:
    rng, pages = random.Random(0), []
    for _ in range(CALIBRATION_PAGES):
        image, sample, aged = pool.draw(rng)
        scale = choose_scale(rng, image, sample)
        pages.append(make_view(rng, image, sample, scale, (1024, 768), aged=aged, papers=pool.papers).image)
    return pages


def look_at_pages(pool: Pool, folder: Path, labels: Sequence[str], count: int, seed: int = 0) -> list[Seen]:
    network = Int8Network(Folder(folder, str((folder / "pixels.onnx").stat().st_mtime_ns), tuple(labels), {}), 1)

    def maps_of(grey: Pixels) -> Maps:
        outputs = network([to_blocks(padded(grey))])[0]
        return Maps(grey, outputs["cores"], outputs["cells"])

    pages = (see(random.Random(f"{seed}-{at}"), pool, maps_of, labels) for at in range(count))
    return [page for page in pages if page]


def train_graphs(pages: Sequence[Seen], folder: Path, name: str, labels: Sequence[str], steps: int) -> None:
    opinions = 2 * (len(labels) + 1)
    examples = [line_example(page, labels) for page in pages]
    lines, line_shape = fit("lines", examples, steps, (opinions, 3))
    export_graph(lines, examples[0].graph, "lines", folder)
    examples = [example for page in pages if (example := region_example(page, as_judge(lines), labels))]
    regions, region_shape = fit("regions", examples, steps // 2, (opinions, 0))
    export_graph(regions, examples[0].graph, "regions", folder)
    describe(folder, name, labels, {"lines": line_shape, "regions": region_shape})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path, help="the pixel trainer's folder")
    parser.add_argument("model", type=Path)
    parser.add_argument("--pages", type=int, default=7000)
    parser.add_argument("--steps", type=int, default=6000)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    network = PixelNetwork(len(LABELS))
    network.load_state_dict(torch.load(options.run / "pixels.pt", "cpu", weights_only=True)["network"])
    export_pixels(network, calibration_pages(Pool(options.data)), options.model)
    pages = look_at_pages(Pool(options.data, shares=SHARES), options.model, LABELS, options.pages)
    train_graphs(pages, options.model, "pagemill", LABELS, options.steps)


if __name__ == "__main__":
    main()
