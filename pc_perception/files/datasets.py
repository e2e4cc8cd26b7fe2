"""Labelled data sets: lists their scans, and loads one at a time."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.fields import NO_FIELD, column, find_field
from pc_perception.cloud.location import Frames, Location
from pc_perception.cloud.records import before_labelling
from pc_perception.cloud.scan import Cloud
from pc_perception.errors import FileError
from pc_perception.files.bags import Bag, is_bag
from pc_perception.files.bags.clouds import BagClouds
from pc_perception.files.clouds import Clouds, InputOptions, file_cloud, open_clouds
from pc_perception.files.formats import is_chosen, reading, scans_under
from pc_perception.files.raw import read_labels

_INSTANCES = "instance"
_LAS_CLASSES = "classification"
_LABEL_FIELDS = ("label", "labels", "class", "semantic", "objtag", _LAS_CLASSES)


@dataclass(frozen=True)
class Frame:
    """`load()` gives a cloud that has its `ids`."""

    name: str
    load: Callable[[], Cloud]


def label_ids(records: Array, field: str | None) -> Array | None:
    """The named field's values, or those of the first usual label field, if there is one.

    CloudCompare saves every field as float, with NaN where a point has no value: that becomes -1.
    """
    if field == NO_FIELD:
        return np.full(len(records), -1, np.int64)
    field = field or find_field(records, _LABEL_FIELDS)
    if field is None:
        return None
    ids = column(records, field)
    if ids.dtype.kind == "f":
        ids = np.where(np.isfinite(ids), ids, -1)
        if (ids % 1).any():
            raise ValueError(
                f"the label field {field!r} holds {ids[ids % 1 != 0][0]}, not a class id"
            )
    return ids.astype(np.int64)


def labelled_frames(
    root: Path,
    options: InputOptions,
    stack: ExitStack,
    field: str | None = None,
    include: tuple[str, ...] = (),
    exclude: tuple[str, ...] = (),
) -> list[Frame]:
    """The labelled scans of a bag, file or folder. The patterns match paths from the right."""
    if is_bag(root):
        bag = _BagAtRandom(root, options, stack)
        return [bag.frame(cloud, field) for cloud in open_clouds(root, options, stack)]
    if not root.exists():
        raise FileError(f"cannot read {root}: No such file or directory")
    lidarseg = _lidarseg_files(root)
    paths = sorted(lidarseg) or (scans_under(root) if root.is_dir() else [root])
    frames: list[Frame] = []
    for path in paths:
        if not is_chosen(path, include, exclude):
            continue
        labels = lidarseg.get(path) or _label_file(path)
        if labels or field == NO_FIELD or path.suffix.lower() != ".bin":
            name = str(path.relative_to(root)) if root.is_dir() else path.name
            load = partial(_load_file, path, None if field else labels, field, options, len(frames))
            frames.append(Frame(name, load))
    if not frames:
        raise FileError(f"{root} holds no labelled scans")
    return frames


def posed_frames(root: Path, options: InputOptions, stack: ExitStack) -> list[Frame]:
    """Those clouds of a drive that have a pose, without labels."""
    clouds = (cloud for cloud in open_clouds(root, options, stack) if cloud.location.is_fixed)
    if is_bag(root):
        bag = _BagAtRandom(root, options, stack)
        frames = [bag.frame(cloud, NO_FIELD) for cloud in clouds]
    else:
        folder = root if root.is_dir() else root.parent
        frames = [
            Frame(c.name, partial(_load_posed, folder / c.name, options, c.location))
            for c in clouds
        ]
    if not frames:
        raise FileError(f"no cloud of {root} has a pose: give the source its `poses`")
    return frames


def _load_posed(path: Path, options: InputOptions, location: Location) -> Cloud:
    return replace(file_cloud(path, options), location=location)


def _label_file(scan: Path) -> Path | None:
    name = scan.with_suffix(".label").name
    places = (scan.absolute().parent.parent / "labels" / name, scan.parent / name)
    return next((place for place in places if place.is_file()), None)


def _lidarseg_files(root: Path) -> dict[Path, Path]:
    """Scan to label file, from the tables of a nuScenes folder."""
    files = {}
    for table in root.glob("v1.0-*/lidarseg.json"):
        with reading(table):
            rows = json.loads(table.read_bytes())
            labels = {row["sample_data_token"]: root / row["filename"] for row in rows}
            for row in json.loads(table.with_name("sample_data.json").read_bytes()):
                if row["token"] in labels and (root / row["filename"]).is_file():
                    files[root / row["filename"]] = labels[row["token"]]
    return files


def _truth_of(records: Array, field: str | None) -> Array:
    """Without the labels that we predicted, unless they are asked for and there are no others."""
    before = before_labelling(records)
    return records if field and not find_field(before, [field]) else before


def _with_ids(
    cloud: Cloud, field: str | None, options: InputOptions, labels: Path | None = None
) -> Cloud:
    records = cloud.scan.records
    if options.is_scored:
        records = _truth_of(records, field)
    instances = None
    if labels is None:
        ids = label_ids(records, field)
        instances = label_ids(records, _INSTANCES) if find_field(records, [_INSTANCES]) else None
    elif labels.suffix == ".label":
        ids, instances = read_labels(labels)
    else:
        ids = np.fromfile(labels, np.uint8)
    if ids is None:
        names = ", ".join(records.dtype.names or ())
        ours = "; `label` is our own prediction, unless --label-field says otherwise"
        is_ours = records is not cloud.scan.records
        raise ValueError(f"it has no label field among {names}{ours if is_ours else ''}")
    if len(ids) != len(records):
        raise ValueError(f"it holds {len(ids)} labels for {len(records)} points")
    scan = cloud.scan
    is_own_truth = labels is None and (field or find_field(records, _LABEL_FIELDS)) == _LAS_CLASSES
    if is_own_truth and scan.excluded is not None:  # then 7 and 18 are ids, and do not mean noise
        scan = replace(scan, excluded=records["withheld"] != 0)
    return replace(cloud, scan=scan, ids=ids, instances=instances)


def _load_file(
    path: Path, labels: Path | None, field: str | None, options: InputOptions, index: int
) -> Cloud:
    cloud = file_cloud(path, options, index)
    with reading(labels or path):
        return _with_ids(cloud, field, options, labels)


class _BagAtRandom:
    """Each process opens the bag for itself, since forked ones would share a file offset."""

    def __init__(self, path: Path, options: InputOptions, stack: ExitStack) -> None:
        self._path = path
        self._topic = options.topic
        self._stack = stack
        self._by_process: dict[int, BagClouds] = {}

    def frame(self, cloud: Cloud, field: str | None) -> Frame:
        return Frame(cloud.name, partial(self._load, cloud.time_ns, cloud.location, field))

    def _load(self, time_ns: int, location: Location, field: str | None) -> Cloud:
        if os.getpid() not in self._by_process:
            bag = self._stack.enter_context(Bag(self._path))
            self._by_process[os.getpid()] = BagClouds(bag, self._topic, Frames(base=""))
        cloud = replace(self._by_process[os.getpid()].cloud_at(time_ns), location=location)
        with reading(self._path):
            return _with_ids(cloud, field, InputOptions())


def labelled_clouds(
    root: Path, options: InputOptions, stack: ExitStack, field: str | None
) -> Clouds:
    """The same clouds as `labelled_frames`, for reading in order."""
    if not is_bag(root):
        frames = labelled_frames(root, options, stack, field)
        loaded = Clouds(
            len(frames), lambda: (replace(f.load(), name=f.name) for f in frames), set()
        )
        return loaded.posed_by(options.poses)
    clouds = open_clouds(root, options, stack)

    def iterate() -> Iterator[Cloud]:
        for cloud in clouds:
            with reading(root):
                empty = replace(cloud, ids=np.zeros(0, np.int64))
                labelled = _with_ids(cloud, field, options) if len(cloud.scan.records) else empty
            yield labelled

    return replace(clouds, iterate=iterate)
