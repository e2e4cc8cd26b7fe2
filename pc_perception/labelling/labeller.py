"""Runs one job."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import encode, rank_intensity
from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.plausibility import doubt
from pc_perception.cloud.records import label_records
from pc_perception.files.atomic import atomic_output
from pc_perception.files.bags import Bag, is_bag
from pc_perception.files.bags.writer import serialise_cloud, write_bag
from pc_perception.files.clouds import BagClouds, Cloud, InputOptions, open_clouds
from pc_perception.files.formats import SCAN_FORMATS, reading
from pc_perception.labelling.jobs import BAG, Job, check_apart, check_replaceable
from pc_perception.labelling.outputs import write_cloud, writing
from pc_perception.segmenter import Segmentation, Segmenter

_Item = TypeVar("_Item")
_logger = logging.getLogger(__name__)


class Labeller:
    """Labels with one Segmenter. With `force`, it replaces earlier outputs."""

    def __init__(
        self,
        segmenter: Segmenter,
        options: InputOptions,
        *,
        force: bool = False,
        progress: bool = False,
    ) -> None:
        self._segmenter, self._options = segmenter, options
        self._force, self._progress = force, progress
        self._unchecked: Path | None = None

    def run(self, job: Job) -> tuple[Path, int]:
        """Returns what was written, and how many clouds are in it."""
        self._unchecked = job.source
        with writing(job.target), ExitStack() as stack:
            if job.format == BAG:
                check_replaceable(job.target, force=self._force, folder_of=BAG)
                to_bag = self._bag_to_bag if is_bag(job.source) else self._files_to_bag
                return job.target, to_bag(job, stack)
            if all(
                SCAN_FORMATS.get(path.suffix.lower()) == "las" for path in (job.source, job.target)
            ):
                return job.target, self._las_to_las(job)
            return self._to_files(job, stack)

    def _segment(self, cloud: Cloud) -> Segmentation:
        if self._unchecked and len(cloud.scan.records):
            if suspicion := doubt(xyz_of(cloud.scan.records), cloud.mount.rotation):
                _logger.warning("%s: %s", self._unchecked, suspicion)
            self._unchecked = None
        return self._segmenter.segment_records(cloud.scan.records, cloud.mount)

    def _labelled(self, cloud: Cloud) -> Array:
        result = self._segment(cloud)
        return label_records(
            cloud.scan.records, result.labels, result.confidence, self._segmenter.classes
        )

    def _bar(self, items: Iterable[_Item], total: int, unit: str = "cloud") -> Iterable[_Item]:
        return tqdm(
            items, total=total, unit=unit, disable=not self._progress or total < 2, leave=False
        )

    def _bag_to_bag(self, job: Job, stack: ExitStack) -> int:
        bag = stack.enter_context(Bag(job.source))
        clouds, count = BagClouds(bag, self._options), 0
        with write_bag(job.target) as writer:
            for topic in bag.topics:
                writer.add(topic)
            for topic, time_ns, data, cloud in self._bar(
                clouds.messages(), bag.topics.total(), "message"
            ):
                if cloud is not None:
                    records, message = self._labelled(cloud), cloud.message
                    data = serialise_cloud(
                        message.header, records, message.height, dense=message.is_dense
                    )
                    count += 1
                writer.write(topic, time_ns, data)
        if clouds.skipped:
            _logger.warning(
                "%s: %d malformed clouds are copied unlabelled", job.source, len(clouds.skipped)
            )
        return count

    def _files_to_bag(self, job: Job, stack: ExitStack) -> int:
        clouds = open_clouds(job.source, self._options, stack)
        with write_bag(job.target) as writer:
            for cloud in self._bar(clouds, len(clouds)):
                writer.write_scan(cloud.time_ns, self._labelled(cloud), cloud.scan.height)
        return len(clouds)

    def _to_files(self, job: Job, stack: ExitStack) -> tuple[Path, int]:
        clouds = open_clouds(job.source, self._options, stack)
        named = job.target.suffix.lower() == f".{job.format}"
        single = named and len(clouds) == 1
        target = job.target.with_suffix("") if named and not single else job.target
        check_apart(job.source, target)
        check_replaceable(target, force=self._force, folder_of=None if single else job.format)
        with atomic_output(target) as staged:
            if not single:
                staged.mkdir()
            for cloud in self._bar(clouds, len(clouds)):
                path = staged if single else staged / f"{cloud.name}.{job.format}"
                write_cloud(path, cloud, self._segment(cloud), self._segmenter.classes)
        if clouds.skipped:
            _logger.warning("%s: %d malformed clouds are left out", job.source, len(clouds.skipped))
        return target, len(clouds) - len(clouds.skipped)

    def _las_to_las(self, job: Job) -> int:
        """Reads the file twice, and between holds only the encoded points: for the largest maps."""
        from pc_perception.files import las

        check_replaceable(job.target, force=self._force)
        with reading(job.source):
            head = las.read_header(job.source)
            mount = self._options.mount(None, las.metres_per_unit(head))
            points = np.empty((head.point_count, 4), np.int32)
            intensity, start = np.empty(head.point_count, np.uint16), 0
            for chunk in las.chunks(job.source):
                rows, start = slice(start, start + len(chunk)), start + len(chunk)
                xyz = np.stack([chunk.x, chunk.y, chunk.z], axis=1)
                points[rows] = encode(xyz, None, mount, fine=self._segmenter.isolated)
                intensity[rows] = chunk.intensity
        if not self._segmenter.isolated:
            rank_intensity(intensity, points)
        del intensity
        quiet = not self._progress or len(points) < 2_000_000
        with tqdm(
            total=len(points), unit="point", unit_scale=True, disable=quiet, leave=False
        ) as bar:
            result = self._segmenter.segment_encoded(points, on_progress=bar.update)
        del points
        with atomic_output(job.target) as staged:
            las.copy_with_labels(job.source, staged, result.labels, result.confidence)
        return 1
