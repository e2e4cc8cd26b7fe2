"""Cuts a cloud that is too large for one pass into groups of blocks, each with a margin."""

from collections.abc import Iterator

import numpy as np

from pc_perception.arrays import Array
from pc_perception.runtime.geometry import BLOCK_BUDGET
from pc_perception.runtime.host.block_keys import KEY_BITS, block_coordinates, rows_by_block

# A pass needs about a kilobyte for each voxel, and much less for each point.
MAX_VOXELS = 400_000
_POINTS_PER_VOXEL = 16
_MARGIN_BLOCKS = 2


def pieces(
    points: Array, max_voxels: int, *, isolated: bool = False
) -> Iterator[tuple[Array, int]]:
    """Yield rows of an encoded cloud, and how many of them, at the front, that piece labels.

    The others are its margin. Each valid point is labelled by exactly one piece. A network
    of `isolated` blocks needs no margin, and several times the memory.
    """
    keys, order, starts = rows_by_block(points)
    counts, reach = np.diff(starts), 0 if isolated else _MARGIN_BLOCKS
    cost = np.maximum(np.minimum(counts, BLOCK_BUDGET), counts // _POINTS_PER_VOXEL)
    cost *= 4 if isolated else 1
    # Block coordinates wrap around, so count them from one of the cloud's own.
    where = block_coordinates(keys)
    where = (where - where[counts.argmax()] + (1 << KEY_BITS - 1)) % (1 << KEY_BITS)

    pending = [(np.arange(len(keys)), np.arange(0))]
    while pending:
        core, margin = pending.pop()
        low, high = where[core].min(axis=0), where[core].max(axis=0)
        near = (where[margin] >= low - reach) & (where[margin] <= high + reach)
        margin, own = margin[near.all(axis=1)], cost[core].sum()
        if own + cost[margin].sum() <= max_voxels or own <= max_voxels // 8 or len(core) == 1:
            yield _rows_of(np.concatenate([core, margin]), order, starts), int(counts[core].sum())
            continue
        axis = np.argmax(high - low)
        along = where[core, axis]
        by_place = np.argsort(along)
        middle = along[by_place[np.searchsorted(np.cumsum(cost[core][by_place]), own / 2)]]
        before = along < max(middle, low[axis] + 1)
        for half in (before, ~before):
            pending.append((core[half], np.concatenate([core[~half], margin])))


def _rows_of(blocks: Array, order: Array, starts: Array) -> Array:
    counts = starts[blocks + 1] - starts[blocks]
    jumps = np.repeat(starts[blocks] - (np.cumsum(counts) - counts), counts)
    return order[jumps + np.arange(len(jumps))]
