"""Picks varied frames for a user to correct, and writes them levelled and model-labelled."""

import logging
from pathlib import Path

import numpy as np
from ruamel.yaml import YAML
from tqdm import tqdm

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.cloud.records import from_columns
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.errors import FileError
from pc_perception.files import ply
from pc_perception.files.clouds import Clouds
from pc_perception.pipeline import InputSettings, Pipeline
from pc_perception.pipeline.findings import Findings
from pc_perception.resources import SHARE
from pc_perception.segmenter import Segmenter

_CANDIDATES = 300
_logger = logging.getLogger(__name__)


def pick_frames(
    segmenter: Segmenter, settings: InputSettings, clouds: Clouds, count: int, folder: Path
) -> list[str]:
    """Fill a new folder with frames/*.ply and a config that fine-tunes on them."""
    pipeline = Pipeline(segmenter, **settings.model_dump())
    findings = Findings()
    stride = max(len(clouds) // max(_CANDIDATES, count), 1)
    described = {}
    for index, cloud in enumerate(tqdm(clouds, unit="cloud", leave=False)):
        if index % stride == 0:
            xyz, _, labels = _levelled(pipeline, cloud, findings)
            if len(xyz):
                described[index] = _describe(xyz, labels, len(segmenter.class_names))
    if not described:
        raise FileError("no cloud has a valid point")
    chosen = {list(described)[k] for k in _spread(np.array(list(described.values())), count)}
    (folder / "frames").mkdir(parents=True)
    names = []
    colours = np.array(segmenter.classes.colours, np.uint8)
    for index, cloud in enumerate(clouds):
        if index in chosen:
            xyz, intensity, labels = _levelled(pipeline, cloud, findings)
            columns = dict(zip("xyz", xyz.T, strict=True))
            columns |= zip(("red", "green", "blue"), colours[labels].T, strict=True)
            # CloudCompare loads properties with this prefix as scalar fields, and saves them so.
            columns |= {"scalar_intensity": intensity, "scalar_label": labels.astype(np.float32)}
            names.append(f"{index:06d}.ply")
            ply.write(folder / "frames" / names[-1], Scan(from_columns(columns)))
    _write_config(segmenter, folder / "train.yaml")
    _logger.info("%s", findings.levelling)
    return names


def _levelled(pipeline: Pipeline, cloud: Cloud, findings: Findings) -> tuple[Array, Array, Array]:
    """The valid points in metres with z up, their intensities and their labels."""
    frame = findings.note(pipeline.process_cloud(cloud), cloud.name)
    records = cloud.scan.records
    valid = frame.labels != INVALID_LABEL
    intensity = intensity_of(records, pipeline.settings.intensity_field)
    levels = np.zeros(valid.sum()) if intensity is None else intensity[valid]
    return frame.levelled(xyz_of(records)[valid]), levels.astype(np.float32), frame.labels[valid]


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


def _write_config(segmenter: Segmenter, path: Path) -> None:
    classes, writer = segmenter.classes, YAML()
    writer.default_flow_style = None
    weights = segmenter.model.path.with_suffix(".pt")
    config = {
        "format_version": 2,
        "start_from": weights.stem if weights.is_relative_to(SHARE) else str(weights.resolve()),
        "classes": dict(zip(classes.names, map(list, classes.colours), strict=True)),
        "train": [{"path": "frames"}],
        "steps": 1500,
        "minutes": 8,
        "learning_rate": 0.002,
    }
    with path.open("w", encoding="utf-8") as file:
        file.write(
            "# A label is its class's place in `classes`, from 0. Add your own at the end.\n"
        )
        writer.dump(config, file)
