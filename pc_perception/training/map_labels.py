"""Labels the scans of a drive from its one corrected map."""

from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from pc_perception.arrays import Array
from pc_perception.classes import GROUND_NAMES, MOVING, Classes
from pc_perception.cloud.fields import xyz_of
from pc_perception.errors import ConfigError
from pc_perception.files.class_map import ClassMap, among
from pc_perception.files.datasets import label_ids
from pc_perception.files.formats import read_scan, reading

_NEIGHBOURS = 4
_SPACING_SAMPLE = 2000
# A map's point stands for what lies within this many of its usual spacings.
_REACH_SPACINGS = 2.5
_LEAST_REACH_M = 0.1
_LEAST_MATCHED_SHARE = 0.1


class LabelledMap:
    """`ids` are its points' labels, as the file has them."""

    def __init__(
        self, path: Path, field: str | None, class_map: ClassMap, classes: Classes
    ) -> None:
        records = read_scan(path).records
        with reading(path):
            ids = label_ids(records, field)
            xyz = np.asarray(xyz_of(records), np.float64)
            finite = np.isfinite(xyz).all(axis=1)
            if ids is None or finite.sum() < 2:
                raise ValueError("it has no points with a label field")
        self.ids = ids[finite]
        self._path = path
        self._tree = KDTree(xyz[finite])
        # The last entry serves a missing neighbour.
        self._class_sets = np.append(class_map.class_sets(self.ids, classes), 0)
        sample = self._tree.data[:: self._tree.n // _SPACING_SAMPLE + 1]
        spacing = np.median(self._tree.query(sample, [2])[0])
        self._reach_m = max(_REACH_SPACINGS * spacing, _LEAST_REACH_M)
        self._moving = classes.class_set(MOVING)
        self._ground = classes.class_set(GROUND_NAMES)

    def check_holds(self, world_xyz: Array) -> None:
        """Refuse a drive whose (N, 3) points lie elsewhere."""
        distance, _ = self._tree.query(world_xyz, distance_upper_bound=self._reach_m)
        if (share := np.isfinite(distance).mean()) < _LEAST_MATCHED_SHARE:
            raise ConfigError(
                f"only {share:.0%} of the drive's points lie on {self._path}: the map must stay "
                "where it was written, and the drive needs the poses that it was made with"
            )

    def class_sets(self, world_xyz: Array, said: Array, *, keeps_moving: bool) -> Array:
        """For (N, 3) points, given the class sets of what the model `said` of them, or zeros.

        The map lacks moving things. They keep the model's label if `keeps_moving`.
        """
        _, nearest = self._tree.query(world_xyz, _NEIGHBOURS, distance_upper_bound=self._reach_m)
        around = self._class_sets[nearest]
        mapped = around[:, 0]
        # At the edge between two classes, the scan knows better than the thinned map.
        class_sets = np.where((around == said[:, None]).any(axis=1) & (mapped != 0), said, mapped)
        class_sets = np.where(said == 0, mapped, class_sets)
        is_moving = among(said, self._moving)
        class_sets[is_moving & among(mapped, self._ground)] = 0  # feet and wheels, or a mistake
        is_unmapped = is_moving & (nearest[:, 0] == self._tree.n)
        return np.where(is_unmapped & keeps_moving, said, class_sets)
