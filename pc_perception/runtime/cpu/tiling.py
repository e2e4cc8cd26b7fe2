"""Tile: packs a cloud's occupied voxels, level by level, sorted by block and then along a Z-curve.

No points are sorted. A block holds a 512-bit mask of its level-2 voxels, here called cells, and a
cell a 64-bit mask of its finest voxels. A voxel's row is the number of set bits before its own, and
the other levels are those masks' non-zero bytes and words. Time and memory are linear in points.
"""

from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.encoding import NO_INTENSITY
from pc_perception.parallel import Part, shared
from pc_perception.runtime.cpu.simd import count_bits
from pc_perception.runtime.geometry import BLOCK_BUDGET, BLOCK_LEVEL, VOXEL_BITS
from pc_perception.runtime.host.block_keys import KEY_BITS, block_key, find_blocks
from pc_perception.runtime.host.moments import COUNT, RANK, RANKED, XY_SQUARED, Z_SQUARED, X, Y, Z
from pc_perception.runtime.host.workspace import Workspace

_IN_PARENT = (2 << VOXEL_BITS) - 1
_STEPS = np.array([(x, y, z) for x in (-1, 0, 1) for y in (-1, 0, 1) for z in (-1, 0, 1)])
# One step from an octant lands in a neighbour of the parent, at another octant.
_LANDING = (np.arange(8)[:, None] >> np.array([2, 1, 0]) & 1)[:, None] + _STEPS
_PARENT_STEP = (((_LANDING >> 1) + 1) @ np.array([9, 3, 1])).astype(np.uint8)
_OCTANT = ((_LANDING & 1) @ np.array([4, 2, 1])).astype(np.uint8)


@dataclass(frozen=True)
class Tiles:
    """The voxel levels of one cloud. Each dict is keyed by level."""

    point_voxel: Array  # (N,) row at level 0, or -1 for an invalid point
    moments: Array  # (n0, 8) int64
    parent: dict[int, Array]  # levels 0 to 4: (n,) row one level up
    first_child: dict[int, Array]  # levels 1 to 5: (n + 1,) rows one level down
    position: dict[int, Array]  # levels 1 to 4: (n, 3) fixed-point centroids
    adjacent: dict[int, Array]  # levels 2 to 5: (n, 27) rows, or -1 where empty

    def rows(self, level: int) -> int:
        """Occupied voxels at a level."""
        return len(self.parent[level]) if level < BLOCK_LEVEL else len(self.adjacent[level])

    def block_starts(self, level: int) -> Array:
        """(blocks + 1,) each block's first row at a level."""
        starts = self.first_child[BLOCK_LEVEL]
        for above in range(BLOCK_LEVEL - 1, level, -1):
            starts = self.first_child[above][starts]
        return starts


def tile(space: Workspace, points: Array) -> Tiles:
    """Build the levels of an encoded (N, 4) cloud."""
    # Holds each point's block, then its cell, then its voxel.
    owner = space.buffer("point_voxel", (len(points),), np.int32)
    code = space.buffer("point_code", (len(points),), np.uint16)
    keys, words = find_blocks(points, owner, code)
    order = np.argsort(keys)
    cell_words = _find_cells(owner, code, words, order)
    cell_bytes, words = cell_words.view(np.uint8), words[order].ravel()
    block_bytes = words.view(np.uint8)
    masks = {
        5: np.packbits(words != 0, bitorder="little"),
        4: _non_zero(np.packbits(block_bytes != 0, bitorder="little")),
        3: _non_zero(block_bytes),
        2: np.packbits(cell_bytes != 0, bitorder="little"),
    }
    adjacent = np.empty((len(keys), 27), np.int32)
    space.share(_adjacent_blocks, len(keys), keys[order], adjacent)
    tiles = Tiles(owner, np.empty(0), {}, {}, {}, {BLOCK_LEVEL: adjacent})
    for level, mask in masks.items():
        tiles.first_child[level], tiles.parent[level - 1] = _families(mask)
        if level > 2:
            octant, children = _octants(mask, tiles.first_child[level])
            adjacent = space.buffer(("adjacent", level), (len(octant), 27), np.int32)
            family = (tiles.adjacent[level], tiles.parent[level - 1], octant, children)
            space.share(_adjacent_voxels, len(octant), *family, adjacent)
            tiles.adjacent[level - 1] = adjacent
    kept, tiles.first_child[1], tiles.parent[0] = _thin(
        _non_zero(cell_bytes), tiles.block_starts(1)
    )
    moments = space.buffer("moments", (tiles.rows(0), 8), np.int64)
    corners = np.empty((tiles.rows(0), 3), np.int32)
    space.share(_find_rows, len(points), code, cell_words, _first_voxels(cell_words), kept, owner)
    shards = space.parts(len(moments))
    space.share(_accumulate, shards, shards, points, owner, moments, corners)
    for level in range(1, BLOCK_LEVEL):
        position = tiles.position[level] = np.empty((tiles.rows(level), 3), np.int32)
        below = (moments, corners) if level == 1 else (tiles.position[level - 1],)
        average = _point_centroids if level == 1 else _centroids
        space.share(average, len(position), *below, tiles.first_child[level], position)
    return Tiles(owner, moments, tiles.parent, tiles.first_child, tiles.position, tiles.adjacent)


@kernel
def _bits_below(word: int, bit: int) -> int:
    return count_bits(word & ((1 << bit) - 1))


@kernel
def _find_cells(owner: Array, code: Array, words: Array, order: Array) -> Array:
    first = np.empty(words.shape, np.int32)
    cells = 0
    for block in order:
        for word in range(8):
            first[block, word] = cells
            cells += count_bits(words[block, word])
    cell_words = np.zeros(cells, np.int64)
    for i in range(len(owner)):
        block, curve = owner[i], code[i]
        if block >= 0:
            at = (np.uint32(block), curve >> 12)
            cell = np.uint32(first[at] + _bits_below(words[at], curve >> 6 & 63))
            owner[i] = cell
            cell_words[cell] |= 1 << (curve & 63)
    return cell_words


@kernel
def _non_zero(masks: Array) -> Array:
    packed = np.empty(len(masks) + 1, np.uint8)
    count = 0
    for mask in masks:
        packed[count] = mask
        count += mask != 0
    return packed[:count]


@kernel
def _families(masks: Array) -> tuple[Array, Array]:
    """From each voxel's mask of children, which is never empty: its first, and their parents."""
    first = np.empty(len(masks) + 1, np.int32)
    parent = np.empty(8 * len(masks), np.int32)
    count = np.uint64(0)
    for row in range(len(masks)):
        first[row] = count
        for child in range(8):  # the next voxel overwrites those that are too many
            parent[count + np.uint64(child)] = row
        count += np.uint64(count_bits(masks[row]))
    first[-1] = count
    return first, parent[:count]


@kernel
def _octants(masks: Array, first: Array) -> tuple[Array, Array]:
    """Each child's octant, and each voxel's children by octant, after a row for a missing voxel."""
    octants = np.empty(first[-1] + 1, np.uint8)
    children = np.full((len(masks) + 1, 8), -1, np.int32)
    for row in range(len(masks)):
        child = np.uint32(first[row])
        for octant in range(8):
            occupied = masks[row] >> octant & 1
            octants[child] = octant
            children[row + 1, octant] = (child + 1) * occupied - 1
            child = np.uint32(child + occupied)
    return octants[:-1], children


@shared(rows_per_part=64)
def _adjacent_blocks(keys: Array, adjacent: Array, part: Part) -> None:
    """A block's 27 binary searches go in step, so that none waits for its own loads."""
    wanted = np.empty(27, np.int64)
    low = np.empty(27, np.uint32)
    for block in range(part.start, part.end):
        key = keys[block]
        x, y, z = key >> 2 * KEY_BITS, key >> KEY_BITS, key
        for k in range(27):
            wanted[k] = block_key(x + _STEPS[k, 0], y + _STEPS[k, 1], z + _STEPS[k, 2])
            low[k] = 0
        size = len(keys)
        while size > 1:
            half = size >> 1
            for k in range(27):
                low[k] += half * (keys[np.uint32(low[k] + half)] <= wanted[k])
            size -= half
        for k in range(27):
            adjacent[block, k] = (low[k] + 1) * (keys[low[k]] == wanted[k]) - 1


@shared(rows_per_part=1024)
def _adjacent_voxels(
    above: Array, parent: Array, octant: Array, children: Array, adjacent: Array, part: Part
) -> None:
    for row in range(part.start, part.end):
        up, own = np.uint32(parent[row]), octant[row]
        for k in range(27):
            uncle = np.uint32(above[up, _PARENT_STEP[own, k]] + 1)
            adjacent[row, k] = children[uncle, _OCTANT[own, k]]


@kernel
def _thin(masks: Array, block_starts: Array) -> tuple[Array, Array, Array]:
    """Give each finest voxel a row. In a block over budget, evenly spaced voxels share the row of
    the sibling before them. A first child always has its own, so the coarser levels are whole."""
    kept = np.empty(8 * len(masks), np.int32)
    parent = np.empty(8 * len(masks), np.int32)
    first = np.empty(len(masks) + 1, np.int32)
    voxels = rows = 0
    for block in range(len(block_starts) - 1):
        start, end = block_starts[block], block_starts[block + 1]
        spare = 0
        for row in range(start, end):
            spare += count_bits(masks[row]) - 1
        allowed = min(spare, max(BLOCK_BUDGET - (end - start), 0))
        credit = 0
        for row in range(start, end):
            first[row] = rows
            if allowed == spare:  # as in `_families`, with no branch to mispredict
                for child in range(8):
                    parent[np.uint64(rows + child)] = row
                    kept[np.uint64(voxels + child)] = rows + child
                rows += count_bits(masks[row])
                voxels += count_bits(masks[row])
                continue
            for child in range(count_bits(masks[row])):
                credit += allowed if child else spare
                if credit >= spare:
                    credit -= spare
                    parent[rows] = row
                    rows += 1
                kept[voxels] = rows - 1
                voxels += 1
    first[-1] = rows
    return kept[:voxels], first, parent[:rows]


@kernel
def _first_voxels(cell_words: Array) -> Array:
    first = np.empty(len(cell_words), np.int32)
    voxels = 0
    for cell in range(len(cell_words)):
        first[cell] = voxels
        voxels += count_bits(cell_words[cell])
    return first


@shared(rows_per_part=8192)
def _find_rows(
    code: Array, cell_words: Array, first: Array, kept: Array, owner: Array, part: Part
) -> None:
    """Replace each point's cell by its row at level 0."""
    for i in range(part.start, part.end):
        if owner[i] >= 0:
            own = np.uint32(owner[i])
            owner[i] = kept[np.uint32(first[own] + _bits_below(cell_words[own], code[i] & 63))]


@shared(rows_per_part=1)
def _accumulate(
    shards: int, points: Array, owner: Array, moments: Array, corners: Array, part: Part
) -> None:
    """A shard is a range of voxels. Each looks through all the points for its own."""
    start = len(moments) * part.start // shards
    end = len(moments) * part.end // shards
    moments[start:end] = 0
    for i in range(len(points)):
        if not start <= owner[i] < end:
            continue
        row = np.uint32(owner[i])
        x, y, z = points[i, 0] & _IN_PARENT, points[i, 1] & _IN_PARENT, points[i, 2] & _IN_PARENT
        rank = points[i, 3]
        for axis in range(3):
            corners[row, axis] = points[i, axis] & ~_IN_PARENT
        moments[row, X] += x
        moments[row, Y] += y
        moments[row, Z] += z
        moments[row, COUNT] += 1
        moments[row, XY_SQUARED] += x * x + y * y
        moments[row, Z_SQUARED] += z * z
        moments[row, RANK] += rank
        moments[row, RANKED] += rank != NO_INTENSITY


@shared(rows_per_part=2048)
def _point_centroids(
    moments: Array, corners: Array, first_child: Array, position: Array, part: Part
) -> None:
    for row in range(part.start, part.end):
        first = np.uint32(first_child[row])
        x = y = z = count = 0
        for child in range(first, np.uint32(first_child[row + 1])):
            x += moments[child, X]
            y += moments[child, Y]
            z += moments[child, Z]
            count += moments[child, COUNT]
        position[row, 0] = corners[first, 0] + int(x / count)
        position[row, 1] = corners[first, 1] + int(y / count)
        position[row, 2] = corners[first, 2] + int(z / count)


@shared(rows_per_part=2048)
def _centroids(below: Array, first_child: Array, position: Array, part: Part) -> None:
    """The mean of the children's centroids, which a denser sensor does not move."""
    for row in range(part.start, part.end):
        first = np.uint32(first_child[row])
        end = np.uint32(first_child[row + 1])
        x = y = z = 0
        for child in range(first, end):
            x += below[child, 0]
            y += below[child, 1]
            z += below[child, 2]
        position[row, 0] = np.floor(x / (end - first))
        position[row, 1] = np.floor(y / (end - first))
        position[row, 2] = np.floor(z / (end - first))
