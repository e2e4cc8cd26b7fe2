"""The random draws that places and things are made from."""

import math
from collections.abc import Iterator, Mapping
from random import Random
from typing import TypeVar

_Option = TypeVar("_Option")


class Dice(Random):
    """Python's generator, which draws single numbers ten times as fast as NumPy's."""

    def chance(self, share: float) -> bool:
        """True in that share of calls."""
        return self.random() < share

    def pick(self, odds: Mapping[_Option, float]) -> _Option:
        """One of the keys, in proportion to its value."""
        return self.choices(list(odds), list(odds.values()))[0]

    def scale(self, low: float, high: float) -> float:
        """Uniform in the logarithm, for a size that spans orders of magnitude."""
        return low * (high / low) ** self.random()

    def around(self, reach: float) -> float:
        """Uniform from minus to plus the reach."""
        return self.uniform(-reach, reach)

    def heading(self) -> float:
        """Any angle, in radians."""
        return self.uniform(0, math.tau)

    def spots(self, start: float, end: float, least: float, mean: float) -> Iterator[float]:
        """Places along a line, each `least` plus about `mean` beyond the last."""
        spot = start + self.expovariate(1 / mean)
        while spot < end:
            yield spot
            spot += least + self.expovariate(1 / mean)

    def stretches(
        self, start: float, end: float, shortest: float, longest: float
    ) -> Iterator[tuple[float, float]]:
        """The starts and ends of pieces that cover a line."""
        while start < end:
            stop = start + self.uniform(shortest, longest)
            if end - stop < shortest:
                stop = end
            yield start, stop
            start = stop
