"""The graph transformer (after Doc2GraphFormer): each node attends to its few neighbours, by their geometry too."""

import math

import torch
from torch import Tensor, nn

HEADS = 4


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Layer(nn.Module):
    def __init__(self, width: int, edge_width: int) -> None:
        super().__init__()
        self.before, self.after = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.relate = nn.Linear(edge_width, width + HEADS)
        self.merge = nn.Linear(width, width)
        self.think = perceptron(width, 2 * width, width)

    def forward(self, nodes: Tensor, edges: Tensor, neighbours: Tensor) -> Tensor:
        width, slots = self.merge.in_features, int(neighbours.shape[1])  # plain numbers, which ONNX keeps as constants
        by_head = (-1, slots, HEADS, width // HEADS)
        query, key, value = self.project(self.before(nodes)).split(width, -1)
        message, bias = self.relate(edges).split([width, HEADS], -1)
        match = (query[:, None] * gather(key, neighbours)).reshape(by_head).sum(-1)
        weights = (match * (width // HEADS) ** -0.5 + bias).softmax(1)  # (nodes, neighbours, heads)
        heard = (gather(value, neighbours) + message).reshape(by_head) * weights[..., None]
        nodes = nodes + self.merge(heard.sum(1).flatten(1))
        thought: Tensor = self.think(self.after(nodes))
        return nodes + thought


def gather(values: Tensor, neighbours: Tensor) -> Tensor:
    shape = -1, int(neighbours.shape[1]), int(math.prod(values.shape[1:]))
    return values.index_select(0, neighbours.flatten()).reshape(shape)


class GraphNetwork(nn.Module):
    """Gives logits for each node, (nodes, node_outputs), and for each of its edges, (nodes, slots, edge_outputs)."""

    def __init__(
        self,
        node_features: int,
        edge_features: int,
        slots: int,
        node_outputs: int,
        edge_outputs: int,
        width: int = 64,
        layers: int = 4,
    ) -> None:
        super().__init__()
        edge_width = width // 2
        self.embed_nodes = perceptron(node_features + slots * edge_features, 2 * width, width)
        self.embed_edges = nn.Linear(edge_features, edge_width)
        self.slots = nn.Parameter(torch.randn(slots * edge_width) * 0.3)
        self.layers = nn.ModuleList(Layer(width, edge_width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)
        self.ends = nn.Linear(width, 2 * width)
        self.between = nn.Linear(edge_width, width)
        self.node_head = nn.Linear(width, node_outputs)
        self.edge_head = nn.Linear(width, edge_outputs)

    def forward(self, nodes: Tensor, edges: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        nodes = self.embed_nodes(torch.cat([nodes, edges.flatten(1)], 1))
        edges = (self.embed_edges(edges) + self.slots.reshape(edges.shape[1], -1)).relu()
        for layer in self.layers:
            nodes = layer(nodes, edges, neighbours)
        nodes = self.norm(nodes)
        source, target = self.ends(nodes).split(self.ends.in_features, -1)
        pairs = (source[:, None] + gather(target, neighbours) + self.between(edges)).relu()
        return self.node_head(nodes), self.edge_head(pairs)
