"""Attention and DiffConv: what a diffConv layer takes from neighbours, in a pass over edges each.

`pc_perception.nn.edge_list.diffconv` is the definition. Rows of `packed` are [value (H), query (8),
key (8)], rows of the result are [Laplacian difference, position encoding, value], H wide each, and
H is a multiple of 16. A layer that takes an earlier one's attention packs only values.
"""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from pc_perception.arrays import Array, inlined, kernel
from pc_perception.parallel import Part, shared
from pc_perception.runtime.cpu.simd import (
    full_like,
    load4_padded_to_8,
    load8,
    load16,
    maximum,
    multiply_add,
    store,
    totals,
)
from pc_perception.runtime.geometry import CHANNEL_STEP, COLUMN_SCALE, KEY_WIDTH, SCORE_BOUND
from pc_perception.runtime.host.exponential import small_exp
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace

_PARTITION_SCALE = float(1 << 32)


class Attention(NamedTuple):
    """Each edge's square root of its attention, and each column's reciprocal sum of those."""

    graph: Graph
    roots: Array
    balance: Array


def attention(space: Workspace, slot: Hashable, graph: Graph, packed: Array) -> Attention:
    """From the last 16 columns of `packed`. It is valid until the slot is used again."""
    roots = space.buffer(("roots", slot), graph.neighbours.shape, np.float32)
    sums = space.buffer("column_sums", (space.threads, len(packed)), np.uint32)
    sums.fill(0)
    edges = (graph.starts, graph.neighbours, graph.offsets)
    space.share(_attend, len(packed), *edges, packed, roots, sums)
    return Attention(graph, roots, _reciprocal_sums(sums))


def diffconv(
    space: Workspace, attended: Attention, packed: Array, directions: Array, out: Array
) -> None:
    """Fill (n, 3 H) from the first H columns of `packed` and the position encoder's (3, H)."""
    graph, roots, balance = attended
    edges = (graph.starts, graph.neighbours, graph.offsets)
    space.share(_gather, len(packed), *edges, packed, directions, roots, balance, out)


@kernel
def score_shrinkage(score: Any) -> Any:
    """The factor that keeps a score within the bound, without which training diverges."""
    return np.float32(1) / math.sqrt(np.float32(1) + score * score * np.float32(SCORE_BOUND**-2))


@inlined
def _products(packed: Array, centres: Array, neighbours: Array, offsets: Array, edge: int) -> Any:
    """The eight terms of an edge's score (Eq. 9). Beyond the last edge, that one's."""
    at = np.uint64(min(edge, len(centres) - 1))
    width = packed.shape[1] - 2 * KEY_WIDTH
    key = load8(packed, neighbours[at], width + KEY_WIDTH) + load4_padded_to_8(offsets, at, 0)
    return load8(packed, centres[at], width) * key


@shared(rows_per_part=256)
def _attend(
    starts: Array,
    all_neighbours: Array,
    all_offsets: Array,
    packed: Array,
    all_roots: Array,
    all_sums: Array,
    part: Part,
) -> None:
    """Loops run over all of the part's edges at once: a row has too few to predict its end."""
    first = starts[part.start]
    count = np.int64(starts[part.end] - first)
    neighbours = all_neighbours[first : first + count]
    offsets = all_offsets[first : first + count]
    roots = all_roots[first : first + count]
    centres = np.zeros(count, np.uint32)
    for row in range(part.start + 1, part.end):
        centres[starts[row] - first] = 1
    centre = part.start
    for edge in range(count):
        centre += centres[edge]
        centres[edge] = centre

    scores = np.empty((1, count + 8), np.float32)
    for edge in range(0, count, 8):
        terms = (
            _products(packed, centres, neighbours, offsets, edge),
            _products(packed, centres, neighbours, offsets, edge + 1),
            _products(packed, centres, neighbours, offsets, edge + 2),
            _products(packed, centres, neighbours, offsets, edge + 3),
            _products(packed, centres, neighbours, offsets, edge + 4),
            _products(packed, centres, neighbours, offsets, edge + 5),
            _products(packed, centres, neighbours, offsets, edge + 6),
            _products(packed, centres, neighbours, offsets, edge + 7),
        )
        store(scores, 0, edge, totals(terms))
    for edge in range(count):
        score = scores[0, edge]
        roots[edge] = small_exp(np.float32(0.5) * score * score_shrinkage(score))

    # Eq. 10, under the square root of Eq. 11. A running sum in fixed point loses nothing.
    running = np.empty(count + 1, np.int64)
    running[0] = so_far = np.int64(0)
    for edge in range(count):
        so_far += np.int64(roots[edge] * roots[edge] * np.float32(_PARTITION_SCALE))
        running[edge + 1] = so_far
    scales = np.empty(part.end - part.start, np.float32)
    for row in range(part.start, part.end):
        partition = running[starts[row + 1] - first] - running[starts[row] - first]
        scales[row - part.start] = math.sqrt(np.float32(_PARTITION_SCALE) / np.float32(partition))
    sums = all_sums[part.thread]
    for edge in range(count):
        roots[edge] *= scales[centres[edge] - part.start]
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


@shared(rows_per_part=128)
def _gather(
    starts: Array,
    neighbours: Array,
    offsets: Array,
    packed: Array,
    directions: Array,
    roots: Array,
    balance: Array,
    out: Array,
    part: Part,
) -> None:
    width = directions.shape[1]
    for row in range(part.start, part.end):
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
