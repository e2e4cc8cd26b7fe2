"""How many rows the buffers and engines have room for, which scans of one sensor leave alone."""

from typing import NamedTuple

from pc_perception.arrays import ceil_div
from pc_perception.runtime.geometry import BLOCK_LEVEL

# Any tensor's rows are aligned to 256 bytes at a multiple of this.
ROW_STEP = 128
_HEADROOM = 1.25
# Engines work on every row of a bucket, so one that has stayed too large is made smaller.
_REVIEW_SCANS = 50
_WASTEFUL_SHARE = 0.75


class Sizes(NamedTuple):
    """Points, and voxels by level."""

    points: int
    levels: tuple[int, ...]


NOTHING = Sizes(0, (0,) * (BLOCK_LEVEL + 1))


def whole_steps(rows: float) -> int:
    """Rounded up to a multiple of the step, and at least one."""
    return max(ceil_div(int(rows), ROW_STEP), 1) * ROW_STEP


def _larger(first: Sizes, second: Sizes) -> Sizes:
    return Sizes(max(first.points, second.points), tuple(map(max, first.levels, second.levels)))


def _with_headroom(sizes: Sizes) -> Sizes:
    levels = tuple(whole_steps(_HEADROOM * rows) for rows in sizes.levels)
    return Sizes(whole_steps(_HEADROOM * sizes.points), levels)


class Buckets:
    """`room` changes only when a scan overflows it, or when many have left much of it empty."""

    def __init__(self) -> None:
        self.room = _with_headroom(NOTHING)
        self._peak = NOTHING
        self._scans = 0

    def grow_for(self, sizes: Sizes) -> bool:
        """Make room. Returns whether there was too little."""
        if _larger(self.room, sizes) == self.room:
            return False
        self.room = _larger(self.room, _with_headroom(sizes))
        return True

    def note(self, sizes: Sizes) -> None:
        """Take the sizes of a scan that is done."""
        self._peak = _larger(self._peak, sizes)
        self._scans += 1
        if self._scans == _REVIEW_SCANS:
            enough = _with_headroom(self._peak)
            if enough.levels[0] < _WASTEFUL_SHARE * self.room.levels[0]:
                self.room = enough
            self._peak = NOTHING
            self._scans = 0
