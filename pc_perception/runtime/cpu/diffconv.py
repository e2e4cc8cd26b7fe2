"""DiffConv: everything in a diffConv layer that looks at neighbours, in two passes over the edges.

`pc_perception.nn.edge_list.diffconv` is the definition. Rows of `packed` are [value (H), query (8),
key (8)], rows of the result are [Laplacian difference, position encoding, value], H wide each, and
H is a multiple of 16.
"""

import math
from typing import Any

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.runtime.cpu.simd import (
    full_like,
    load4_padded_to_8,
    load8,
    load16,
    maximum,
    multiply_add,
    store,
    total,
)
from pc_perception.runtime.geometry import CHANNEL_STEP, COLUMN_SCALE, KEY_WIDTH, SCORE_BOUND
from pc_perception.runtime.host.exponential import small_exp
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace


def diffconv(
    space: Workspace, graph: Graph, packed: Array, directions: Array, out: Array
) -> tuple[Array, Array]:
    """Fill (n, 3 H) from (n, H + 16) and the position encoder's (3, H) weights.

    Returns what the backward pass reuses: each edge's square root of its attention, and each
    column's reciprocal sum of those.
    """
    rows, edges = len(packed), (graph.starts, graph.neighbours, graph.offsets)
    roots = space.buffer("roots", graph.neighbours.shape, np.float32)
    sums = space.buffer("column_sums", (space.parts(rows), rows), np.uint32)
    space.split(
        rows, lambda part, start, end: _attend(*edges, packed, roots, sums[part], start, end)
    )
    balance = _reciprocal_sums(sums)
    space.split(
        rows,
        lambda _, start, end: _gather(*edges, packed, directions, roots, balance, out, start, end),
    )
    return roots, balance


@kernel
def score_shrinkage(score: Any) -> Any:
    """The factor that keeps a score within the bound, without which training diverges."""
    return np.float32(1) / math.sqrt(np.float32(1) + score * score * np.float32(SCORE_BOUND**-2))


@kernel
def _attend(
    starts: Array,
    neighbours: Array,
    offsets: Array,
    packed: Array,
    roots: Array,
    sums: Array,
    start: int,
    end: int,
) -> None:
    width = packed.shape[1] - 2 * KEY_WIDTH
    for row in range(start, end):  # Eq. 9
        query = load8(packed, row, width)
        for edge in range(starts[row], starts[row + 1]):
            key = load8(packed, neighbours[edge], width + KEY_WIDTH)
            roots[edge] = total(query * (key + load4_padded_to_8(offsets, edge, 0)))
    scores = roots[starts[start] : starts[end]]
    for k in range(len(scores)):
        scores[k] = small_exp(np.float32(0.5) * scores[k] * score_shrinkage(scores[k]))
    sums[:] = 0
    for row in range(start, end):  # Eq. 10, under the square root of Eq. 11
        partition = np.float32(0)
        for edge in range(starts[row], starts[row + 1]):
            partition += roots[edge] * roots[edge]
        scale = np.float32(1) / math.sqrt(partition)
        for edge in range(starts[row], starts[row + 1]):
            roots[edge] *= scale
            sums[neighbours[edge]] += np.int32(roots[edge] * np.float32(COLUMN_SCALE))


@kernel
def _reciprocal_sums(sums: Array) -> Array:
    for part in range(1, len(sums)):
        for column in range(sums.shape[1]):
            sums[0, column] += sums[part, column]
    balance = np.empty(sums.shape[1], np.float32)
    for column in range(len(balance)):
        balance[column] = np.float32(COLUMN_SCALE) / np.float32(sums[0, column])
    return balance


@kernel
def _gather(
    starts: Array,
    neighbours: Array,
    offsets: Array,
    packed: Array,
    directions: Array,
    roots: Array,
    balance: Array,
    out: Array,
    start: int,
    end: int,
) -> None:
    width = directions.shape[1]
    for row in range(start, end):
        for channel in range(0, width, CHANNEL_STEP):
            along_x, along_y = load16(directions, 0, channel), load16(directions, 1, channel)
            along_z = load16(directions, 2, channel)
            own = load16(packed, row, channel)
            best, mean, row_sum = own, full_like(own, 0), np.float32(0)
            for edge in range(starts[row], starts[row + 1]):
                value = load16(packed, neighbours[edge], channel)
                weight = roots[edge] * balance[neighbours[edge]]  # Eq. 11
                row_sum += weight
                mean = multiply_add(value, weight, mean)
                value = multiply_add(along_x, offsets[edge, 0], value)
                value = multiply_add(along_y, offsets[edge, 1], value)
                best = maximum(multiply_add(along_z, offsets[edge, 2], value), best)
            store(out, row, channel, own - mean * (np.float32(1) / row_sum))  # Eq. 3
            store(out, row, width + channel, best - own)
            store(out, row, 2 * width + channel, own)
