"""How far the score falls when the same scans are changed as other sensors and mounts would."""

from collections.abc import Iterable, Iterator

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.beams import beams_of
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.cloud.mount import rotation_from_rpy
from pc_perception.evaluation.metrics import Confusion
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import Cloud
from pc_perception.segmenter import Segmenter

UNCHANGED = "unchanged"
_UTM = np.array([627_285.37, 4_841_948.61, 143.29])


def _variants(
    xyz: Array, intensity: Array, truth: Array
) -> Iterator[tuple[str, Array, Array | None, Array]]:
    yield UNCHANGED, xyz, intensity, truth
    yield "no intensity", xyz, None, truth
    yield "intensity times 3,000", xyz, intensity * 3000, truth
    for angle in (17, 45, 90, 133, 180, 251, 322):
        yield f"turned about z|{angle}", xyz @ rotation_from_rpy(0, 0, angle).T, intensity, truth
    yield "shifted to UTM coordinates", xyz + _UTM, intensity, truth
    for roll, pitch in ((5, 0), (-5, 0), (0, 5), (0, -5)):
        yield (
            f"tilted by 5 degrees|{roll} {pitch}",
            xyz @ rotation_from_rpy(roll, pitch, 0).T,
            intensity,
            truth,
        )
    beams = beams_of(xyz)
    for name, stride in (("every second beam", 2), ("every fourth beam", 4)):
        kept = beams % stride == 0
        yield name, xyz[kept], intensity[kept], truth[kept]
    rng = np.random.default_rng(0)
    draw, noise = rng.random(len(xyz)), rng.uniform(xyz.min(axis=0), xyz.max(axis=0), xyz.shape)
    for share in (0.01, 0.1):
        noisy = np.where(draw[:, None] < share, noise, xyz)
        yield f"{share:.0%} uniform noise", noisy, intensity, truth * (draw >= share)


def robustness(
    segmenter: Segmenter, clouds: Iterable[Cloud], class_map: ClassMap
) -> dict[str, float]:
    """mIoU under each change. Of several turns or tilts, the worst counts."""
    confusions: dict[str, Confusion] = {}
    for cloud in clouds:
        records = cloud.scan.records
        xyz, intensity = xyz_of(records).astype(np.float64), intensity_of(records)
        valid = np.isfinite(xyz).all(axis=1) & xyz.any(axis=1)
        if cloud.ids is None or not valid.any():
            continue
        levels = np.zeros(valid.sum()) if intensity is None else intensity[valid].astype(np.float64)
        truth = class_map.class_sets(cloud.ids[valid], segmenter.classes)
        for name, points, values, sets in _variants(
            xyz[valid] @ cloud.mount.rotation.T, levels, truth
        ):
            confusion = confusions.setdefault(
                name, Confusion(segmenter.classes, class_map.score_groups)
            )
            confusion.add(sets, segmenter.segment(points, values).labels)
    scores: dict[str, float] = {}
    for name, confusion in confusions.items():
        kind = name.partition("|")[0]
        scores[kind] = min(scores.get(kind, 100.0), confusion.miou)
    return scores
