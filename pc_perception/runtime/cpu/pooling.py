"""Pool, Unpool and Label: moving values between voxels, their parents and their points."""

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.parallel import Part, shared
from pc_perception.runtime.cpu.simd import load16, maximum, store
from pc_perception.runtime.cpu.tiling import Tiles
from pc_perception.runtime.geometry import CHANNEL_STEP
from pc_perception.runtime.host.exponential import small_exp
from pc_perception.runtime.host.workspace import Workspace

# A class that is this far behind the best adds nothing to a float32 sum.
_NEGLIGIBLE_LOGIT = np.float32(-16)


def pool(space: Workspace, tiles: Tiles, level: int, fine: Array, out: Array) -> None:
    """Fill a level's rows with the maximum over their children."""
    space.share(_pool, len(out), tiles.first_child[level], fine, out)


def unpool(
    space: Workspace, tiles: Tiles, level: int, coarse: Array, skip: Array, out: Array
) -> None:
    """Fill a level's rows with their parent's row plus their own."""
    space.share(_unpool, len(out), tiles.parent[level], coarse, skip, out)


def label(space: Workspace, tiles: Tiles, logits: Array) -> tuple[Array, Array]:
    """Each point's class and that class's softmax probability, as new arrays."""
    best = space.buffer("voxel_labels", (len(logits),), np.uint8)
    probability = space.buffer("voxel_confidence", (len(logits),), np.float32)
    space.share(_decide, len(logits), logits, best, probability)
    labels = np.empty(len(tiles.point_voxel), np.uint8)
    confidence = np.empty(len(labels), np.float32)
    space.share(
        _copy_to_points, len(labels), tiles.point_voxel, best, probability, labels, confidence
    )
    return labels, confidence


@shared(rows_per_part=512)
def _pool(first_child: Array, fine: Array, out: Array, part: Part) -> None:
    for row in range(part.start, part.end):
        for channel in range(0, out.shape[1], CHANNEL_STEP):
            best = load16(fine, first_child[row], channel)
            for child in range(first_child[row] + 1, first_child[row + 1]):
                best = maximum(load16(fine, child, channel), best)
            store(out, row, channel, best)


@shared(rows_per_part=1024)
def _unpool(parent: Array, coarse: Array, skip: Array, out: Array, part: Part) -> None:
    for row in range(part.start, part.end):
        for channel in range(0, out.shape[1], CHANNEL_STEP):
            value = load16(coarse, parent[row], channel) + load16(skip, row, channel)
            store(out, row, channel, value)


@shared(rows_per_part=512)
def _decide(logits: Array, best: Array, probability: Array, part: Part) -> None:
    """Class by class, so that each loop runs along many rows."""
    own = logits[part.start : part.end]
    by_class = np.empty(own.shape[::-1], np.float32)
    for row in range(len(own)):
        for k in range(len(by_class)):
            by_class[k, row] = own[row, k]
    top = by_class[0].copy()
    winner = np.zeros(len(own), np.int32)
    for k in range(len(by_class)):
        for row in range(len(own)):
            winner[row] = max(winner[row], np.int32(k * (by_class[k, row] > top[row])))
            top[row] = max(top[row], by_class[k, row])
    partition = np.zeros(len(own), np.float32)
    for k in range(len(by_class)):
        for row in range(len(own)):
            behind = max(by_class[k, row] - top[row], _NEGLIGIBLE_LOGIT)
            partition[row] += small_exp(behind * np.float32(1 / 8)) ** 8
    for row in range(len(own)):
        best[part.start + row] = winner[row]
        probability[part.start + row] = np.float32(1) / partition[row]


@shared(rows_per_part=8192)
def _copy_to_points(
    point_voxel: Array,
    best: Array,
    probability: Array,
    labels: Array,
    confidence: Array,
    part: Part,
) -> None:
    for row in range(part.start, part.end):
        voxel = point_voxel[row]
        labels[row] = best[voxel] if voxel >= 0 else INVALID_LABEL
        confidence[row] = probability[voxel] if voxel >= 0 else 0
