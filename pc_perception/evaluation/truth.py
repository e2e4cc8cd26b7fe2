"""Labelled scans in the plain form that the robustness tests change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.cloud.scan import Cloud
from pc_perception.files.class_map import ClassMap
from pc_perception.pipeline import Pipeline


@dataclass(frozen=True)
class TrueScan:
    """Valid points in metres with z up. Where the scan has no intensity, it is constant."""

    xyz: Array
    intensity: Array
    class_sets: Array

    def __getitem__(self, rows: Array) -> "TrueScan":
        return TrueScan(self.xyz[rows], self.intensity[rows], self.class_sets[rows])


def true_scans(
    pipeline: Pipeline, clouds: Iterable[Cloud], class_map: ClassMap
) -> Iterator[TrueScan]:
    """Those of the clouds that have labels and valid points, as the pipeline levels them."""
    for cloud in clouds:
        frame = pipeline.process_cloud(cloud)
        valid = frame.labels != INVALID_LABEL
        if cloud.ids is None or not valid.any():
            continue
        intensity = intensity_of(cloud.scan.records, pipeline.settings.intensity_field)
        yield TrueScan(
            frame.levelled(xyz_of(cloud.scan.records)[valid]),
            np.zeros(valid.sum()) if intensity is None else intensity[valid].astype(np.float64),
            class_map.class_sets(cloud.ids[valid], pipeline.segmenter.classes),
        )
