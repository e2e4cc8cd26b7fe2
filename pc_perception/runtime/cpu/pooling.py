"""Pool, Unpool and Label: moving values between voxels, their parents and their points."""

import math

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.runtime.cpu.simd import load16, maximum, store
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.geometry import CHANNEL_STEP
from pc_perception.runtime.host.workspace import Workspace


def pool(space: Workspace, tiles: Tiles, level: int, fine: Array, out: Array) -> None:
    """Fill a level's rows with the maximum over their children."""
    first_child = tiles.first_child[level]
    space.split(len(out), lambda _, start, end: _pool(first_child, fine, out, start, end))


def unpool(
    space: Workspace, tiles: Tiles, level: int, coarse: Array, skip: Array, out: Array
) -> None:
    """Fill a level's rows with their parent's row plus their own."""
    parent = tiles.parent[level]
    space.split(len(out), lambda _, start, end: _unpool(parent, coarse, skip, out, start, end))


def label(space: Workspace, tiles: Tiles, logits: Array) -> tuple[Array, Array]:
    """Each point's class and that class's softmax probability, as new arrays."""
    best = space.buffer("voxel_labels", (len(logits),), np.uint8)
    probability = space.buffer("voxel_confidence", (len(logits),), np.float32)
    space.split(len(logits), lambda _, start, end: _decide(logits, best, probability, start, end))
    return _copy_to_points(tiles.point_voxel, best, probability)


@kernel
def _pool(first_child: Array, fine: Array, out: Array, start: int, end: int) -> None:
    for row in range(start, end):
        for channel in range(0, out.shape[1], CHANNEL_STEP):
            best = load16(fine, first_child[row], channel)
            for child in range(first_child[row] + 1, first_child[row + 1]):
                best = maximum(load16(fine, child, channel), best)
            store(out, row, channel, best)


@kernel
def _unpool(parent: Array, coarse: Array, skip: Array, out: Array, start: int, end: int) -> None:
    for row in range(start, end):
        for channel in range(0, out.shape[1], CHANNEL_STEP):
            value = load16(coarse, parent[row], channel) + load16(skip, row, channel)
            store(out, row, channel, value)


@kernel
def _decide(logits: Array, best: Array, probability: Array, start: int, end: int) -> None:
    for row in range(np.uint32(start), np.uint32(end)):
        winner, top = 0, logits[row, 0]
        for k in range(logits.shape[1]):
            if logits[row, k] > top:
                winner, top = k, logits[row, k]
        partition = np.float32(0)
        for k in range(logits.shape[1]):
            partition += math.exp(logits[row, k] - top)
        best[row], probability[row] = winner, 1 / partition


@kernel
def _copy_to_points(point_voxel: Array, best: Array, probability: Array) -> tuple[Array, Array]:
    labels = np.empty(len(point_voxel), np.uint8)
    confidence = np.empty(len(point_voxel), np.float32)
    for i, voxel in enumerate(point_voxel):
        labels[i] = best[voxel] if voxel >= 0 else INVALID_LABEL
        confidence[i] = probability[voxel] if voxel >= 0 else 0
    return labels, confidence
