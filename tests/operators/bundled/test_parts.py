import numpy as np
import pytest
import torch

from pagemill.operators.bundled.finishing import outline
from pagemill.operators.bundled.graph import nearest
from pagemill.operators.bundled.looking import TILE_PX, scan, tiles
from pagemill.operators.bundled.maps import SIDE_MULTIPLE_PX, to_blocks


def test_blocks_are_space_to_depth():
    grey = np.random.default_rng(0).integers(0, 256, (32, 64), np.uint8)
    expected = torch.pixel_unshuffle(torch.from_numpy(grey)[None], 4).permute(1, 2, 0)
    assert (to_blocks(grey) == expected.numpy()).all()


def test_tiles_of_any_side_are_alike_and_leave_no_gap():
    for side in range(SIDE_MULTIPLE_PX, 6200, SIDE_MULTIPLE_PX):
        covered = np.zeros(side, bool)
        for _, kept in tiles(side):
            covered[kept] = True
        (size,) = {seen.stop - seen.start for seen, _ in tiles(side)}
        assert covered.all() and size <= TILE_PX and size % SIDE_MULTIPLE_PX == 0


def test_tiled_maps_are_put_together_in_place():
    grey = np.random.default_rng(0).integers(0, 256, (2880, 1600), np.uint8)
    scanning = scan(grey)
    with pytest.raises(StopIteration) as finished:
        blocks = next(scanning)
        while True:
            blocks = scanning.send({"cores": blocks[..., :4], "cells": blocks[::2, ::2]})
    assert (finished.value.value.cores == to_blocks(grey)[..., :4]).all()
    assert (finished.value.value.cells == to_blocks(grey)[::2, ::2]).all()


def test_neighbours_in_a_broadsheet_are_the_lines_that_touch():
    columns, rows = 8, 300
    boxes = np.array([(x * 210, y * 14, x * 210 + 200, y * 14 + 12) for x in range(columns) for y in range(rows)])
    neighbours = nearest(boxes.astype(np.float32), 12)
    line = 3 * rows + 150
    assert neighbours[line].tolist() == [line + step for step in (1, -1, rows, -rows, 2, -2, 3, -3)]
    assert neighbours[0, 1] == 0  # nothing is above the first


def test_outline_steps_round_a_picture():
    lines = np.array([(0, y, 100 if y < 30 else 300, y + 10) for y in range(0, 60, 10)], np.float32)
    points = outline(np.array([0, 0, 300, 60], np.float32), lines, wraps=True)
    assert points.tolist() == [[100, 0], [100, 30], [300, 30], [300, 60], [0, 60], [0, 0]]
