"""Graphs within isolated blocks, from the points of a level to those of a `source` level."""

from typing import Any

import numpy as np

from pc_perception.arrays import Array, kernel, starts_of
from pc_perception.runtime.host.blocks import Blocks, first_extreme, squared_distances
from pc_perception.runtime.host.exponential import small_exp
from pc_perception.runtime.host.graph import Graph
from pc_perception.runtime.host.workspace import Workspace

DILATIONS = ("none", "squared", "linear", "exponential")


def dilation_factor(strategy: str, density: Array) -> Array:
    """What the squared radius is multiplied by, at densities from 0 to 1. Eq. 8 is "squared"."""
    match strategy:
        case "squared":
            return 1 + density
        case "linear":
            return (1 + density) ** 2
        case "exponential":
            return (1 + np.expm1(density) / np.expm1(1)) ** 2
    return np.ones_like(density)


def block_graph(
    space: Workspace, blocks: Blocks, operator: str, level: int, settings: dict[str, Any]
) -> Graph:
    """Run one of the three operators below."""
    source = settings["source"]
    if operator == "KeyPoints":
        return key_points(blocks, level, source)
    if operator == "BlockNearest":
        return block_nearest(space, blocks, level, source, settings["limit"])
    ball = (settings["radius"], settings["bandwidth"], settings["dilation"])
    return block_ball(space, blocks, level, source, *ball, settings.get("limit", 0))


def block_ball(
    space: Workspace,
    blocks: Blocks,
    level: int,
    source: int,
    radius: float,
    bandwidth: float,
    dilation: str,
    limit: int,
) -> Graph:
    """BlockBall: the density-dilated ball, with exact kernel density (Eq. 7).

    With a `limit` it keeps that many first neighbours, and their offsets. Without, it has neither.
    """
    rows, density = blocks.rows(level), np.zeros(blocks.rows(level), np.float32)
    search = (blocks.xyz[level], blocks.xyz[source], blocks.reach(level, source))
    if dilation != "none":
        fall_off = np.float32(0.5 / bandwidth**2)
        space.split(rows, lambda _, *part: _density(*search, fall_off, density, *part))
        densest = np.maximum.reduceat(density, blocks.starts[level][:-1])
        density /= np.repeat(densest, np.diff(blocks.starts[level]))
    radii = (radius**2 * dilation_factor(dilation, density)).astype(np.float32)
    counts = np.empty(rows, np.uint32)
    space.split(rows, lambda _, *part: _count(*search, radii, counts, *part))
    starts = starts_of(np.minimum(counts, limit) if limit else counts, np.uint32)
    neighbours = np.empty(starts[-1], np.uint32)
    space.split(rows, lambda _, *part: _list(*search, radii, starts, neighbours, *part))
    if limit:
        return _with_offsets(blocks, level, source, starts, neighbours)
    return Graph(starts, neighbours, np.empty((0, 4), np.float32))


def block_nearest(space: Workspace, blocks: Blocks, level: int, source: int, limit: int) -> Graph:
    """BlockNearest: the `limit` nearest, or the whole block, weighted by inverse distance."""
    reach = blocks.reach(level, source)
    starts = starts_of(np.minimum(reach[:, 1] - reach[:, 0], limit), np.uint32)
    neighbours = np.empty(starts[-1], np.uint32)
    search = (blocks.xyz[level], blocks.xyz[source], reach, starts, neighbours)
    space.split(len(reach), lambda _, *part: _nearest(*search, *part))
    return _with_offsets(blocks, level, source, starts, neighbours)


def key_points(blocks: Blocks, level: int, source: int) -> Graph:
    """KeyPoints: one edge of weight one, from each point to itself at a finer level."""
    rows = blocks.key_rows(level, source).astype(np.uint32)
    return _with_offsets(blocks, level, source, np.arange(len(rows) + 1, dtype=np.uint32), rows)


def _with_offsets(blocks: Blocks, level: int, source: int, starts: Array, rows: Array) -> Graph:
    return Graph(starts, rows, _offsets(blocks.xyz[level], blocks.xyz[source], starts, rows))


@kernel
def _density(
    centres: Array, xyz: Array, reach: Array, fall_off: np.float32, out: Array, start: int, end: int
) -> None:
    scratch = np.empty(xyz.shape[1], np.float32)
    for row in range(start, end):
        squared = squared_distances(xyz, reach[row, 0], reach[row, 1], centres[:, row], scratch)
        total = np.float32(0)
        for k in range(len(squared)):
            eighth = squared[k] * fall_off * np.float32(-0.125)
            root = small_exp(eighth) if eighth > -2 else np.float32(0)
            root = (root * root) * (root * root)
            total += root * root
        out[row] = total


@kernel
def _count(
    centres: Array, xyz: Array, reach: Array, radii: Array, out: Array, start: int, end: int
) -> None:
    scratch = np.empty(xyz.shape[1], np.float32)
    for row in range(start, end):
        squared = squared_distances(xyz, reach[row, 0], reach[row, 1], centres[:, row], scratch)
        count, radius = np.int32(0), radii[row]
        for k in range(len(squared)):
            count = np.int32(count + (squared[k] < radius))
        out[row] = count


@kernel
def _list(
    centres: Array,
    xyz: Array,
    reach: Array,
    radii: Array,
    starts: Array,
    out: Array,
    start: int,
    end: int,
) -> None:
    scratch = np.empty(xyz.shape[1], np.float32)
    for row in range(start, end):
        squared = squared_distances(xyz, reach[row, 0], reach[row, 1], centres[:, row], scratch)
        edge, last, radius = np.uint64(starts[row]), np.uint64(starts[row + 1]), radii[row]
        for k in range(len(squared)):
            out[edge] = reach[row, 0] + k
            edge += np.uint64(squared[k] < radius)
            if edge == last:
                break
        out[edge:last] = out[starts[row]]  # only if counting rounded a distance another way


@kernel
def _nearest(
    centres: Array, xyz: Array, reach: Array, starts: Array, out: Array, start: int, end: int
) -> None:
    scratch = np.empty(xyz.shape[1], np.float32)
    for row in range(start, end):
        squared = squared_distances(xyz, reach[row, 0], reach[row, 1], centres[:, row], scratch)
        for edge in range(starts[row], starts[row + 1]):
            place = first_extreme(squared, -1)
            out[edge], squared[place] = reach[row, 0] + place, np.inf


@kernel
def _offsets(centres: Array, xyz: Array, starts: Array, neighbours: Array) -> Array:
    offsets = np.empty((len(neighbours), 4), np.float32)
    for row in range(centres.shape[1]):
        total = np.float32(0)
        for edge in range(starts[row], starts[row + 1]):
            squared = np.float32(0)
            for axis in range(3):
                offsets[edge, axis] = xyz[axis, neighbours[edge]] - centres[axis, row]
                squared += offsets[edge, axis] * offsets[edge, axis]
            offsets[edge, 3] = np.float32(1) / (np.sqrt(squared) + np.float32(1e-8))
            total += offsets[edge, 3]
        for edge in range(starts[row], starts[row + 1]):
            offsets[edge, 3] /= total
    return offsets
