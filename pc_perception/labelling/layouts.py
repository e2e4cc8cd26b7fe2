"""The folders in which picked frames are handed to a labelling tool."""

from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.records import from_columns
from pc_perception.cloud.scan import Scan
from pc_perception.files import ply
from pc_perception.files.poses import write_poses
from pc_perception.labelling.adapting import write_yaml


@dataclass(frozen=True)
class PickedFrame:
    """Valid points in metres with z up. `pose` is 4 x 4, from those axes into the world."""

    name: str
    xyz: Array
    intensity: Array
    labels: Array
    pose: Array


class PlyLayout:
    """A file for each frame, for CloudCompare."""

    def __init__(self, folder: Path, classes: Classes) -> None:
        self._frames = folder / "frames"
        self._frames.mkdir(parents=True)
        self._colours = np.array(classes.colours, np.uint8)

    def add(self, frame: PickedFrame) -> None:
        """Write one frame."""
        columns = dict(zip("xyz", frame.xyz.T, strict=True))
        columns |= zip(("red", "green", "blue"), self._colours[frame.labels].T, strict=True)
        # CloudCompare loads properties with this prefix as scalar fields, and saves them so.
        columns["scalar_intensity"] = frame.intensity
        columns["scalar_label"] = frame.labels.astype(np.float32)
        ply.write(self._frames / f"{frame.name}.ply", Scan(from_columns(columns)))

    def finish(self) -> dict[str, object]:
        """Returns the training source that reads the folder."""
        return {"path": self._frames.name}


class KittiLayout:
    """A SemanticKITTI sequence, for point_labeler, to which the id 0 means unlabelled."""

    def __init__(self, folder: Path, classes: Classes) -> None:
        self._folder = folder
        self._classes = classes
        self._poses: list[Array] = []
        for name in ("velodyne", "labels"):
            (folder / name).mkdir(parents=True)

    def add(self, frame: PickedFrame) -> None:
        """Write one frame."""
        intensity = np.nan_to_num(frame.intensity, posinf=0, neginf=0)
        remission = intensity / max(intensity.max(), np.finfo(np.float32).tiny)
        points = np.column_stack([frame.xyz, remission]).astype("<f4")
        points.tofile(self._folder / "velodyne" / f"{frame.name}.bin")
        (frame.labels.astype("<u4") + 1).tofile(self._folder / "labels" / f"{frame.name}.label")
        self._poses.append(frame.pose)

    def finish(self) -> dict[str, object]:
        """Returns the training source that reads the folder."""
        poses = np.array(self._poses)
        poses[:, :3, 3] -= poses[0, :3, 3].copy()  # point_labeler lays its tiles from the origin
        write_poses(self._folder / "poses.txt", poses)
        identity = " ".join(map(str, np.eye(3, 4, dtype=int).flat))
        (self._folder / "calib.txt").write_text(f"Tr: {identity}\n")
        ids = {name: label for label, name in enumerate(self._classes.names, 1)}
        comment = "A class that you add goes here, in labels.xml and in train.yaml."
        write_yaml(self._folder / "class_map.yaml", comment, {"format_version": 2, "classes": ids})
        self._write_palette()
        return {"path": "velodyne", "class_map": "class_map.yaml"}

    def _write_palette(self) -> None:
        root = ElementTree.Element("config")
        names = ("unlabeled", *self._classes.names)
        colours = ((0, 0, 0), *self._classes.colours)
        for label, (name, colour) in enumerate(zip(names, colours, strict=True)):
            entry = ElementTree.SubElement(root, "label")
            fields = {"id": str(label), "name": name, "color": " ".join(map(str, colour))}
            for tag, text in (fields | {"root": "classes"}).items():
                ElementTree.SubElement(entry, tag).text = text
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(self._folder / "labels.xml", "utf-8", True)


LAYOUTS: dict[str, type[PlyLayout | KittiLayout]] = {"ply": PlyLayout, "semantickitti": KittiLayout}
