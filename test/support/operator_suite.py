"""The tests that hold every back end's kernels to the oracle.

A subclass supplies the fixture `rig`: a back end, and ways to read and write its buffers.
"""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pc_perception.cloud.encoding import encode
from pc_perception.runtime.host.graph import Graph
from support import oracle

BLOBS = st.lists(
    st.tuples(st.sampled_from([0, 1, 2, 30, 150]), st.sampled_from([0.0, 0.1, 0.6, 2.0, 8.0])),
    min_size=1,
    max_size=4,
)
SEEDS = st.integers(0, 2**32 - 1)


def scattered(blobs, seed):
    """Blobs of (points, spread): empty, single and duplicate ones too, and invalid points."""
    rng = np.random.default_rng(seed)
    parts = [
        rng.uniform(-7, 7, 3) + rng.normal(0, spread, (count, 3)) * [1, 1, 0.4]
        for count, spread in blobs
    ]
    xyz = rng.permutation(np.concatenate([*parts, [[np.nan, 1, 1], [0, 0, 0], [31.0, -42.0, 1.0]]]))
    return encode(xyz, np.where(rng.random(len(xyz)) < 0.2, np.nan, rng.random(len(xyz))))


def clouds(test):
    for blobs in ([(0, 0.0)], [(1, 0.0)], [(30, 0.0), (2, 0.1)], [(400, 0.6)]):
        test = example(blobs=blobs, seed=0)(test)
    return settings(max_examples=12)(given(blobs=BLOBS, seed=SEEDS)(test))


class OperatorSuite:
    def check_tiles(self, rig, points):
        expected = oracle.levels(points)
        with rig.backend.running():
            tiles = rig.backend.tile(points)
            out = rig.backend.buffer("out", tiles.rows(0), 16)
            rig.backend.voxel_features(tiles, out)
            features, rows = rig.read(out), rig.point_rows(tiles)
            for level in (1, 2, 3, 4):
                found = sorted(rig.position(tiles, level).tolist())
                assert found == sorted(at.tolist() for at in expected.position[level].values())
        pairs = set(zip(rows.tolist(), expected.of_point, strict=True))
        assert all((row == -1) == (voxel is None) for row, voxel in pairs)
        pairs.discard((-1, None))
        assert sorted(row for row, _ in pairs) == list(range(tiles.rows(0)))
        assert len(pairs) == len(expected.members)
        wanted = [expected.features[voxel] for _, voxel in sorted(pairs)]
        np.testing.assert_allclose(features, wanted, atol=2e-4)
        return tiles

    @clouds
    def test_tiles_and_features(self, rig, blobs, seed):
        self.check_tiles(rig, scattered(blobs, seed))

    @pytest.mark.parametrize(("side_m", "parents_over_budget"), [(2.4, False), (4.9, True)])
    def test_a_block_over_budget_is_thinned(self, rig, side_m, parents_over_budget):
        xyz = np.random.default_rng(0).uniform(0.01, side_m, (4500, 3))
        tiles = self.check_tiles(rig, encode(xyz))
        assert (tiles.rows(1) > 2048) == parents_over_budget
        assert tiles.rows(0) == max(2048, tiles.rows(1))

    def test_more_blocks_than_the_first_hash_table_holds(self, rig):
        xyz = np.stack(np.unravel_index(np.arange(2200), (13, 13, 14)), axis=1) * 5.0 - 21
        with rig.backend.running():
            assert rig.backend.tile(encode(xyz)).rows(5) == 2200

    def test_neighbours_across_the_wrap_of_coordinates(self, rig):
        seam = 2**31 / oracle.UNITS_PER_M
        with rig.backend.running():
            tiles = rig.backend.tile(encode([[seam - 0.1, 1, 1], [seam + 0.1, 1, 1]]))
            assert rig.mask(rig.backend.ball_query(tiles, 1)).tolist() == [[1, 1], [1, 1]]

    @clouds
    def test_ball_query_and_diffconv(self, rig, blobs, seed):
        rng, backend = np.random.default_rng(seed), rig.backend
        with backend.running():
            tiles = backend.tile(scattered(blobs, seed))
            for level, width in ((1, 16), (2, 48), (3, 32), (4, 16)):
                graph, position = backend.ball_query(tiles, level), rig.position(tiles, level)
                mask, (must, may) = rig.mask(graph), oracle.ball_query(position, level)
                assert (must <= mask).all()
                assert (mask <= may).all()
                packed = rng.normal(0, 1.5, (len(position), width + 16)).astype(np.float32)
                directions = rng.normal(size=(3, width)).astype(np.float32)
                attention = backend.attention(level, graph, backend.constant(packed))
                other_values = rng.normal(0, 1.5, (len(position), width)).astype(np.float32)
                for values in (packed, other_values):
                    out = backend.buffer("out", len(position), 3 * width)
                    backend.diffconv(attention, *map(backend.constant, (values, directions)), out)
                    whole = np.hstack([values[:, :width], packed[:, width:]], dtype=float)
                    offsets = oracle.offsets(position, level)
                    wanted = oracle.diffconv(whole, directions, mask > 0, offsets)
                    np.testing.assert_allclose(rig.read(out), wanted, atol=3e-4)

    def test_the_fullest_ball_has_no_cap(self, rig):
        grid = np.stack(np.unravel_index(np.arange(125), (5, 5, 5)), axis=1) - 2
        xyz = (2.5 + grid - 0.49 * np.sign(grid)) * 5 / 16  # each leans towards the middle
        with rig.backend.running():
            tiles = rig.backend.tile(encode(xyz))
            mask = rig.mask(rig.backend.ball_query(tiles, 1))
            must, may = oracle.ball_query(rig.position(tiles, 1), 1)
        assert mask.sum(axis=1).max() >= 81
        assert (must <= mask).all()
        assert (mask <= may).all()

    @clouds
    def test_pool_unpool_and_label(self, rig, blobs, seed):
        rng, backend, points = np.random.default_rng(seed), rig.backend, scattered(blobs, seed)
        with backend.running():
            tiles = backend.tile(points)
            rows = rig.point_rows(tiles)
            below = np.empty((tiles.rows(0), 3), np.int32)
            below[rows[rows >= 0]] = points[rows >= 0, :3]
            for level in (1, 2, 3, 4):
                above = rig.position(tiles, level)
                is_child = ((above >> 8 + level)[:, None] == (below >> 8 + level)[None]).all(axis=2)
                fine, coarse = (
                    rng.normal(size=(len(p), 32)).astype(np.float32) for p in (below, above)
                )
                out = backend.buffer("out", len(above), 32)
                backend.pool(tiles, level, backend.constant(fine), out)
                assert (
                    rig.read(out) == np.where(is_child[:, :, None], fine, -np.inf).max(axis=1)
                ).all()
                out = backend.buffer("out", len(below), 32)
                backend.unpool(
                    tiles, level - 1, backend.constant(coarse), backend.constant(fine), out
                )
                assert (rig.read(out) == coarse[is_child.argmax(axis=0)] + fine).all()
                below = above
            logits = rng.normal(0, 8, (tiles.rows(0), 7)).astype(np.float32)
            labels, confidence = backend.label(tiles, backend.constant(logits))
        softmax = np.exp(logits.astype(float)) / np.exp(logits.astype(float)).sum(
            axis=1, keepdims=True
        )
        assert (labels == np.where(rows < 0, 255, logits.argmax(axis=1)[rows])).all()
        np.testing.assert_allclose(
            confidence, np.where(rows < 0, 0, softmax.max(axis=1)[rows]), atol=1e-5
        )

    @clouds
    def test_nearest_around_shifted_centroids(self, rig, blobs, seed):
        rng, backend = np.random.default_rng(seed), rig.backend
        with backend.running():
            tiles = backend.tile(scattered(blobs, seed))
            for level, limit, spread in ((2, 40, 0), (3, 5, 1), (4, 9, 1)):
                position = rig.position(tiles, level)
                shift = rng.normal(0, spread, (len(position), 3)).astype(np.float32)
                given = backend.constant(shift) if spread else None
                graph = backend.nearest("graph", tiles, level, limit, given)
                parent = position >> 9 + level
                in_reach = (np.abs(parent[:, None] - parent).max(axis=2)) <= 1
                offsets = oracle.offsets(position, level)
                apart = np.where(in_reach, ((offsets - shift[:, None]) ** 2).sum(axis=2), np.inf)
                for row, (others, found) in enumerate(rig.edges(graph)):
                    assert len(set(others)) == len(others) == min(limit, in_reach[row].sum())
                    wanted = np.sort(apart[row])[: len(others)]
                    np.testing.assert_allclose(apart[row, others], wanted, atol=1e-4)
                    np.testing.assert_allclose(found[:, :3], offsets[row, others], atol=1e-5)

    @pytest.mark.parametrize(("rows", "sources"), [(1, 1), (37, 90)])
    def test_operators_over_any_graph(self, rig, rows, sources):
        rng, backend = np.random.default_rng(0), rig.backend
        mask = (rng.random((rows, sources)) < rng.random((rows, 1))) | np.eye(
            rows, sources, dtype=bool
        )
        offsets = rng.random((rows, sources, 4), np.float32)
        starts = np.append(0, mask.sum(axis=1).cumsum()).astype(np.uint32)
        graph = Graph(starts, mask.nonzero()[1].astype(np.uint32), offsets[mask])
        sizes = ((rows, 5), (sources, 5), (sources, 48), (sources, 16), (4, 16), (16, 16))
        arrays = [rng.normal(0, 3, size).astype(np.float32) for size in sizes]
        query, key, value, own, first, second = (array.astype(float) for array in arrays)

        def mean(weights):
            return weights / weights.sum(axis=1, keepdims=True) @ value

        def maximum(within, per_edge):
            return np.where(within[:, :, None], per_edge, -np.inf).max(axis=1)

        attention = np.exp(query @ key.T) * mask
        root = np.sqrt(attention / attention.sum(axis=1, keepdims=True) + 1e-9) * mask
        hidden = offsets[..., :3] @ first[:3] + first[3]
        with backend.running():
            edges, given = backend.place_graph("graph", graph), list(map(backend.constant, arrays))
            for run, inputs, wanted in (
                (backend.attend, given[:3], mean(root / np.maximum(root.sum(axis=0), 1e-30))),
                (backend.edge_mean, given[2:3], mean(offsets[..., 3] * mask)),
                (
                    backend.edge_max,
                    [20, given[2]],
                    maximum(mask & (mask.cumsum(axis=1) <= 20), value),
                ),
                (backend.edge_mlp, [*given[4:], None], maximum(mask, hidden.clip(0) @ second)),
                (
                    backend.edge_mlp,
                    [*given[4:], given[3]],
                    maximum(mask, (hidden + own).clip(0) @ second),
                ),
            ):
                run(edges, *inputs, out := backend.buffer("out", *wanted.shape))
                np.testing.assert_allclose(rig.read(out), wanted, atol=3e-4)
