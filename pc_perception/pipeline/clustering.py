"""Groups the points of things: 20 cm columns of one class that touch, or nearly do."""

import math

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.pipeline.anchor import Affine, anchored
from pc_perception.pipeline.hashing import EMPTY, cell_key, find_slot, new_table

# A label's kind is its place among the things, or one of these.
STANDING, IGNORED = -1, -2
_PER_M = 1 / 0.2
# Columns are linked across a gap that grows with range, as the gaps between returns do.
_EXTRA_COLUMN_EVERY_M = 18.0
_MOST_REACH = 5
# A small group that touches a much larger one is a part of it that was given another class.
_FRAGMENT_SHARE = 0.3
_Z_MARGIN_M = 0.1


@kernel
def _root(parent: Array, column: int) -> int:
    while parent[column] != column:
        parent[column] = parent[parent[column]]
        column = parent[column]
    return column


@kernel
def _find_columns(
    points: Array, kinds: Array, confidence: Array, affine: Affine, kind_count: int
) -> tuple[Array, Array, Array, Array]:
    """The table of the columns that hold things. Each one's place, votes and span of heights."""
    rows = np.flatnonzero(kinds >= 0)
    room = 1 << 11
    while True:
        table = new_table(4 * room)  # most later lookups miss, and so should end at once
        places = np.empty((room, 2), np.int64)
        votes = np.zeros((room, kind_count), np.float32)
        spans = np.empty((room, 2))
        count = 0
        for row in rows:
            x, y, z = anchored(affine, points[row, 0], points[row, 1], points[row, 2])
            across = math.floor(x * _PER_M)
            along = math.floor(y * _PER_M)
            slot = find_slot(table, cell_key(across, along, 0))
            if table[slot, 0] == EMPTY:
                if count == room:
                    break
                table[slot, 0] = cell_key(across, along, 0)
                table[slot, 1] = count
                places[count, 0] = across
                places[count, 1] = along
                spans[count] = z
                count += 1
            column = table[slot, 1]
            votes[column, kinds[row]] += confidence[row]
            spans[column, 0] = min(spans[column, 0], z)
            spans[column, 1] = max(spans[column, 1], z)
        else:
            return table, places[:count], votes[:count], spans[:count]
        room *= 8


@kernel
def _link(
    table: Array, places: Array, votes: Array, reaches: Array, person: int, viewpoint: Array
) -> Array:
    """Each column's group, named by one of its columns."""
    kind = np.array([np.argmax(own) for own in votes])
    parent = np.arange(len(places))
    touching = []
    for column in range(len(places)):
        x, y = places[column, 0], places[column, 1]
        distance = math.hypot(x / _PER_M - viewpoint[0], y / _PER_M - viewpoint[1])
        reach = min(reaches[kind[column]] + int(distance / _EXTRA_COLUMN_EVERY_M), _MOST_REACH)
        for dx in range(reach + 1):
            for dy in range(-reach if dx else 1, reach + 1):
                if dx * dx + dy * dy > reach * reach + 1:
                    continue
                other = table[find_slot(table, cell_key(x + dx, y + dy, 0)), 1]
                if other >= 0 and kind[other] == kind[column]:
                    parent[_root(parent, other)] = _root(parent, column)
                elif other >= 0 and max(dx, abs(dy)) == 1:
                    touching.append((column, other))
    group = np.array([_root(parent, column) for column in range(len(places))])
    weight = np.bincount(group, votes.sum(axis=1), len(group))
    for first, second in touching:
        small, large = group[first], group[second]
        if weight[small] > weight[large]:
            small, large = large, small
        # A person beside a car is small too, and is no part of it.
        is_apart = kind[small] == person and weight[small] > weight[large] / 50
        if weight[small] < _FRAGMENT_SHARE * weight[large] and not is_apart:
            parent[small] = large
    return np.array([_root(parent, column) for column in range(len(places))])


@kernel
def cluster(
    points: Array,
    kinds: Array,
    confidence: Array,
    affine: Affine,
    reaches: Array,
    person: int,
    viewpoint: Array,
) -> tuple[Array, Array, Array]:
    """The rows of the things' points, their groups, and their (n, 3) places in metres.

    `reaches` is each kind's widest gap in columns. A standing point of another class, amid a
    thing's own, is part of the thing.
    """
    table, places, votes, spans = _find_columns(points, kinds, confidence, affine, len(reaches))
    rows = np.empty(len(points), np.int64)
    groups = np.empty(len(points), np.int64)
    xyz = np.empty((len(points), 3))
    if not len(places):
        return rows[:0], groups[:0], xyz[:0]
    group = _link(table, places, votes, reaches, person, viewpoint)
    count = 0
    last_key = column = -1
    for row in range(len(points)):
        if kinds[row] == IGNORED:
            continue
        x, y, z = anchored(affine, points[row, 0], points[row, 1], points[row, 2])
        key = cell_key(math.floor(x * _PER_M), math.floor(y * _PER_M), 0)
        if key != last_key:
            last_key = key
            column = table[find_slot(table, key), 1]
        if column >= 0 and spans[column, 0] - _Z_MARGIN_M < z < spans[column, 1] + _Z_MARGIN_M:
            rows[count] = row
            groups[count] = group[column]
            xyz[count, 0] = x
            xyz[count, 1] = y
            xyz[count, 2] = z
            count += 1
    return rows[:count], groups[:count], xyz[:count]
