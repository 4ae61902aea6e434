"""From primitives to blocks, by the line network; and the graph of blocks that the region network reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pagemill.operators.assemble import in_rows
from pagemill.operators.bundled.graph import CUES, TOUCHING, Graph, body_height, nearest, places, relations, squash
from pagemill.operators.bundled.primitives import Primitives
from pagemill.operators.reading_order import reading_order
from pagemill.operators.records import Floats

Judge = Callable[[Graph], tuple[Floats, Floats]]  # a graph network: logits of nodes and of edges
ORDER_STEPS = (1, -1, 2, -2, 3, 4)  # a block's further neighbours, by the order that geometry gives


@dataclass(frozen=True)
class Blocks:
    """Regions in the making, in the order that geometry gives them."""

    members: list[list[int]]  # primitives, in reading order
    boxes: Floats
    shares: Floats  # (blocks, 1 + labels): the chance of being nothing at all, then of each label
    right_to_left: bool


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True), np.float32)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.tanh(logits / 2) / 2 + 0.5, np.float32)


def components(count: int, pairs: Sequence[Sequence[int]]) -> list[list[int]]:
    parents = list(range(count))

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for one, other in pairs:
        parents[root(one)] = root(other)
    groups: dict[int, list[int]] = {}
    for node in range(count):
        groups.setdefault(root(node), []).append(node)
    return list(groups.values())


def joined_pairs(graph: Graph, logits: Floats, joinable: np.ndarray) -> list[list[int]]:
    """Touching lines of one region. Where each is the other's neighbour, both of their opinions count."""
    touching, votes = graph.neighbours[:, :TOUCHING], logits[:, :TOUCHING, 0]
    rows, opposite = np.arange(len(touching))[:, None], np.arange(TOUCHING) ^ 1
    mutual = touching[touching, opposite] == rows
    votes = np.where(mutual, votes + votes[touching, opposite], votes - 1)
    sources, slots = np.nonzero((votes > 0) & joinable[:, None] & joinable[touching])
    pairs: list[list[int]] = np.stack([sources, touching[sources, slots]], 1).tolist()
    return pairs


def ragged_at_left(boxes: Floats, groups: list[list[int]], extents: Floats) -> bool:
    """Whether paragraphs' last lines stop short at the left, which tells right-to-left text without reading it."""
    leans = []
    for group, extent in zip(groups, extents.tolist(), strict=True):
        if len(group) > 2:
            x0, y0, x1, y1 = boxes[group][boxes[group, 1].argmax()].tolist()
            leans.append(max(min((x0 - extent[0] - extent[2] + x1) / (y1 - y0 + 1) / 4, 1), -1))
    return sum(leans) > 1.5 + 0.2 * len(leans)


def group(
    found: Primitives, graph: Graph | None, judge: Judge, labels: Sequence[str], right_to_left: bool | None
) -> Blocks:
    """Give `right_to_left` where a text layer tells it."""
    if graph is None:
        return Blocks([], found.boxes, np.zeros((0, 1 + len(labels)), np.float32), bool(right_to_left))
    node_logits, edge_logits = judge(graph)
    shares, boxes, count = softmax(node_logits), found.boxes, found.line_count
    typed = np.pad(found.sources >= 0, (0, len(boxes) - count))
    shares[typed, 0] = 0
    real = shares[:, 0] < 0.5
    pairs = joined_pairs(graph, edge_logits, real & (np.arange(len(boxes)) < count))
    groups = [members for members in components(len(boxes), pairs) if real[members[0]]]
    extents = np.array([[*boxes[m, :2].min(0), *boxes[m, 2:].max(0)] for m in groups], np.float32).reshape(-1, 4)
    if right_to_left is None:
        right_to_left = ragged_at_left(boxes, groups, extents)
    lengths = np.sqrt((boxes[:, 2] - boxes[:, 0]).clip(1))
    pooled = np.array([lengths[m] @ shares[m] for m in groups], np.float32).reshape(-1, shares.shape[1]) + 1e-9
    pooled /= pooled.sum(1, keepdims=True)
    names = [labels[at] for at in pooled[:, 1:].argmax(1)]
    page = np.tile([found.level.width, found.level.height], 2).astype(np.float32)
    order = reading_order(extents / page, names, right_to_left=right_to_left)
    members = [in_rows(boxes, groups[at], right_to_left=right_to_left) for at in order]
    return Blocks(members, extents[order], pooled[order], right_to_left)


def block_graph(blocks: Blocks, found: Primitives, lines: Graph, labels: Sequence[str]) -> Graph:
    """Right-to-left pages are mirrored, so that the network has one way of reading to learn."""
    boxes, primitives = blocks.boxes, found.boxes
    if blocks.right_to_left:
        boxes, primitives = (
            each[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (found.level.width, 0) * 2 for each in (boxes, primitives)
        )
    em, count = body_height(found.boxes[: found.line_count]), len(boxes)
    firsts, lasts = ([members[end] for members in blocks.members] for end in (0, -1))
    insets = [squash((primitives[ends] - boxes)[:, ::2] / em) for ends in (firsts, lasts)]
    sizes = np.array(
        [[len(members), np.mean(primitives[members, 3] - primitives[members, 1]) / em] for members in blocks.members]
    )
    graphic = np.array(firsts)[:, None] >= found.line_count
    ranks = np.arange(count)[:, None]
    flowing = np.array([labels[at] in ("text", "list_item") for at in blocks.shares[:, 1:].argmax(1)])[:, None]
    ends = [flowing & (np.cumsum(flowing[::step], 0)[::step] == 1) for step in (1, -1)]
    nodes = [blocks.shares, np.log(blocks.shares + 0.003) / 4, *insets, np.log(sizes.clip(0.1)), graphic, *ends]
    nodes += [places(boxes, found.level, em), lines.nodes[firsts, -CUES:], lines.nodes[lasts, -CUES:]]

    stepped = ranks + np.array(ORDER_STEPS)
    neighbours = np.hstack([nearest(boxes, em), np.where((stepped >= 0) & (stepped < count), stepped, ranks)]).astype(
        np.int32
    )
    steps = (neighbours - ranks)[..., None]
    edges = [relations(boxes, neighbours, em), squash(steps), steps == 1]
    return Graph(np.hstack(nodes, dtype=np.float32), np.concatenate(edges, -1, dtype=np.float32), neighbours)


def choose_labels(shares: Floats, graphic: np.ndarray, labels: Sequence[str]) -> np.ndarray:
    """Indices into `labels`. Lines alone do not make a picture or a stamp."""
    allowed = graphic[:, None] | np.array([label not in ("picture", "stamp") for label in labels])
    return np.asarray((shares[:, 1:] * allowed).argmax(1))
