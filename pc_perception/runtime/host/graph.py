"""The sparse graph that operators gather over."""

from dataclasses import dataclass

from pc_perception.arrays import Array


@dataclass(frozen=True)
class Graph:
    """Compressed sparse rows, none of which is empty."""

    starts: Array  # (n + 1,) uint32
    neighbours: Array  # (edges,) uint32
    offsets: Array  # (edges, 4) float32: neighbour minus centre, then a weight or a zero
