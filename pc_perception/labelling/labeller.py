"""Runs one job."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from pc_perception.classes import Classes
from pc_perception.cloud.pointcloud2 import CLOUD_TYPE
from pc_perception.cloud.scan import Cloud, Scan
from pc_perception.errors import CloudError, ConfigError, FileError, PerceptionError
from pc_perception.files.atomic import atomic_output
from pc_perception.files.bags import Bag, is_bag
from pc_perception.files.bags.clouds import BagClouds
from pc_perception.files.bags.content import serialise_content
from pc_perception.files.bags.mcap_writer import McapWriter, write_mcap
from pc_perception.files.bags.topics import Topic
from pc_perception.files.bags.writer import FILE_FRAME, Sink, serialise_cloud, write_bag
from pc_perception.files.clouds import InputOptions, open_clouds
from pc_perception.files.formats import SCAN_FORMATS, reading
from pc_perception.labelling.jobs import BAG, Job
from pc_perception.labelling.outputs import labelled_scan, write_cloud, writing
from pc_perception.labelling.replacing import Ledger, check_apart, check_replaceable
from pc_perception.pipeline import Frame, InputSettings, Pipeline
from pc_perception.pipeline.filters import make_filter
from pc_perception.pipeline.findings import Findings
from pc_perception.pipeline.products import PRODUCTS
from pc_perception.segmenter import Segmenter

_Item = TypeVar("_Item")
_NODE = "/segmenter"
_LEAST_POINTS_FOR_A_BAR = 2_000_000
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """What is to be done to each input. With `force`, earlier outputs are replaced."""

    options: InputOptions = field(default_factory=InputOptions)
    settings: InputSettings = field(default_factory=InputSettings)
    filter_name: str | None = None
    filter_settings: dict[str, object] = field(default_factory=dict)
    products: tuple[str, ...] = ()  # the topics to add to a bag
    force: bool = False

    def check(self, classes: Classes) -> None:
        """Refuse a filter that a model cannot have."""
        if self.filter_name:
            make_filter(self.filter_name, self.filter_settings, classes)
        elif self.filter_settings:
            raise ConfigError("a filter's settings are given, and no filter: add --filter")


@dataclass(frozen=True)
class Written:
    """A job's output, and what was found on the way. `findings` counts its clouds."""

    path: Path
    findings: Findings


class Labeller:
    """Labels with one Segmenter, and a new pipeline for each job."""

    def __init__(self, segmenter: Segmenter, task: Task, *, progress: bool = False) -> None:
        task.check(segmenter.classes)
        self._segmenter = segmenter
        self._task = task
        self._progress = progress

    def run(self, job: Job) -> Written:
        """Write the job's output, whole or not at all."""
        if self._task.filter_name and job.format == "label":
            raise ConfigError("a .label file has a label for every point, so it takes no filter")
        if self._task.products and not job.is_bag:
            raise ConfigError("only a bag has room for more topics")
        return _Run(self._segmenter, self._task, job, self._progress).write()


class _Run:
    def __init__(self, segmenter: Segmenter, task: Task, job: Job, progress: bool) -> None:
        filters = {task.filter_name: task.filter_settings} if task.filter_name else {}
        self._pipeline = Pipeline(segmenter, **task.settings.model_dump(), filter=filters)
        self._classes = segmenter.classes
        self._task = task
        self._job = job
        self._progress = progress
        self._findings = Findings()

    def write(self) -> Written:
        job = self._job
        target = job.target
        formats = {SCAN_FORMATS.get(path.suffix.lower()) for path in (job.source, job.target)}
        try:
            with writing(job.target, (OSError, sqlite3.Error)), ExitStack() as stack:
                if job.is_bag:
                    is_folder = job.format == BAG
                    check_replaceable(job.target, force=self._task.force, is_folder=is_folder)
                    (self._bag_to_bag if is_bag(job.source) else self._files_to_bag)(stack)
                elif formats == {"las"}:
                    self._las_to_las()
                else:
                    target = self._to_files(stack)
        except CloudError as error:
            raise FileError(f"{job.source}: {error}") from error
        except (PerceptionError, MemoryError):
            raise
        except Exception as error:  # a fault of ours, which must not stop the other inputs
            raise PerceptionError(f"cannot label {job.source}: {error!r}") from error
        return Written(target, self._findings)

    def _process(self, cloud: Cloud) -> Frame:
        return self._findings.note(self._pipeline.process_cloud(cloud), self._job.source)

    def _publish(self, cloud: Cloud, writer: Sink) -> Scan:
        """Write the further topics. Returns the labelled or filtered cloud, as the node has it."""
        frame = self._process(cloud)
        for name in self._task.products:
            product = PRODUCTS[name]
            data = serialise_content(product.type_name, product.content(frame, cloud.stamp_ns))
            writer.write(Topic(f"{_NODE}/{name}", product.type_name), cloud.time_ns, data)
        if self._task.filter_name:
            return cloud.scan.only(frame.kept(self._task.filter_name))
        return labelled_scan(cloud.scan, frame, self._classes)

    def _bar(self, items: Iterable[_Item], total: int, unit: str = "cloud") -> Iterable[_Item]:
        return tqdm(
            items, total=total, unit=unit, disable=not self._progress or total < 2, leave=False
        )

    def _write_bag(self) -> AbstractContextManager[Sink]:
        target = self._job.target
        return write_bag(target) if self._job.format == BAG else write_mcap(target)

    def _bag_to_bag(self, stack: ExitStack) -> None:
        source = self._job.source
        bag = stack.enter_context(Bag(source))
        options = self._task.options
        clouds = BagClouds(bag, options.topic, options.frames)
        # A CustomMsg has no room for labels, and SLAM needs it as it is.
        name = f"filtered/{self._task.filter_name}" if self._task.filter_name else "labeled"
        beside = Topic(f"{clouds.topic}/{name}", CLOUD_TYPE)
        with self._write_bag() as writer:
            for topic in bag.topics:
                writer.add(topic)
            for message in self._bar(clouds.messages(), bag.topics.total(), "message"):
                cloud = message.cloud
                replaces = cloud is not None and message.topic.type == CLOUD_TYPE
                if not replaces:
                    writer.write(message.topic, message.time_ns, message.data)
                if cloud is not None:
                    data = serialise_cloud(replace(cloud, scan=self._publish(cloud, writer)))
                    writer.write(message.topic if replaces else beside, message.time_ns, data)
            _copy_foreign(bag, writer)
        if clouds.skipped:
            _logger.warning(
                "%s: %d malformed clouds are copied unlabelled", source, len(clouds.skipped)
            )

    def _files_to_bag(self, stack: ExitStack) -> None:
        clouds = open_clouds(self._job.source, self._task.options, stack)
        with self._write_bag() as writer:
            for cloud in self._bar(clouds, len(clouds)):
                scan = self._publish(replace(cloud, frame_id=FILE_FRAME), writer)
                writer.write_scan(cloud.time_ns, scan.records, scan.height)

    def _to_files(self, stack: ExitStack) -> Path:
        job = self._job
        clouds = open_clouds(job.source, self._task.options, stack)
        named = job.target.suffix.lower() == f".{job.format}"
        single = named and len(clouds) == 1
        target = job.target.with_suffix("") if named and not single else job.target
        check_apart(job.source, target)
        check_replaceable(target, force=self._task.force, is_folder=not single)
        with atomic_output(target) as staged:
            if not single:
                staged.mkdir()
            ledger = Ledger(staged)
            for cloud in self._bar(clouds, len(clouds)):
                path = staged if single else staged / f"{cloud.name}.{job.format}"
                frame = self._process(cloud)
                write_cloud(path, cloud.scan, frame, self._classes, self._task.filter_name)
                if not single:
                    ledger.record(job.source, path)
        if clouds.skipped:
            _logger.warning("%s: %d malformed clouds are left out", job.source, len(clouds.skipped))
        return target

    def _las_to_las(self) -> None:
        """Reads the file twice, and between holds only the encoded points: for the largest maps."""
        from pc_perception.files import las

        source = self._job.source
        check_replaceable(self._job.target, force=self._task.force)
        with reading(source):
            count = las.read_header(source).point_count

        def parts() -> Iterator[Cloud]:
            with reading(source):
                yield from map(Cloud, las.read_parts(source))

        quiet = not self._progress or count < _LEAST_POINTS_FOR_A_BAR
        with tqdm(total=count, unit="point", unit_scale=True, disable=quiet, leave=False) as bar:
            frame = self._pipeline.process_parts(parts(), count, bar.update)
        self._findings.note(frame, source)
        kept = frame.kept(self._task.filter_name) if self._task.filter_name else None
        with writing(self._job.target), atomic_output(self._job.target) as staged:
            las.copy_with_labels(source, staged, frame.labels, frame.confidence, kept)


def _copy_foreign(bag: Bag, writer: Sink) -> None:
    """`ros2 bag play` refuses a sqlite bag that holds anything but ROS's own messages."""
    for part in bag.foreign:
        if not isinstance(writer, McapWriter):
            names = ", ".join(part.foreign_names)
            _logger.warning("%s: only an .mcap output keeps %s", bag.path, names)
            continue
        for schema, channel, message in part.foreign_messages():
            writer.copy_message(schema, channel, message)
        for attachment in part.attachments():
            writer.copy_attachment(attachment)
