"""Backward passes of the CPU kernels, for training."""

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.runtime.cpu.diffconv import score_shrinkage
from pc_perception.runtime.cpu.simd import (
    full_like,
    load4_padded_to_8,
    load8,
    load16,
    multiply_add,
    store,
    total,
    where_greater,
)
from pc_perception.runtime.geometry import CHANNEL_STEP, KEY_WIDTH
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace


def diffconv_backward(
    space: Workspace,
    graph: Graph,
    packed: Array,
    directions: Array,
    roots: Array,
    balance: Array,
    d_out: Array,
) -> tuple[Array, Array]:
    """Gradients of `packed` and `directions`. Each thread scatters into a copy of its own."""
    rows, parts = len(packed), space.parts(len(packed))
    shared = (graph.starts, graph.neighbours, graph.offsets, packed, roots)
    d_packed = np.zeros((parts, *packed.shape), np.float32)
    d_directions = np.zeros((parts, *directions.shape), np.float32)
    d_columns = np.zeros((parts, rows), np.float32)
    d_roots = np.zeros_like(roots)

    def through_gather(part: int, start: int, end: int) -> None:
        outputs = (d_packed[part], d_directions[part], d_roots, d_columns[part])
        _gather_backward(*shared, directions, balance, d_out, *outputs, start, end)

    space.split(rows, through_gather)
    d_sums = d_columns.sum(axis=0)
    space.split(
        rows,
        lambda part, start, end: _attend_backward(
            *shared, d_roots, d_sums, d_packed[part], start, end
        ),
    )
    return sum(d_packed[1:], d_packed[0]), d_directions.sum(axis=0)


def pool_backward(space: Workspace, first_child: Array, fine: Array, d_out: Array) -> Array:
    """The gradient goes to the first child that holds the maximum."""
    d_fine = np.empty_like(fine)
    space.split(
        len(d_out),
        lambda _, start, end: _pool_backward(first_child, fine, d_out, d_fine, start, end),
    )
    return d_fine


def unpool_backward(space: Workspace, first_child: Array, d_out: Array) -> Array:
    """The parents' gradient: the sum over their children."""
    d_coarse = np.empty((len(first_child) - 1, d_out.shape[1]), np.float32)
    space.split(
        len(d_coarse), lambda _, start, end: _sum_children(first_child, d_out, d_coarse, start, end)
    )
    return d_coarse


@kernel
def _gather_backward(
    starts: Array,
    neighbours: Array,
    offsets: Array,
    packed: Array,
    roots: Array,
    directions: Array,
    balance: Array,
    d_out: Array,
    d_packed: Array,
    d_directions: Array,
    d_roots: Array,
    d_columns: Array,
    start: int,
    end: int,
) -> None:
    width = directions.shape[1]
    for row in range(start, end):
        first, last = starts[row], starts[row + 1]
        row_sum = np.float32(0)
        for edge in range(first, last):
            row_sum += roots[edge] * balance[neighbours[edge]]
        share = np.float32(1) / row_sum
        for channel in range(0, width, CHANNEL_STEP):
            d_difference = load16(d_out, row, channel)
            d_best = load16(d_out, row, width + channel)
            d_own = d_difference - d_best + load16(d_out, row, 2 * width + channel)
            store(d_packed, row, channel, load16(d_packed, row, channel) + d_own)

            # Each channel's winning edge is found again, as its place in the row.
            zero = full_like(d_best, 0)
            best, winner = full_like(zero, -np.inf), zero
            for edge in range(first, last):
                value = load16(packed, neighbours[edge], channel)
                d_roots[edge] -= total(d_difference * value)
                for axis in range(3):
                    value = multiply_add(
                        load16(directions, axis, channel), offsets[edge, axis], value
                    )
                winner = where_greater(value, best, full_like(zero, edge - first), winner)
                best = where_greater(value, best, value, best)
            for edge in range(first, last):
                other, miss = neighbours[edge], winner - full_like(zero, edge - first)
                won = where_greater(miss * miss, zero, zero, d_best)
                weight = roots[edge] * balance[other] * share
                d_value = load16(d_packed, other, channel) + won - d_difference * weight
                store(d_packed, other, channel, d_value)
                for axis in range(3):
                    before = load16(d_directions, axis, channel)
                    store(
                        d_directions, axis, channel, multiply_add(won, offsets[edge, axis], before)
                    )

        # So far d_roots holds the final weights' gradient. Undo the two normalisations of Eq. 11.
        mean = np.float32(0)
        for edge in range(first, last):
            mean += d_roots[edge] * roots[edge] * balance[neighbours[edge]] * share
        for edge in range(first, last):
            other = neighbours[edge]
            d_roots[edge] = (d_roots[edge] - mean) * share * balance[other]
            d_columns[other] -= d_roots[edge] * roots[edge] * balance[other]


@kernel
def _attend_backward(
    starts: Array,
    neighbours: Array,
    offsets: Array,
    packed: Array,
    roots: Array,
    d_roots: Array,
    d_sums: Array,
    d_packed: Array,
    start: int,
    end: int,
) -> None:
    queries = packed.shape[1] - 2 * KEY_WIDTH
    keys = queries + KEY_WIDTH
    for row in range(start, end):
        mean = np.float32(0)
        for edge in range(starts[row], starts[row + 1]):
            d_roots[edge] += d_sums[neighbours[edge]]
            mean += d_roots[edge] * roots[edge]
        query = load8(packed, row, queries)
        d_query = full_like(query, 0)
        for edge in range(starts[row], starts[row + 1]):
            other = neighbours[edge]
            key = load8(packed, other, keys) + load4_padded_to_8(offsets, edge, 0)
            d_bounded = np.float32(0.5) * roots[edge] * (d_roots[edge] - roots[edge] * mean)
            shrinkage = score_shrinkage(total(query * key))
            d_score = d_bounded * shrinkage * shrinkage * shrinkage
            d_query = multiply_add(key, d_score, d_query)
            store(d_packed, other, keys, multiply_add(query, d_score, load8(d_packed, other, keys)))
        store(d_packed, row, queries, d_query)


@kernel
def _pool_backward(
    first_child: Array, fine: Array, d_out: Array, d_fine: Array, start: int, end: int
) -> None:
    for row in range(start, end):
        for channel in range(0, fine.shape[1], CHANNEL_STEP):
            best = load16(fine, first_child[row], channel)
            for child in range(first_child[row] + 1, first_child[row + 1]):
                value = load16(fine, child, channel)
                best = where_greater(value, best, value, best)
            left = load16(d_out, row, channel)
            for child in range(first_child[row], first_child[row + 1]):
                won = where_greater(best, load16(fine, child, channel), full_like(left, 0), left)
                store(d_fine, child, channel, won)
                left = left - won


@kernel
def _sum_children(first_child: Array, fine: Array, out: Array, start: int, end: int) -> None:
    for row in range(start, end):
        for channel in range(0, fine.shape[1], CHANNEL_STEP):
            value = load16(fine, first_child[row], channel)
            for child in range(first_child[row] + 1, first_child[row + 1]):
                value = value + load16(fine, child, channel)
            store(out, row, channel, value)
