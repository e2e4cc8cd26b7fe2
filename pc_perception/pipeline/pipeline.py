"""From a cloud to its outputs."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import as_coordinates, as_numbers, rank_intensity
from pc_perception.cloud.fields import NO_FIELD
from pc_perception.cloud.location import UNKNOWN, Location
from pc_perception.cloud.scan import Cloud
from pc_perception.errors import CloudError
from pc_perception.pipeline.filters import Filter, make_filter, presets_for
from pc_perception.pipeline.frame import FilterMasks, Frame
from pc_perception.pipeline.levelling import Leveller, Up
from pc_perception.pipeline.plausibility import Doubt, Extent, SliceWatch
from pc_perception.pipeline.sampling import sample_rows
from pc_perception.pipeline.settings import PipelineSettings
from pc_perception.pipeline.sweep import Sweep
from pc_perception.runtime.probe import probe_cloud
from pc_perception.segmenter import BaseSegmenter, Segmenter
from pc_perception.settings import validate

_SAMPLE_POINTS = 256

Progress = Callable[[int], object]


@cache
def _shipped_segmenter() -> Segmenter:
    return Segmenter()


class Pipeline:
    """Labels the clouds of one input, in order, and remembers what it has learnt from them.

    Pipelines may share a segmenter, and by default share one of the shipped model. The keywords
    are those of `PipelineSettings`. One thread at a time may call a pipeline.
    """

    def __init__(self, segmenter: BaseSegmenter | None = None, **settings: object) -> None:
        self.settings = validate(PipelineSettings, settings, "settings")
        self.segmenter = segmenter or _shipped_segmenter()
        self.filters: Mapping[str, Filter] = {}
        defined = self.settings.filter
        names = self.settings.filters
        for name in [*presets_for(self.segmenter.classes), *defined] if names is None else names:
            self.set_filter(name, make_filter(name, defined.get(name, {}), self.segmenter.classes))
        self.reset()

    def set_filter(self, name: str, new: Filter) -> None:
        """Add or replace a filter, from the next cloud on. Any thread may call this."""
        self.filters = {**self.filters, name: new}

    def reset(self) -> None:
        """Forget the clouds so far."""
        self._leveller = Leveller(self.segmenter)
        self._slices = SliceWatch()
        self._frame_id = ""
        self._stamp_s: float | None = None

    def process(
        self,
        xyz: ArrayLike,
        intensity: ArrayLike | None = None,
        *,
        stamp_s: float | None = None,
        pose: ArrayLike | None = None,
        frame_id: str = "",
    ) -> Frame:
        """Label (N, 3) points, with optional (N,) intensities of any scale.

        `pose` is 4 x 4, from the cloud's frame into a world with z up. A new `frame_id`, or a
        stamp that goes back, starts afresh.
        """
        if stamp_s is not None and not np.isfinite(stamp_s):
            raise CloudError(f"the stamp is {stamp_s}")
        if self.settings.intensity_field == NO_FIELD:
            intensity = None
        sweep = Sweep(
            self.settings,
            as_coordinates(xyz),
            None if intensity is None else as_numbers(intensity, "intensity"),
            stamp_s,
            frame_id,
            UNKNOWN if pose is None else Location.of_pose(pose),
        )
        return self._process(sweep)

    def process_cloud(self, cloud: Cloud) -> Frame:
        """As `process`, for a cloud from a topic, a bag or a file."""
        if cloud.from_file:
            self.reset()
        return self._process(Sweep.of_cloud(cloud, self.settings))

    def process_parts(self, parts: Iterable[Cloud], count: int, on_progress: Progress) -> Frame:
        """As `process_cloud`, for one of `count` points that is too large to hold unencoded."""
        self.reset()
        sweeps = (Sweep.of_cloud(part, self.settings) for part in parts)
        first = next(sweeps, Sweep(self.settings, np.empty((0, 3)), None))
        return self._process(first, sweeps, count, on_progress)

    def _process(
        self,
        sweep: Sweep,
        further_parts: Iterator[Sweep] | None = None,
        count: int = 0,
        on_progress: Progress | None = None,
    ) -> Frame:
        start = time.perf_counter()
        self._follow_stream(sweep)
        up = self._leveller.up(sweep.stated_up)
        points = sweep.valid_points(up, fine=self.segmenter.isolated)

        sample = sweep.xyz[sample_rows(points, _SAMPLE_POINTS)]
        extent = Extent(sample, sweep.metres_per_unit)
        if not sweep.has_stated_units:
            extent.refuse_degrees()
        if not extent.is_map and self._leveller.reconsider(sweep.stated_up, points):
            up = self._leveller.up(sweep.stated_up)
            points = sweep.valid_points(up, fine=self.segmenter.isolated)
        doubts = self._doubts(sweep, sample, extent)

        intensity = sweep.intensity
        if further_parts is not None:
            points, intensity = self._joined(points, sweep, further_parts, count, up)
        if intensity is not None and not self.segmenter.isolated:
            rank_intensity(intensity, points)
        encode_ms = 1e3 * (time.perf_counter() - start)

        result = self.segmenter.segment_encoded(points, on_progress=on_progress)
        result = replace(result, stage_ms={"encode": encode_ms} | result.stage_ms)
        masks = FilterMasks(self.filters, points, result, self.segmenter.classes)
        return Frame(result, up, sweep.to_level_m(up), doubts, masks)

    def _follow_stream(self, sweep: Sweep) -> None:
        """Start afresh when the frame changes or time goes back, as when a bag loops."""
        last_s = self._stamp_s
        went_back = last_s is not None and sweep.stamp_s is not None and sweep.stamp_s < last_s
        if went_back or sweep.frame_id != self._frame_id:
            self.reset()
        self._frame_id = sweep.frame_id
        self._stamp_s = sweep.stamp_s

    def _doubts(self, sweep: Sweep, sample: Array, extent: Extent) -> list[Doubt]:
        problem = sweep.location.problem
        doubts = [
            Doubt("tf", problem) if problem else None,
            self._leveller.clash,
            extent.lost_precision(),
            None if sweep.has_stated_units else extent.wrong_units(self._leveller.sensor_height_m),
            None if extent.is_map else self._slices.check(sample),
        ]
        return [doubt for doubt in doubts if doubt]

    def _joined(
        self, first_points: Array, first: Sweep, others: Iterator[Sweep], count: int, up: Up
    ) -> tuple[Array, Array]:
        """The encoded points and the intensities of all of a cloud's parts."""
        points = np.empty((count, 4), np.int32)
        intensity = np.zeros(count, np.float32)
        fine = self.segmenter.isolated
        parts = ((part, part.valid_points(up, fine=fine)) for part in others)
        start = 0
        for part, encoded in chain([(first, first_points)], parts):
            rows = slice(start, start + len(encoded))
            points[rows] = encoded
            if part.intensity is not None:
                intensity[rows] = part.intensity
            start = rows.stop
        return points, intensity


def warm_up(segmenter: BaseSegmenter) -> None:
    """Compile every step's kernels, or load them from their cache, so that no cloud has to wait."""
    segmenter.warm_up()
    cloud = probe_cloud()[:3000]
    cloud[:100, :3] = cloud[0, :3]  # a pile of misses
    guarded = {"drop": segmenter.class_names, "ground_height_m": 0.1}
    pipeline = Pipeline(segmenter, min_range_m=0.1, filter={"guarded": guarded})
    pipeline.process(cloud[:, :3], cloud[:, 3]).kept("guarded")
