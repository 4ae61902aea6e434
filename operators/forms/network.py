"""The form reader's network: the layout model's graph transformer, with a link head that thinks twice.

Each node first chooses among its edges. It then hears from the node it chose and from those that chose it, and every
edge is scored again, knowing what lies nearer in the same direction and what the touching nodes chose.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from pagemill.operators.bundled.graph import TOUCHING
from pagemill.operators.bundled.graph_network import Layer, gather, perceptron
from pagemill.operators.forms.graph import IN_COLUMN, IN_ROW, OFFSET_X, OFFSET_Y, ROLES
from pagemill.operators.forms.spelling import BUCKETS

WIDTH = 64
LAYERS = 3  # the last comes after the first choices
HEARD_SLOTS = 14  # attention stops here; the further candidates are only scored
TEXT_DROPOUT = 0.3
MUTE_SHARE = 0.2  # of nodes that are trained without their text, so that unknown words are read by their place
ABSENT = -30.0


class FormNetwork(nn.Module):
    """Gives role logits, final then first, (nodes, 2 × roles), and link logits, final then first, (nodes, slots, 2)."""

    def __init__(self, node_features: int, edge_features: int, meaning: int, dropout: float) -> None:
        super().__init__()
        width, edge_width, roles = WIDTH, WIDTH // 2, len(ROLES)
        self.parts = [node_features - BUCKETS - meaning, BUCKETS, meaning]
        self.drop = nn.Dropout(dropout)
        self.embed_nodes = perceptron(self.parts[0] + TOUCHING * edge_width, 2 * width, width)
        self.embed_spelling = nn.Linear(BUCKETS, width, bias=False)
        self.embed_meaning = nn.Linear(meaning, width, bias=False) if meaning else None
        self.embed_edges = perceptron(edge_features, width, edge_width)
        self.layers = nn.ModuleList(Layer(width, edge_width) for _ in range(LAYERS))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.ends = nn.ModuleList(nn.Linear(width, 2 * width) for _ in range(2))
        self.between = nn.Linear(edge_width, width)
        self.hear = perceptron(2 * width + 2, width, width)
        self.rethink = nn.Linear(edge_width + 2 + TOUCHING + 2 * (2 * roles + 1) + roles, width)
        self.compare = nn.Linear(width, edge_width)
        self.node_head = nn.ModuleList(nn.Linear(width, roles) for _ in range(2))
        self.edge_head = nn.ModuleList([nn.Linear(width, 1), nn.Linear(edge_width, 1)])

    def _embed(self, nodes: Tensor, edges: Tensor) -> Tensor:
        plain, *texts = nodes.split(self.parts, 1)
        state: Tensor = self.embed_nodes(self.drop(torch.cat([plain, edges[:, :TOUCHING].flatten(1)], 1)))
        for text, embed in zip(texts, (self.embed_spelling, self.embed_meaning), strict=True):
            if embed is not None:
                heard = functional.dropout(torch.ones_like(text[:, :1]), MUTE_SHARE, self.training)
                state = state + heard * embed(functional.dropout(text, TEXT_DROPOUT, self.training))
        return state

    def _pairs(self, stage: int, nodes: Tensor, edges: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        nodes = self.drop(self.norms[stage](nodes))
        source, target = self.ends[stage](nodes).chunk(2, -1)
        return self.node_head[stage](nodes), (source[:, None] + gather(target, neighbours) + edges).relu()

    def forward(self, nodes: Tensor, edges: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        raw, present = edges, edges[..., :1]
        edges = self.embed_edges(edges)
        nodes = self._embed(nodes, edges)
        near = edges[:, :HEARD_SLOTS].contiguous(), neighbours[:, :HEARD_SLOTS]
        *early, last = self.layers
        for layer in early:
            nodes = nodes + self.drop(layer(nodes, *near) - nodes)
        first_roles, pairs = self._pairs(0, nodes, self.between(edges), neighbours)
        first_links = self.edge_head[0](pairs) + ABSENT * (1 - present)
        choice = functional.pad(first_links, (0, 0, 0, 1)).softmax(1)[:, :-1]  # the last choice is of no link

        chosen = choice.transpose(1, 2) @ pairs  # (nodes, 1, width)
        told = torch.cat([choice * nodes[:, None], choice], -1).flatten(0, 1)
        targets = neighbours.long().reshape(-1, 1).expand_as(told)
        choosers = torch.zeros_like(told[: nodes.shape[0]]).scatter_add(0, targets, told)
        fame = choosers[:, -1:]
        news = [chosen[:, 0], choosers[:, :-1] / (1 + fame), fame.log1p(), choice.sum(1)]
        nodes = nodes + self.drop(self.hear(torch.cat(news, 1)))
        nodes = nodes + self.drop(last(nodes, *near) - nodes)

        known = rivalry(raw, neighbours, choice.detach(), first_roles.detach().softmax(1), fame.detach())
        roles, pairs = self._pairs(1, nodes, self.rethink(torch.cat([edges, known], -1)), neighbours)
        links = self.edge_head[1](self.compare(pairs).relu()) + first_links
        return torch.cat([roles, first_roles], 1), torch.cat([links, first_links], -1)


def rivalry(edges: Tensor, neighbours: Tensor, choice: Tensor, roles: Tensor, fame: Tensor) -> Tensor:
    """What the first choices say of each edge: (nodes, slots, features)."""
    theirs = gather(roles, neighbours) * edges[..., :1]
    parts = [choice, theirs, gather(fame, neighbours).log1p()]
    for axis, line in ((OFFSET_X, IN_ROW), (OFFSET_Y, IN_COLUMN)):
        offset = edges[..., axis]
        nearer = (offset[:, None] * (offset[:, :, None] - offset[:, None]) > 0).float()  # (nodes, slots, slots)
        parts.append((nearer @ torch.cat([theirs, theirs * edges[..., line, None], choice], -1)).log1p())
    touching = neighbours[:, :TOUCHING]
    same = gather(neighbours, touching)[:, :, None] == neighbours[:, None, :, None]  # (nodes, touching, slots, slots)
    backing = (same.float() @ gather(choice[..., 0], touching)[..., None])[..., 0] * edges[:, :TOUCHING, :1]
    return torch.cat([*parts, backing.transpose(1, 2)], -1)


class Ensemble(nn.Module):
    """Networks whose final logits are averaged: (nodes, roles) and (nodes, slots)."""

    def __init__(self, members: Sequence[FormNetwork]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, nodes: Tensor, edges: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        roles, links = zip(*(member(nodes, edges, neighbours) for member in self.members), strict=True)
        return torch.stack(roles).mean(0)[:, : len(ROLES)], torch.stack(links).mean(0)[..., 0]
