"""The paper's measures for shapes, and its noise study."""

import numpy as np
import torch
from scipy.spatial import KDTree

from pc_perception.arrays import Array
from pc_perception.files.shapes import Shapes
from pc_perception.nn.presets import ObjectShape, logits_of
from pc_perception.nn.shapes import PartsShape
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.training.block_batches import check_labels, packed
from pc_perception.training.checkpoint import Checkpoint

NOISE_POINTS = (1, 10, 50, 100)
_SHAPES_PER_PASS = 16


def score_shapes(checkpoint: Checkpoint, files: list[Shapes], noise: int = 0) -> dict[str, float]:
    """Percentages: a classifier's overall and mean class accuracy, or the mIoU over instances.

    `noise` points of each shape are replaced by uniform ones, which take the nearest part's label.
    """
    shape, rng = checkpoint.shape, np.random.default_rng(0)
    assert isinstance(shape, ObjectShape)
    scores, categories = [], np.concatenate([file.categories for file in files])
    for file in files:
        check_labels(file, shape, len(checkpoint.classes.names))
        for first in range(0, len(file.xyz), _SHAPES_PER_PASS):
            some = slice(first, first + _SHAPES_PER_PASS)
            clean, kinds = file.xyz[some, : shape.points], file.categories[some]
            xyz = clean.copy()
            for cloud in xyz:
                replaced = rng.permutation(len(cloud))[:noise]
                cloud[replaced] = rng.uniform(-1, 1, (len(replaced), 3))
            blocks = packed(shape, list(xyz), kinds)
            with torch.no_grad():
                found = logits_of(checkpoint.network.eval(), blocks, Workspace()).argmax(1).numpy()
            if not isinstance(shape, PartsShape):
                scores += list(found == kinds)
                continue
            assert file.parts is not None
            found = found[blocks.point_voxel].reshape(len(xyz), -1)
            for k, truth in enumerate(file.parts[some]):
                truth = truth[KDTree(clean[k]).query(xyz[k])[1]] if noise else truth[: shape.points]
                scores.append(instance_iou(found[k], truth, shape.parts, kinds[k]))
    if isinstance(shape, PartsShape):
        return {"instance mIoU": 100 * float(np.mean(scores))}
    by_class = [np.mean(np.array(scores)[categories == kind]) for kind in np.unique(categories)]
    return {
        "accuracy": 100 * float(np.mean(scores)),
        "class accuracy": 100 * float(np.mean(by_class)),
    }


def instance_iou(found: Array, truth: Array, parts: tuple[int, ...], category: int) -> float:
    """The mean over the category's parts. By the benchmark's rule, one in neither scores 1."""
    own = sum(parts[:category]) + np.arange(parts[category])[:, None]
    both, either = (
        ((found == own) & (truth == own)).sum(1),
        ((found == own) | (truth == own)).sum(1),
    )
    return float(np.where(either, both / np.maximum(either, 1), 1).mean())
