"""From points with z up to their labels."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.cloud.encoding import INVALID, INVALID_LABEL, encode
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.cloud.mount import Mount
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.cloud.records import from_columns, label_records
from pc_perception.errors import BackendError, ConfigError
from pc_perception.parallel import Crew
from pc_perception.runtime import splitting
from pc_perception.runtime.backends import open_executor
from pc_perception.runtime.host.workspace import available_cores
from pc_perception.runtime.model import load_model

# One scan's stages are too short to gain from more.
_DEFAULT_THREADS = 4
_Segmenter = TypeVar("_Segmenter", bound="BaseSegmenter")


@dataclass(frozen=True)
class Segmentation:
    """One entry for each input point, in the input's order."""

    labels: Array  # (N,) uint8 index into `class_names`, or 255 for an invalid point
    confidence: Array  # (N,) float32 probability of that label, or 0 for an invalid point
    stage_ms: dict[str, float]

    def after_encoding(self, milliseconds: float) -> "Segmentation":
        """With that time added to the first stage's."""
        stage_ms = {"encode": 0.0} | self.stage_ms
        stage_ms["encode"] += milliseconds
        return Segmentation(self.labels, self.confidence, stage_ms)


class NetworkRunner(Protocol):
    """Runs a network on an encoded cloud that has valid points, or as `Executor` on a raw one."""

    @property
    def name(self) -> str: ...

    @property
    def encodes(self) -> bool: ...

    @property
    def crew(self) -> Crew: ...

    def run(
        self, cloud: RawCloud | Array, encoded: Array | None = None
    ) -> tuple[Array, Array, dict[str, float]]:
        """Labels, confidence and milliseconds per stage."""

    def close(self) -> None: ...


class BaseSegmenter:
    """Gives each point of a cloud a class. Any thread may call it; calls take turns.

    An `isolated` network sees each block by itself, and takes the fine encoding.
    """

    def __init__(self, runner: NetworkRunner, classes: Classes, *, isolated: bool) -> None:
        self.classes = classes
        self.isolated = isolated
        self.crew = runner.crew
        self._runner = runner
        self._lock = threading.Lock()
        self._closed = False

    @property
    def class_names(self) -> list[str]:
        """The name of each label."""
        return list(self.classes.names)

    @property
    def backend(self) -> str:
        """The back end in use, such as "cpu" or "tensorrt"."""
        return self._runner.name

    def segment(
        self, xyz: ArrayLike, intensity: ArrayLike | None = None, mount: Mount | None = None
    ) -> Segmentation:
        """Label (N, 3) points in metres, with optional (N,) intensities of any scale.

        z must point up, unless a `mount` levels it. The origin may be anywhere; give map
        coordinates as float64. NaN, infinite and all-zero points are invalid.
        """
        return self.segment_raw(RawCloud.of(xyz, intensity, mount), with_points=False)[0]

    def segment_raw(
        self, cloud: RawCloud, *, with_points: bool = True
    ) -> tuple[Segmentation, Array]:
        """Also returns the encoded cloud, which may be left unfilled if it is not asked for."""
        if self._runner.encodes and 0 < len(cloud) <= splitting.MAX_VOXELS:
            points = np.empty((len(cloud) * with_points, 4), np.int32)
            with self._lock:
                self._check_open()
                outputs = self._runner.run(cloud, points if with_points else None)
            return Segmentation(*outputs), points
        start = time.perf_counter()
        points = cloud.encoded(self.crew, fine=self.isolated)
        encode_ms = 1e3 * (time.perf_counter() - start)
        return self.segment_encoded(points).after_encoding(encode_ms), points

    def segment_records(self, records: Array, mount: Mount | None = None) -> Segmentation:
        """Label a structured array that has x, y and z, with whichever intensity field it has."""
        return self.segment(xyz_of(records), intensity_of(records), mount)

    def segment_encoded(
        self,
        points: Array,
        max_voxels: int = splitting.MAX_VOXELS,
        on_progress: Callable[[int], object] | None = None,
    ) -> Segmentation:
        """Label a cloud from `cloud.encoding`, in pieces if it is too large for one pass.

        `on_progress` is told how many points each piece has labelled.
        """
        with self._lock:
            self._check_open()
            any_valid = (points[::1024, 3] != INVALID).any() or (points[:, 3] != INVALID).any()
            if any_valid and len(points) <= max_voxels:
                return Segmentation(*self._runner.run(points))
            labels = np.full(len(points), INVALID_LABEL, np.uint8)
            confidence, stage_ms = np.zeros(len(points), np.float32), Counter[str]()
            pieces = splitting.pieces(points, max_voxels, isolated=self.isolated)
            for rows, own in pieces if any_valid else ():
                piece_labels, piece_confidence, times = self._runner.run(points.take(rows, axis=0))
                labels[rows[:own]], confidence[rows[:own]] = (
                    piece_labels[:own],
                    piece_confidence[:own],
                )
                stage_ms.update(times)
                if on_progress:
                    on_progress(own)
            return Segmentation(labels, confidence, dict(stage_ms))

    def _check_open(self) -> None:
        if self._closed:
            raise BackendError("this Segmenter is closed")

    def warm_up(self) -> None:
        """Compile the kernels, or load them from their cache, so that no real cloud has to wait."""
        cloud = np.random.default_rng(0).uniform(-20, 20, (2000, 4))
        self.segment(cloud[:, :3], cloud[:, 3])
        next(splitting.pieces(encode(cloud[:, :3]), splitting.MAX_VOXELS))
        result = self.segment(cloud[:, :3].astype(np.float32))
        label_records(
            from_columns({"x": cloud[:, 0]}), result.labels, result.confidence, self.classes
        )

    def close(self) -> None:
        """Release threads and memory, on the device too."""
        with self._lock:
            if not self._closed:
                self._closed = True
                self._runner.close()

    def __enter__(self: _Segmenter) -> _Segmenter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Segmenter(BaseSegmenter):
    """Gives each point of a cloud a class, with a model file.

    `model` is the shipped one by default. `backend` is "cpu", "tensorrt", or "auto" for TensorRT
    where it works. `threads` limits the CPU back end, by default to the cores at hand or four.
    `precision` is "fp32", or "fp16" for TensorRT's dense stages.
    """

    def __init__(
        self,
        model: str | PathLike[str] | None = None,
        backend: str = "auto",
        *,
        threads: int | None = None,
        precision: str = "fp32",
    ) -> None:
        if threads is not None and threads < 1:
            raise ConfigError(f"threads must be at least 1, not {threads}")
        self.model = load_model(model)
        self.threads = threads or min(available_cores(), _DEFAULT_THREADS)
        self.executor = open_executor(self.model, backend, self.threads, precision)
        super().__init__(self.executor, self.model.classes, isolated=self.model.plan.isolated)
