"""Operators over any graph, for the `paper` and `offset` networks. `nn.edge_list` defines them."""

import math

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.runtime.cpu.simd import full_like, load16, maximum, multiply_add, store
from pc_perception.runtime.geometry import ATTENTION_FLOOR, CHANNEL_STEP, EDGE_WIDTH
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace


def attend(
    space: Workspace, graph: Graph, query: Array, key: Array, value: Array, out: Array
) -> None:
    """Attend: the neighbours' mean under masked attention with balanced renormalisation."""
    edges = (graph.starts, graph.neighbours)
    weights = space.buffer("roots", graph.neighbours.shape, np.float32)
    space.split(len(out), lambda _, *part: _roots(*edges, query, key, weights, *part))
    _divide_by_column_sums(graph.neighbours, weights, len(key))
    space.split(len(out), lambda _, *part: _mean(*edges, weights, value, out, *part))


def edge_mean(space: Workspace, graph: Graph, value: Array, out: Array) -> None:
    """EdgeMean: the neighbours' mean under the graph's own weights."""
    edges = (graph.starts, graph.neighbours, np.ascontiguousarray(graph.offsets[:, 3]))
    space.split(len(out), lambda _, *part: _mean(*edges, value, out, *part))


def edge_max(space: Workspace, graph: Graph, limit: int, value: Array, out: Array) -> None:
    """EdgeMax: the maximum over each row's first `limit` neighbours."""
    edges = (graph.starts, graph.neighbours, limit)
    space.split(len(out), lambda _, *part: _maximum(*edges, value, out, *part))


def edge_mlp(
    space: Workspace, graph: Graph, first: Array, second: Array, value: Array | None, out: Array
) -> None:
    """EdgeMlp: the maximum over edges of relu([offset, 1] @ first + value) @ second."""
    edges = (graph.starts, graph.neighbours, graph.offsets)
    values = np.empty((0, EDGE_WIDTH), np.float32) if value is None else value
    space.split(len(out), lambda _, *part: _mlp(*edges, first, second, values, out, *part))


@kernel
def _roots(
    starts: Array, neighbours: Array, query: Array, key: Array, out: Array, start: int, end: int
) -> None:
    for row in range(np.uint32(start), np.uint32(end)):
        top, partition = np.float32(-np.inf), np.float32(0)
        for edge in range(starts[row], starts[row + 1]):
            score, other = np.float32(0), neighbours[edge]
            for channel in range(np.uint32(key.shape[1])):
                score += query[row, channel] * key[other, channel]
            out[edge], top = score, max(top, score)
        for edge in range(starts[row], starts[row + 1]):
            out[edge] = math.exp(out[edge] - top)
            partition += out[edge]
        for edge in range(starts[row], starts[row + 1]):
            out[edge] = math.sqrt(out[edge] / partition + np.float32(ATTENTION_FLOOR))


@kernel
def _divide_by_column_sums(neighbours: Array, weights: Array, columns: int) -> None:
    sums = np.zeros(columns, np.float32)
    for edge in range(len(weights)):
        sums[neighbours[edge]] += weights[edge]
    for edge in range(len(weights)):
        weights[edge] /= sums[neighbours[edge]]


@kernel
def _mean(
    starts: Array, neighbours: Array, weights: Array, value: Array, out: Array, start: int, end: int
) -> None:
    for row in range(start, end):
        total = np.float32(0)
        for edge in range(starts[row], starts[row + 1]):
            total += weights[edge]
        for channel in range(0, out.shape[1], CHANNEL_STEP):
            mean = full_like(load16(value, 0, 0), 0)
            for edge in range(starts[row], starts[row + 1]):
                mean = multiply_add(load16(value, neighbours[edge], channel), weights[edge], mean)
            store(out, row, channel, mean * (np.float32(1) / total))


@kernel
def _maximum(
    starts: Array, neighbours: Array, limit: int, value: Array, out: Array, start: int, end: int
) -> None:
    for row in range(start, end):
        first = starts[row]
        for channel in range(0, out.shape[1], CHANNEL_STEP):
            best = load16(value, neighbours[first], channel)
            for edge in range(first + 1, min(first + limit, starts[row + 1])):
                best = maximum(load16(value, neighbours[edge], channel), best)
            store(out, row, channel, best)


@kernel
def _mlp(
    starts: Array,
    neighbours: Array,
    offsets: Array,
    first: Array,
    second: Array,
    value: Array,
    out: Array,
    start: int,
    end: int,
) -> None:
    hidden = np.empty((1, EDGE_WIDTH), np.float32)
    for row in range(start, end):
        best = full_like(load16(first, 0, 0), -np.inf)
        for edge in range(starts[row], starts[row + 1]):
            total = load16(first, 3, 0)
            if len(value):
                total = total + load16(value, neighbours[edge], 0)
            for axis in range(3):
                total = multiply_add(load16(first, axis, 0), offsets[edge, axis], total)
            store(hidden, 0, 0, maximum(total, 0))
            total = full_like(total, 0)
            for k in range(EDGE_WIDTH):
                total = multiply_add(load16(second, k, 0), hidden[0, k], total)
            best = maximum(total, best)
        store(out, row, 0, best)
