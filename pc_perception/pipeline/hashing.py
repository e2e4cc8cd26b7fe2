"""Open hash tables of grid cells, for kernels. A table's rows are a key and a value."""

import numpy as np

from pc_perception.arrays import Array, kernel

EMPTY = -1
_MULTIPLIER = np.uint64(0x2545F4914F6CDD1D)
# Cells that are this many apart share a key: 1,600 km across and 3 km up, at 10 cm.
_ACROSS_MASK = (1 << 24) - 1
_UP_MASK = (1 << 15) - 1


@kernel
def cell_key(x: int, y: int, z: int) -> int:
    """Never negative."""
    return (x & _ACROSS_MASK) << 39 | (y & _ACROSS_MASK) << 15 | z & _UP_MASK


@kernel
def first_slot(key: int, size: int) -> int:
    """In a table whose size is a power of two."""
    # Unsigned, because the compiler may assume that a signed product does not overflow.
    mixed = np.uint64(key) * _MULTIPLIER
    mixed = (mixed ^ mixed >> np.uint64(32)) * _MULTIPLIER
    return int(np.int64(mixed >> np.uint64(32))) & (size - 1)


@kernel
def find_slot(table: Array, key: int) -> int:
    """Where a key is, or would go."""
    slot = first_slot(key, len(table))
    while table[slot, 0] != key and table[slot, 0] != EMPTY:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def new_table(entries: int) -> Array:
    """With room for that many."""
    size = 64
    while size < 2 * entries:
        size *= 2
    return np.full((size, 2), EMPTY, np.int64)
