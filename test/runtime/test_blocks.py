"""Sampling and graphs within isolated blocks, against dense distance matrices."""

import numpy as np
import pytest
from support.operator_suite import clouds, scattered

from pc_perception.cloud.encoding import encode
from pc_perception.runtime.host.block_graphs import block_ball, block_nearest, key_points
from pc_perception.runtime.host.blocks import pack, sample
from pc_perception.runtime.host.workspace import Workspace

SPACE = Workspace(2)


def squared(a, b):
    return ((a[:, :, None].astype(float) - b[:, None]) ** 2).sum(axis=0)


def lists(graph):
    return np.split(graph.neighbours, graph.starts[1:-1])


@pytest.fixture(scope="module")
def blocks():
    xyz = np.random.default_rng(0).random((603, 3)) * [1, 1, 0.1]
    return pack(SPACE, xyz, np.array([0, 1, 3, 603]), (600, 300, 2), farthest=True)


def apart(blocks, level, source):
    own, other = (np.repeat(np.arange(3), np.diff(blocks.starts[k])) for k in (level, source))
    return np.where(
        own[:, None] == other, squared(blocks.xyz[level], blocks.xyz[source]), np.inf
    ), own


def test_points_are_in_farthest_point_order_and_levels_are_its_start(blocks):
    assert [blocks.rows(level) for level in range(3)] == [603, 303, 5]
    distance = squared(*[blocks.xyz[0][:, 3:]] * 2)
    assert all(distance[:k].min(axis=0).argmax() == k for k in range(1, 600))
    assert (blocks.xyz[0][:, key_points(blocks, 2, 0).neighbours] == blocks.xyz[2]).all()


@pytest.mark.parametrize("limit", [0, 4])
def test_the_dilated_ball(blocks, limit):
    distance, block = apart(blocks, 1, 0)
    density = np.exp(-distance / (2 * 0.1**2)).sum(axis=1)
    density /= np.where(block[:, None] == block, density, 0).max(axis=1)
    graph = block_ball(SPACE, blocks, 1, 0, 0.08, 0.1, "squared", limit)
    wanted = [
        np.flatnonzero(row)[: limit or None] for row in distance < 0.08**2 * (1 + density[:, None])
    ]
    assert all(map(np.array_equal, lists(graph), wanted))


def test_three_nearest_with_inverse_distance_weights(blocks):
    distance, graph = apart(blocks, 0, 1)[0], block_nearest(SPACE, blocks, 0, 1, 3)
    weights = np.split(graph.offsets[:, 3], graph.starts[1:-1])
    for row, found, weight in zip(distance, lists(graph), weights, strict=True):
        assert found.tolist() == [k for k in np.argsort(row)[:3] if row[k] < np.inf]
        inverse = 1 / (np.sqrt(row[found]) + 1e-8)
        np.testing.assert_allclose(weight, inverse / inverse.sum(), atol=1e-5)


@clouds
def test_small_blocks_are_used_whole(blobs, seed):
    points = scattered(blobs, seed)
    rows = sample(SPACE, points, farthest=seed % 2 == 0).point_voxel
    assert ((rows < 0) == (points[:, 3] < 0)).all()
    assert sorted(rows[rows >= 0]) == list(range(np.sum(rows >= 0)))


def test_points_beyond_the_budget_take_their_nearest_sample():
    xyz = np.random.default_rng(0).uniform(5, 10, (3000, 3))
    blocks, again = (sample(SPACE, encode(xyz, fine=True), farthest=True) for _ in range(2))
    assert (blocks.rows(0), blocks.xyz[0].min(axis=1).tolist()) == (2048, [0, 0, 0])
    assert (blocks.point_voxel == again.point_voxel).all()
    corner = np.median(xyz / 5 - blocks.xyz[0].T[blocks.point_voxel], axis=0)
    assert (squared((xyz / 5 - corner).T, blocks.xyz[0]).argmin(axis=1) == blocks.point_voxel).all()
