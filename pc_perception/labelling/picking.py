"""Picks varied frames for a user to correct, and writes them levelled and model-labelled."""

import logging
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.cloud.scan import Cloud
from pc_perception.errors import FileError
from pc_perception.files.clouds import Clouds
from pc_perception.labelling.adapting import write_config
from pc_perception.labelling.layouts import LAYOUTS, PickedFrame
from pc_perception.pipeline import InputSettings, Pipeline
from pc_perception.pipeline.findings import Findings
from pc_perception.segmenter import Segmenter

_CANDIDATES = 300
_logger = logging.getLogger(__name__)


def pick_frames(
    segmenter: Segmenter,
    settings: InputSettings,
    clouds: Clouds,
    count: int,
    folder: Path,
    layout: str = "ply",
) -> list[str]:
    """Fill a new folder with frames, and a config that fine-tunes on them."""
    pipeline = Pipeline(segmenter, **settings.model_copy(update={"fuse": False}).model_dump())
    findings = Findings()
    stride = max(len(clouds) // max(_CANDIDATES, count), 1)
    described = {}
    for index, cloud in enumerate(tqdm(clouds, unit="cloud", leave=False)):
        if index % stride == 0:
            frame = _picked(pipeline, cloud, index, findings)
            if len(frame.xyz):
                described[index] = _describe(frame.xyz, frame.labels, len(segmenter.class_names))
    if not described:
        raise FileError("no cloud has a valid point")
    chosen = {list(described)[k] for k in _spread(np.array(list(described.values())), count)}
    writer = LAYOUTS[layout](folder, segmenter.classes)
    names = []
    for index, cloud in enumerate(clouds):
        if index in chosen:
            frame = _picked(pipeline, cloud, index, findings)
            writer.add(frame)
            names.append(frame.name)
    write_config(folder / "train.yaml", segmenter, writer.finish(), len(names))
    _logger.info("%s", findings.levelling)
    return names


def _picked(pipeline: Pipeline, cloud: Cloud, index: int, findings: Findings) -> PickedFrame:
    frame = findings.note(pipeline.process_cloud(cloud), cloud.name)
    records = cloud.scan.records
    valid = frame.labels != INVALID_LABEL
    intensity = intensity_of(records, pipeline.settings.intensity_field)
    levels = np.zeros(valid.sum()) if intensity is None else intensity[valid]
    pose = np.eye(4) if cloud.location.matrix is None else cloud.location.matrix.copy()
    pose[:3, :3] = pose[:3, :3] @ frame.up.rotation.T
    xyz = frame.levelled(xyz_of(records)[valid])
    return PickedFrame(f"{index:06d}", xyz, levels.astype(np.float32), frame.labels[valid], pose)


def _describe(xyz: Array, labels: Array, classes: int) -> Array:
    """Class histogram of each 45 degree sector, square-rooted to weight rare classes."""
    octant = ((np.arctan2(xyz[:, 1], xyz[:, 0]) + np.pi) * 4 / np.pi).astype(int) % 8
    return np.sqrt(np.bincount(octant * classes + labels, minlength=8 * classes) / len(labels))


def _spread(descriptions: Array, count: int) -> list[int]:
    """The most typical row, and then each time the one least like those chosen."""
    chosen = [int(np.linalg.norm(descriptions - descriptions.mean(axis=0), axis=1).argmin())]
    distance = np.full(len(descriptions), np.inf)
    while len(chosen) < min(count, len(descriptions)):
        distance = np.minimum(
            distance, np.linalg.norm(descriptions - descriptions[chosen[-1]], axis=1)
        )
        distance[chosen] = -1
        chosen.append(int(distance.argmax()))
    return chosen
