"""Finds the 5 m block of each encoded point."""

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.encoding import BLOCK_BITS, INVALID
from pc_perception.runtime.geometry import BLOCK_LEVEL, VOXEL_BITS

KEY_BITS = 32 - BLOCK_BITS
_KEY_MASK = (1 << KEY_BITS) - 1
# Unsigned, because the compiler may assume that a signed product does not overflow.
_MULTIPLIER = np.uint64(0x2545F4914F6CDD1D)
_SPREAD = np.array([sum((v >> b & 1) << 3 * b for b in range(5)) for v in range(32)], np.int32)


def block_coordinates(keys: Array) -> Array:
    """(blocks, 3) from `find_blocks`' keys, modulo 2 ** KEY_BITS."""
    return keys[:, None] >> np.array([2 * KEY_BITS, KEY_BITS, 0]) & _KEY_MASK


def rows_by_block(points: Array) -> tuple[Array, Array, Array]:
    """The blocks' keys, the valid points' rows block by block, and where each block's start."""
    owner = np.empty(len(points), np.int32)
    keys, _ = find_blocks(points, owner, np.empty(len(points), np.uint16))
    return keys, *_sorted_by_block(owner, len(keys))


@kernel
def _sorted_by_block(owner: Array, blocks: int) -> tuple[Array, Array]:
    starts = np.zeros(blocks + 2, np.int64)
    for block in owner:
        if block >= 0:
            starts[block + 2] += 1
    starts = np.cumsum(starts)
    order = np.empty(starts[-1], np.uint32)
    for i, block in enumerate(owner):
        if block >= 0:
            order[starts[block + 1]] = i
            starts[block + 1] += 1
    return order, starts[:-1]


@kernel
def block_key(x: int, y: int, z: int) -> int:
    return (x & _KEY_MASK) << 2 * KEY_BITS | (y & _KEY_MASK) << KEY_BITS | z & _KEY_MASK


@kernel
def find_blocks(points: Array, owner: Array, code: Array) -> tuple[Array, Array]:
    """Number the blocks as they appear, by a hash table that starts small enough for the cache.

    Fills in each point's block and its voxel's place on the Z-curve. Returns the blocks' keys and
    their (blocks, 8) masks of cells.
    """
    bits = 12
    while True:
        table = np.full(1 << bits, -1, np.int32)
        keys = np.empty(len(table) // 2, np.int64)
        words = np.zeros((len(keys), 8), np.int64)
        blocks = block = np.uint32(0)
        last_key = -1
        for i in range(len(points)):
            if points[i, 3] == INVALID:
                owner[i] = -1
                continue
            x = points[i, 0] >> VOXEL_BITS
            y = points[i, 1] >> VOXEL_BITS
            z = points[i, 2] >> VOXEL_BITS
            key = block_key(x >> BLOCK_LEVEL, y >> BLOCK_LEVEL, z >> BLOCK_LEVEL)
            if key != last_key:
                slot = np.uint64(key) * _MULTIPLIER >> np.uint64(64 - bits)
                while table[slot] >= 0 and keys[np.uint32(table[slot])] != key:
                    slot = slot + np.uint64(1) & np.uint64(len(table) - 1)
                if table[slot] < 0:
                    if blocks == len(keys):
                        break
                    table[slot], keys[blocks] = blocks, key
                    blocks = np.uint32(blocks + 1)
                block = np.uint32(table[slot])
                last_key = key
            curve = np.uint16(_SPREAD[x & 31] << 2 | _SPREAD[y & 31] << 1 | _SPREAD[z & 31])
            owner[i], code[i] = block, curve
            words[block, curve >> 12] |= 1 << (curve >> 6 & 63)
        else:
            return keys[:blocks], words[:blocks]
        bits += 3
