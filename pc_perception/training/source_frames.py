"""Lists the frames of one source of training data."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from pc_perception.classes import STREET, Classes
from pc_perception.cloud.location import Frames
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.errors import ConfigError
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import InputOptions
from pc_perception.files.datasets import Frame, labelled_frames, posed_frames
from pc_perception.simulator import varied_scan
from pc_perception.training.config import Source


def frames_of(source: Source, first_scene: int, stack: ExitStack) -> list[Frame]:
    """Those of its `part`. Simulated scenes are numbered from `first_scene`."""
    frames = _all_frames(source, first_scene, stack)
    start, end = (round(share * len(frames)) for share in source.part)
    if start >= end:
        raise ConfigError(f"{source.path}: the part {source.part} of {len(frames)} scans is empty")
    return frames[start:end]


def _all_frames(source: Source, first_scene: int, stack: ExitStack) -> list[Frame]:
    if not source.path:
        seeds = range(first_scene, first_scene + (source.simulated or 0))
        return [Frame(f"scene {seed}", partial(_simulated, seed, source.places)) for seed in seeds]
    given = source.input
    options = InputOptions(
        source.topic,
        Frames(given.base_frame, given.fixed_frame),
        given.odometry,
        Path(source.poses) if source.poses else None,
        given.columns,
    )
    if source.map:
        return posed_frames(Path(source.path), options, stack)
    choice = (source.label_field, source.include, source.exclude)
    return labelled_frames(Path(source.path), options, stack, *choice)


def _simulated(seed: int, places: dict[str, float] | None) -> Cloud:
    scan = varied_scan(seed, places)
    return Cloud(Scan(scan), name=f"scene {seed}", from_file=True, ids=scan["label"])


def class_map_of(source: Source, classes: Classes) -> ClassMap:
    """Its own, or the one that its labels are taken to have."""
    if source.class_map:
        return ClassMap.load(source.class_map)
    if source.simulated:
        return ClassMap(may_be={label: [name] for label, name in enumerate(STREET.names)})
    return ClassMap.identity(classes)
