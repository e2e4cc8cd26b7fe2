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
from pc_perception.pipeline.anchor import Anchor
from pc_perception.pipeline.filters import Filter, make_filter, presets_for
from pc_perception.pipeline.frame import Frame
from pc_perception.pipeline.fusion import Fusion
from pc_perception.pipeline.ground_search import SURVEY_POINTS
from pc_perception.pipeline.labelled import LabelledCloud
from pc_perception.pipeline.levelling import Leveller, Up
from pc_perception.pipeline.plausibility import Doubt, Extent, SliceWatch
from pc_perception.pipeline.settings import PipelineSettings
from pc_perception.pipeline.surroundings import Surroundings
from pc_perception.pipeline.sweep import Sweep
from pc_perception.segmenter import BaseSegmenter, Segmenter
from pc_perception.settings import validate

_SAMPLE_POINTS = 256
# For clouds with no stamps, or all with the same.
_USUAL_PERIOD_S = 0.1

Progress = Callable[[int], object]


@cache
def _shipped_segmenter() -> Segmenter:
    return Segmenter()


class Pipeline:
    """Labels the clouds of one input, in order, and remembers what it has learnt from them.

    Pipelines may share a segmenter, and by default share one of the shipped model. The keywords
    are those of `PipelineSettings`. Those that are given the same `surroundings` share their
    tracks and costmap. One thread at a time may call them.
    """

    def __init__(
        self,
        segmenter: BaseSegmenter | None = None,
        *,
        surroundings: Surroundings | None = None,
        **settings: object,
    ) -> None:
        self.settings = validate(PipelineSettings, settings, "settings")
        self.segmenter = segmenter or _shipped_segmenter()
        self.filters: Mapping[str, Filter] = {}
        defined = self.settings.filter
        names = self.settings.filters
        for name in [*presets_for(self.segmenter.classes), *defined] if names is None else names:
            self.set_filter(name, make_filter(name, defined.get(name, {}), self.segmenter.classes))
        self._surroundings = surroundings or Surroundings(
            self.segmenter.classes, self.settings.costmap
        )
        self._source = object()
        self._anchor_frame_id: str | None = None
        self.reset()

    def set_filter(self, name: str, new: Filter) -> None:
        """Add or replace a filter, from the next cloud on. Any thread may call this."""
        self.filters = {**self.filters, name: new}

    def reset(self) -> None:
        """Forget the clouds so far."""
        self._leveller = Leveller(self.segmenter)
        self._slices = SliceWatch()
        self._frame_id = ""
        self._fusion = Fusion(self.segmenter.classes, self.segmenter.crew)
        self._stamp_s = -np.inf
        self._time_s = 0.0
        if self._anchor_frame_id is not None:
            self._surroundings.forget(self._anchor_frame_id)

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
        if cloud.from_file and not cloud.location.is_fixed:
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
        raw = sweep.raw(up)

        rows, surveyed = raw.sample(SURVEY_POINTS)
        sample = sweep.xyz[rows[:_SAMPLE_POINTS]]
        extent = Extent(sample, sweep.metres_per_unit)
        if not sweep.has_stated_units:
            extent.refuse_degrees()
        if not extent.is_map and self._leveller.reconsider(sweep.stated_up, raw, surveyed):
            up = self._leveller.up(sweep.stated_up)
            raw = sweep.raw(up)
        doubts = self._doubts(sweep, sample, extent)

        if further_parts is None:
            checks_ms = 1e3 * (time.perf_counter() - start)
            result, points = self.segmenter.segment_raw(raw)
        else:
            points = self._joined(chain([sweep], further_parts), count, up)
            checks_ms = 1e3 * (time.perf_counter() - start)
            result = self.segmenter.segment_encoded(points, on_progress=on_progress)
        stage_ms = result.after_encoding(checks_ms).stage_ms
        anchor = Anchor.of(up, sweep.location, sweep.frame_id, extent.middle_m, extent.is_map)
        self._anchor_frame_id = anchor.frame_id
        labels, confidence = result.labels, result.confidence
        if anchor.is_fixed and self.settings.fuse:
            start = time.perf_counter()
            labels, confidence = self._fusion.fuse(points, labels, confidence, anchor)
            stage_ms["fuse"] = 1e3 * (time.perf_counter() - start)

        segmenter = self.segmenter
        cloud = LabelledCloud(points, labels, confidence, segmenter.classes, anchor, segmenter.crew)
        outputs = (sweep.to_level_m(up), self.filters, self._surroundings, self._source)
        return Frame(cloud, up, doubts, stage_ms, self._time_s, *outputs)

    def _follow_stream(self, sweep: Sweep) -> None:
        """Start afresh when the frame changes or time goes back, as when a bag loops."""
        went_back = sweep.stamp_s is not None and sweep.stamp_s < self._stamp_s
        if went_back or sweep.frame_id != self._frame_id:
            self.reset()
        has_advanced = sweep.stamp_s is not None and sweep.stamp_s > self._stamp_s
        self._frame_id = sweep.frame_id
        self._stamp_s = self._stamp_s if sweep.stamp_s is None else sweep.stamp_s
        self._time_s = self._stamp_s if has_advanced else self._time_s + _USUAL_PERIOD_S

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

    def _joined(self, parts: Iterator[Sweep], count: int, up: Up) -> Array:
        """All of a cloud's parts, encoded. Intensities are ranked over the whole."""
        points = np.empty((count, 4), np.int32)
        intensity = np.zeros(count, np.float32)
        fine = self.segmenter.isolated
        start = 0
        for part in parts:
            rows = slice(start, start + len(part.xyz))
            raw = replace(part, intensity=None).raw(up)
            points[rows] = raw.encoded(self.segmenter.crew, fine=fine)
            if part.intensity is not None:
                intensity[rows] = part.intensity
            start = rows.stop
        if not fine:
            rank_intensity(intensity, points)
        return points
