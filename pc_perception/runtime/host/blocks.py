"""Sample: the paper's view of a cloud, as 5 m blocks that never see each other.

A block's points are ordered so that each coarser level is the start of the one before.
"""

from dataclasses import dataclass, replace

import numpy as np

from pc_perception.arrays import Array, kernel, starts_of
from pc_perception.cloud.encoding import within_block
from pc_perception.runtime.geometry import BLOCK_BUDGET, BLOCK_LEVEL
from pc_perception.runtime.host.block_keys import rows_by_block
from pc_perception.runtime.host.workspace import Workspace

SCENE_LEVELS = tuple(BLOCK_BUDGET >> level for level in range(BLOCK_LEVEL))


@dataclass(frozen=True)
class Blocks:
    """Packed with no padding. The lists run over the levels."""

    point_voxel: Array  # (N,) each point's row at level 0, or -1 for an invalid point
    starts: list[Array]  # (blocks + 1,) each block's first row
    xyz: list[Array]  # (3, n) float32, in block edges from the block's lowest corner
    categories: Array | None = None  # (blocks,) where the blocks are shapes

    def rows(self, level: int) -> int:
        """Points at a level."""
        return int(self.starts[level][-1])

    def reach(self, level: int, source: int) -> Array:
        """(n, 2): for each row of a level, the first and the end row of its block at another."""
        bounds = np.stack([self.starts[source][:-1], self.starts[source][1:]], axis=1)
        return np.repeat(bounds.astype(np.uint32), np.diff(self.starts[level]), axis=0)

    def key_rows(self, level: int, source: int) -> Array:
        """(n,) each point's row at a finer level."""
        return _key_rows(self.starts[level], self.starts[source])


def pack(
    space: Workspace, xyz: Array, starts: Array, levels: tuple[int, ...], *, farthest: bool
) -> Blocks:
    """From (n, 3) points sorted by block. `levels` holds the most points of a block at each."""
    columns, order = np.ascontiguousarray(xyz.T, np.float32), np.arange(len(xyz))
    if farthest:
        space.split(
            len(xyz),
            lambda _, *rows: _farthest_first(
                columns, starts, order, *np.searchsorted(starts, rows)
            ),
        )
    else:
        shuffled = np.random.default_rng(0).permutation(levels[0])
        for start, size in zip(starts, np.diff(starts), strict=False):
            order[start : start + size] = start + shuffled[shuffled < size]
    all_starts = [starts_of(np.minimum(np.diff(starts), most)) for most in levels]
    positions = [columns.take(order[_key_rows(own, starts)], axis=1) for own in all_starts]
    return Blocks(np.argsort(order).astype(np.int32), all_starts, positions)


def sample(space: Workspace, points: Array, *, farthest: bool) -> Blocks:
    """From a finely encoded cloud. A point that is left out takes its nearest sample's row."""
    _, rows, starts = rows_by_block(points)
    xyz, sizes = within_block(points[rows]), np.diff(starts)
    chosen = np.ones(len(rows), bool)
    for block in np.flatnonzero(sizes > BLOCK_BUDGET):
        spare = np.random.default_rng(0).permutation(sizes[block])[BLOCK_BUDGET:]
        chosen[starts[block] + spare] = False
    kept = starts_of(np.minimum(sizes, BLOCK_BUDGET))
    corners = np.minimum.reduceat(xyz[chosen], kept[:-1])
    xyz -= np.repeat(corners, sizes, axis=0)
    blocks = pack(space, xyz[chosen], kept, SCENE_LEVELS, farthest=farthest)

    point_voxel, others = np.full(len(points), -1, np.int32), np.flatnonzero(~chosen)
    point_voxel[rows[chosen]] = blocks.point_voxel
    first = kept[np.searchsorted(starts, others, "right") - 1]
    nearest, queries = np.empty(len(others), np.int32), xyz[others]
    space.split(
        len(others), lambda _, *part: _nearest_sample(queries, blocks.xyz[0], first, nearest, *part)
    )
    point_voxel[rows[others]] = nearest
    return replace(blocks, point_voxel=point_voxel)


def _key_rows(starts: Array, source_starts: Array) -> Array:
    return np.arange(starts[-1]) + np.repeat((source_starts - starts)[:-1], np.diff(starts))


@kernel
def squared_distances(xyz: Array, first: int, end: int, at: Array, out: Array) -> Array:
    """From one point to columns `first` to `end` of (3, n) points: the start of `out`."""
    xs, ys, zs = xyz[0, first:end], xyz[1, first:end], xyz[2, first:end]
    x, y, z = at[0], at[1], at[2]
    for k in range(len(xs)):
        dx, dy, dz = xs[k] - x, ys[k] - y, zs[k] - z
        out[k] = dx * dx + dy * dy + dz * dz
    return out[: len(xs)]


@kernel
def first_extreme(squared: Array, sign: int) -> np.int32:
    """The first greatest value's place, or with a sign of -1 the first least.

    Compared by their bits, in which order is kept and which LLVM vectorises.
    """
    bits, flip = squared.view(np.int32), np.int32(sign >> 1)
    best = np.int32(-(2**31))
    for k in range(len(bits)):
        best = max(best, np.int32(bits[k] ^ flip))
    place = np.int32(len(bits))
    for k in range(len(bits)):
        place = min(place, np.int32(k) if np.int32(bits[k] ^ flip) == best else np.int32(1 << 30))
    return place


@kernel
def _farthest_first(xyz: Array, starts: Array, order: Array, first: int, end: int) -> None:
    for block in range(first, end):
        start, size = starts[block], starts[block + 1] - starts[block]
        apart, scratch = np.full(size, np.inf, np.float32), np.empty(size, np.float32)
        chosen = np.int32(0)
        for rank in range(size):
            order[start + rank] = start + chosen
            squared_distances(xyz, start, start + size, xyz[:, start + chosen], scratch)
            for k in range(size):
                apart[k] = scratch[k] if scratch[k] < apart[k] else apart[k]
            apart[chosen] = -1
            chosen = first_extreme(apart, 1)


@kernel
def _nearest_sample(
    queries: Array, xyz: Array, first: Array, nearest: Array, start: int, end: int
) -> None:
    scratch = np.empty(BLOCK_BUDGET, np.float32)
    for row in range(start, end):
        squared_distances(xyz, first[row], first[row] + BLOCK_BUDGET, queries[row], scratch)
        nearest[row] = first[row] + first_extreme(scratch, -1)
