"""How far the score falls when the same scans are changed as other sensors and mounts would."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pc_perception.classes import GROUND, Classes
from pc_perception.cloud.artefacts import false_intensities, under_ground
from pc_perception.cloud.beams import beams_of
from pc_perception.cloud.mount import rotation_from_rpy
from pc_perception.evaluation.metrics import Confusion
from pc_perception.evaluation.truth import TrueScan
from pc_perception.files.class_map import ClassMap, among
from pc_perception.segmenter import BaseSegmenter

UNCHANGED = "unchanged"
_UTM = np.array([627_285.37, 4_841_948.61, 143.29])
_TURNS_DEG = (17, 45, 90, 133, 180, 251, 322)
_TILTS_DEG = ((5, 0), (-5, 0), (0, 5), (0, -5))
_NOISE_SHARES = (0.01, 0.1)
_GHOST_SHARE = 0.02


def _variants(scan: TrueScan, classes: Classes) -> Iterator[tuple[str, TrueScan]]:
    """Each changed scan under the name of its kind of change. A kind may have several."""
    xyz = scan.xyz
    yield UNCHANGED, scan
    yield "no intensity", replace(scan, intensity=np.zeros(len(xyz)))
    yield "intensity times 3,000", replace(scan, intensity=scan.intensity * 3000)
    for name, false in false_intensities(xyz).items():
        yield f"the {name} as intensity", replace(scan, intensity=false)
    for angle in _TURNS_DEG:
        yield "turned about z", replace(scan, xyz=xyz @ rotation_from_rpy(0, 0, angle).T)
    yield "shifted to UTM coordinates", replace(scan, xyz=xyz + _UTM)
    for roll, pitch in _TILTS_DEG:
        yield "tilted by 5 degrees", replace(scan, xyz=xyz @ rotation_from_rpy(roll, pitch, 0).T)
    beams = beams_of(xyz)
    yield "every second beam", scan[beams % 2 == 0]
    yield "every fourth beam", scan[beams % 4 == 0]

    rng = np.random.default_rng(0)
    draw = rng.random(len(xyz))
    noise = rng.uniform(xyz.min(axis=0), xyz.max(axis=0), xyz.shape)
    for share in _NOISE_SHARES:
        noisy = np.where(draw[:, None] < share, noise, xyz)
        unlabelled = scan.class_sets * (draw >= share)
        yield f"{share:.0%} uniform noise", TrueScan(noisy, scan.intensity, unlabelled)
    is_ground = among(scan.class_sets, classes.class_set(GROUND))
    is_ghost = is_ground & (draw * is_ground.mean() < _GHOST_SHARE)
    sunk = np.where(is_ghost[:, None], under_ground(xyz, rng), xyz)
    unlabelled = scan.class_sets * ~is_ghost
    yield f"{_GHOST_SHARE:.0%} from under the ground", TrueScan(sunk, scan.intensity, unlabelled)


def robustness(
    segmenter: BaseSegmenter, scans: Iterable[TrueScan], class_map: ClassMap
) -> dict[str, float]:
    """mIoU under each change. Of several turns or tilts, the worst counts."""
    classes = segmenter.classes
    confusions: dict[tuple[int, str], Confusion] = {}
    for scan in scans:
        for index, (name, changed) in enumerate(_variants(scan, classes)):
            fresh = Confusion(classes, class_map.groups(classes))
            labels = segmenter.segment(changed.xyz, changed.intensity).labels
            confusions.setdefault((index, name), fresh).add(changed.class_sets, labels)
    scores: dict[str, float] = {}
    for (_, name), confusion in confusions.items():
        scores[name] = min(scores.get(name, 100.0), confusion.miou)
    return scores
