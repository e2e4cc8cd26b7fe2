"""A run's data: scans that are loaded when drawn, and kept while they fit in a cache."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from cachetools import LRUCache

from pc_perception.arrays import Array
from pc_perception.classes import STREET, Classes
from pc_perception.cloud.beams import beams_of
from pc_perception.cloud.encoding import INVALID, encode
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.cloud.mount import Mount
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import Cloud, InputOptions
from pc_perception.files.datasets import Frame, labelled_frames
from pc_perception.files.scan import Scan
from pc_perception.simulator import SENSORS, simulate
from pc_perception.training.config import Source

_CACHE_BYTES = 2 << 30
# A cloud whose middle is farther than this from the origin is in map coordinates.
_SENSOR_FRAME_M = 100.0
_MAX_SCAN_POINTS = 600_000


@dataclass(frozen=True)
class Points:
    """Valid, labelled points in float32 metres about the sensor, or about a map's middle."""

    xyz: Array
    rank: Array  # as in `encode`
    class_sets: Array  # as from a class map

    def __getitem__(self, index: Array) -> "Points":
        return Points(self.xyz.take(index, axis=0), self.rank[index], self.class_sets[index])

    def __len__(self) -> int:
        return len(self.xyz)

    def where(self, mask: Array) -> "Points":
        """The points for which the mask holds."""
        return self[np.flatnonzero(mask)]

    @staticmethod
    def join(parts: list["Points"]) -> "Points":
        """All the parts' points."""
        return Points(
            np.concatenate([part.xyz for part in parts]),
            np.concatenate([part.rank for part in parts]),
            np.concatenate([part.class_sets for part in parts]),
        )


@dataclass(frozen=True)
class LoadedScan:
    """`beam` numbers each point's laser, and is None for a map."""

    points: Points
    azimuth: Array
    beam: Array | None


def _simulated(seed: int) -> Cloud:
    rng = np.random.default_rng([seed, 1])
    scan = simulate(seed, str(rng.choice(list(SENSORS))), height_m=rng.uniform(0.35, 2.2))
    return Cloud(f"street {seed}", 0, Scan(scan), Mount(), ids=scan["label"])


class Corpus:
    """The frames of several sources. Simulated streets are numbered from `first_street`."""

    def __init__(
        self, sources: list[Source], classes: Classes, first_street: int, stack: ExitStack
    ) -> None:
        self.sources, self.classes = sources, classes
        self.frames = [self._frames(source, first_street, stack) for source in sources]
        self.class_maps = [
            ClassMap.load(source.class_map)
            if source.class_map
            else ClassMap.identity(STREET if source.simulated else classes)
            for source in sources
        ]
        for class_map in self.class_maps:
            classes.ids(class_map.classes)
        self._cache: LRUCache[tuple[int, int], LoadedScan] = LRUCache(_CACHE_BYTES, self._size)

    @staticmethod
    def _frames(source: Source, first_street: int, stack: ExitStack) -> list[Frame]:
        if source.path:
            choice = (source.label_field, source.include, source.exclude)
            return labelled_frames(Path(source.path), InputOptions(source.topic), stack, *choice)
        seeds = range(first_street, first_street + (source.simulated or 0))
        return [Frame(f"street {seed}", partial(_simulated, seed)) for seed in seeds]

    @staticmethod
    def _size(scan: LoadedScan) -> int:
        return min(28 * len(scan.points), _CACHE_BYTES)

    def scan(self, source: int, frame: int) -> LoadedScan:
        """One frame of one source."""
        if (source, frame) not in self._cache:
            cloud = self.frames[source][frame].load()
            assert cloud.ids is not None
            records, ids = cloud.scan.records, cloud.ids
            xyz = xyz_of(records)
            rank = encode(xyz, intensity_of(records))[:, 3]
            valid = rank != INVALID
            xyz = xyz[valid].astype(np.float64) @ cloud.mount.rotation.T
            middle = np.median(xyz[:: len(xyz) // 4096 + 1], axis=0) if len(xyz) else np.zeros(3)
            is_map = len(xyz) > _MAX_SCAN_POINTS or np.abs(middle).max() > _SENSOR_FRAME_M
            xyz = np.clip(xyz - middle * is_map, -1e6, 1e6).astype(np.float32)
            class_sets = self.class_maps[source].class_sets(ids[valid], self.classes)
            self._cache[source, frame] = LoadedScan(
                Points(xyz, rank[valid].astype(np.uint8), class_sets),
                np.arctan2(xyz[:, 1], xyz[:, 0]),
                None if is_map else beams_of(xyz),
            )
        return self._cache[source, frame]

    def survey(self, source: int, most: int) -> list[int]:
        """Evenly spaced frames of a source."""
        count = len(self.frames[source])
        return np.linspace(0, count - 1, min(count, most)).astype(int).tolist()
