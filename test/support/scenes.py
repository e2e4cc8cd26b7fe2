"""Plain simulated scenes, and a segmenter that knows their true labels."""

import itertools

import numpy as np

from pc_perception.classes import ROAD, STREET
from pc_perception.cloud.encoding import INVALID, encode
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.location import UNKNOWN
from pc_perception.cloud.scan import Scan
from pc_perception.files import pcd
from pc_perception.parallel import Crew
from pc_perception.pipeline import Pipeline
from pc_perception.pipeline.anchor import Anchor
from pc_perception.pipeline.labelled import LabelledCloud
from pc_perception.pipeline.levelling import stated_up
from pc_perception.segmenter import BaseSegmenter
from pc_perception.simulator import PLACES, SENSORS
from pc_perception.simulator.dice import Dice
from pc_perception.simulator.drive import Walker, drive
from pc_perception.simulator.site import Site
from pc_perception.simulator.solids import Surface

EVERYWHERE = (-60, 60)


def road():
    site = Site(Dice(0))
    site.fixed.slab(Surface(ROAD, 0.3), EVERYWHERE, EVERYWHERE, 0)
    return site


def labelled(xyz, labels, confidence=None):
    anchor = Anchor.of(stated_up(UNKNOWN), UNKNOWN, "", np.zeros(3), is_map=False)
    confidence = np.ones(len(xyz), np.float32) if confidence is None else confidence
    return LabelledCloud(encode(xyz), labels.astype(np.uint8), confidence, STREET, anchor)


class Oracle:
    """A pipeline whose network says what it is told to, so that a test is of the pipeline alone."""

    name = "oracle"
    encodes = False
    crew = Crew(2)

    def __init__(self, **settings):
        self.pipeline = Pipeline(BaseSegmenter(self, STREET, isolated=False), **settings)

    def run(self, points):
        labels = np.where(points[:, 3] == INVALID, 255, np.resize(self._labels, len(points)))
        return labels.astype(np.uint8), np.full(len(points), self._confidence, np.float32), {}

    def process(self, scan, pose=None, labels=None, confidence=0.8, **options):
        self._labels = scan["label"] if labels is None else labels
        self._confidence = confidence
        return self.pipeline.process(xyz_of(scan), pose=pose, **options)


def steps(site, count, speed=0.0, walkers=(), sensor="ouster64", height_m=1.0):
    return list(itertools.islice(drive(site, SENSORS[sensor], height_m, speed, walkers), count))


def street_drive(folder, count, speed=1.0):
    """Writes labelled scans with one walker, and returns the path of their KITTI poses."""
    site = PLACES["street"].build(Dice(1), 1.7, crowded=False)
    scans = steps(site, count, speed, [Walker((7, -1), (0, 1.3))], "spinning32", 1.7)
    folder.mkdir()
    for index, (scan, _) in enumerate(scans):
        pcd.write(folder / f"{index}.pcd", Scan(scan))
    np.savetxt(folder / "poses.txt", [pose[:3].ravel() for _, pose in scans])
    return folder / "poses.txt"
