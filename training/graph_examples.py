"""Examples for the graph networks: the primitives that the pixel network really finds, matched with the truth."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pagemill.operators.bundled.graph import TOUCHING, Graph, line_graph
from pagemill.operators.bundled.grouping import Judge, Judged, block_graph, group
from pagemill.operators.bundled.looking import Maps
from pagemill.operators.bundled.maps import GRAPHIC_LABELS
from pagemill.operators.bundled.primitives import Primitives, find_primitives
from pagemill.operators.geometry import areas, shared_areas
from pagemill.operators.records import Floats, Indices, Lines, Pixels, Text
from pagemill.training.graph_fitting import UNKNOWN, Example
from pagemill.training.pool import Pool
from pagemill.training.sample import BODY, Labels, Sample
from pagemill.training.targets import allowed_classes, corners, open_groups
from pagemill.training.views import View, choose_scale, make_view, typed_scale

TYPED_SHARE = 0.55  # of clean pages that keep their text layer


@dataclass(frozen=True)
class Seen:
    sample: Sample
    found: Primitives
    graph: Graph
    owners: Indices  # the true zone of each primitive, or -1


def text_layer(rng: random.Random, view: View) -> Text:
    """The sample's lines as a PDF would give them, in boxes a little taller or shorter than the em."""
    lines = [line for line in view.sample.lines if line.text]
    boxes = view.place(np.array([line.box for line in lines], np.float32).reshape(-1, 2, 2)).reshape(-1, 4)
    boxes += (boxes[:, 3:] - boxes[:, 1:2]) * np.array([0, -1, 0, 1], np.float32) * rng.uniform(-0.04, 0.08)
    bold = np.array([line.bold for line in lines], np.float32) * (rng.random() < 0.85)
    fractions = (boxes / np.tile(view.image.shape[::-1], 2)).astype(np.float32)
    return Text(
        "native", Lines(fractions, [line.text for line in lines], bold * 0, bold, np.zeros(len(lines), np.int32))
    )


def match(view: View, found: Primitives) -> Indices:
    """A line belongs where most of the true lines under it do; a graphic to the zone that covers most of it."""
    sample = view.sample

    def level(points: Floats) -> Floats:
        return found.level.from_image(view.place(points))

    owners = np.full(len(found.boxes), -1, np.int32)
    if sample.zones:
        outlines = level(np.array([corners(zone.box) for zone in sample.zones], np.float32))
        zones = np.hstack([outlines.min(1), outlines.max(1)])
        shares = shared_areas(found.boxes, zones) / areas(found.boxes).clip(1)[:, None]
        best = (shares + 0.3 * shares * areas(found.boxes)[:, None] / areas(zones).clip(1)).argmax(1)
        owners[:] = np.where(shares.max(1) > 0.5, best, -1)
    if sample.lines and found.line_count:
        spines, half = level(sample.spines()), sample.heights() * view.scale / 2
        middles = spines[..., 1].mean(1)
        true = np.stack([spines[:, 0, 0], middles - half, spines[:, -1, 0], middles + half], 1)
        lines = found.boxes[: found.line_count]
        shares = shared_areas(lines, true) / areas(lines).clip(1)[:, None]
        regions = np.array([line.region for line in sample.lines])[shares.argmax(1)]
        owners[: found.line_count] = np.where(
            (shares.max(1) > 0.25) & (regions >= 0), regions, owners[: found.line_count]
        )
    return owners


def see(rng: random.Random, pool: Pool, maps_of: Callable[[Pixels], Maps], labels: Labels) -> Seen | None:
    image, sample, aged = pool.draw(rng)
    typed = not aged and not sample.scanned and any(line.text for line in sample.lines) and rng.random() < TYPED_SHARE
    scale = typed_scale(rng, image, sample) if typed else choose_scale(rng, image, sample, always_readable=True)
    view = make_view(rng, image, sample, scale, None, aged=aged, papers=pool.papers)
    text = text_layer(rng, view) if typed else Text()
    maps = maps_of(view.image)
    found = find_primitives(maps, text, list(labels.values()))
    return Seen(sample, found, line_graph(found, maps, text.lines), match(view, found)) if len(found.boxes) else None


def allowed_for(sample: Sample, owners: Indices, labels: Labels) -> Floats:
    groups = allowed_classes(labels)
    body, _, anything, outside = open_groups(sample, labels)
    names = [zone.label for zone in sample.zones]
    codes = [list(labels).index(name) + 1 if name in labels else body if name == BODY else anything for name in names]
    return np.asarray(groups[np.array([*codes, outside])[owners]], np.float32)


def line_example(seen: Seen, labels: Labels) -> Example:
    owners, graph, count = seen.owners, seen.graph, seen.found.line_count
    nodes = np.arange(len(owners))
    exact = np.array([zone.label in labels for zone in seen.sample.zones] + [False])[owners]
    same = owners[:, None] == owners[graph.neighbours]
    is_line = (nodes < count) & (owners >= 0)
    asked = is_line[:, None] & is_line[graph.neighbours] & (graph.neighbours != nodes[:, None])
    asked &= np.where(same, exact[:, None], exact[:, None] | exact[graph.neighbours])
    asked[:, TOUCHING:] = False
    sizes = np.bincount(owners + 1)[owners + 1]  # a heading counts nearly as much as a long paragraph
    weights = np.where(owners < 0, 1, sizes**-0.6).astype(np.float32)
    links = np.where(asked, same, UNKNOWN)[..., None].astype(np.float32)
    return Example(
        graph, allowed_for(seen.sample, owners, labels), weights, np.zeros((len(nodes), 0), np.float32), links
    )


def region_example(seen: Seen, judge: Judge, labels: Labels) -> Example | None:
    sample, judged = seen.sample, Judged(seen.found, seen.graph, *judge(seen.graph))
    roles = list(labels.values())
    blocks = group(judged, roles, sample.right_to_left)
    if not blocks.members:
        return None
    graph = block_graph(blocks, judged, roles)
    owners = np.array([np.bincount(seen.owners[members] + 1).argmax() - 1 for members in blocks.members], np.int32)
    flags = np.full((len(owners), 2), UNKNOWN, np.float32)
    links = np.full((*graph.neighbours.shape, 2), UNKNOWN, np.float32)
    if sample.ordered and sample.zones:
        firsts, lasts = (seen.owners[[members[end] for members in blocks.members]] for end in (0, -1))
        whole = (owners >= 0) & (firsts == owners) & (lasts == owners) & (np.bincount(owners + 1)[owners + 1] == 1)
        zones = [sample.zones[owner] for owner in owners]
        textual = np.array([labels.get(zone.label) not in GRAPHIC_LABELS for zone in zones])
        flags[whole & textual] = np.array([(zone.open_start, zone.open_end) for zone in zones])[whole & textual]
        ranks = np.unique(owners, return_inverse=True)[1]
        asked = whole[:, None] & whole[graph.neighbours] & (graph.edges[..., 0] > 0)
        follows = ranks[graph.neighbours] == ranks[:, None] + 1
        captions = np.array([zone.caption_of for zone in zones])[:, None] == owners[graph.neighbours]
        links[asked] = np.stack([follows, captions], -1)[asked]
    return Example(graph, allowed_for(sample, owners, labels), np.ones(len(owners), np.float32), flags, links)
