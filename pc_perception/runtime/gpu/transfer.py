"""A scan's way to the GPU and back, through memory that both can reach."""

from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import RANK_BINS, body_bounds, to_units
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.cloud.validity import range_in_units
from pc_perception.runtime.gpu.buckets import Sizes
from pc_perception.runtime.gpu.device import THREADS_PER_BLOCK, Device
from pc_perception.runtime.gpu.job import JOB, Form

# The input is columns of x, y and z, each with room for float64, and one of float32 intensity.
_COLUMN_BYTES = 8
_INPUT_BYTES = 3 * _COLUMN_BYTES + 4
_POINT_BYTES = 16
# The output is the encoded points, then their confidence, then their labels.
_OUTPUT_BYTES = _POINT_BYTES + 4 + 1


@dataclass(frozen=True)
class Points:
    """An encoded cloud on the device, as addresses. `results` are what `label_points` fills."""

    room: Sizes
    job: int
    points: int
    results: tuple[int, int, int]


class Transfer:
    """For scans that fit one `room`."""

    def __init__(self, device: Device, room: Sizes) -> None:
        self.room = room
        self._device = device
        self._job = device.pinned("job", JOB.itemsize)
        self._report = device.pinned("report", JOB.itemsize)
        self._input = device.pinned("input", _INPUT_BYTES * room.points)
        self._output = device.pinned("output", _OUTPUT_BYTES * room.points)
        self._count = 0

    def put(self, cloud: RawCloud | Array, *, returns_points: bool = False) -> None:
        """Write a raw or an encoded cloud where the next play will find it."""
        self._count = len(cloud)
        self._job.fill(0)
        job = self._job.view(JOB)[0]
        job["count"] = len(cloud)
        job["room"] = self.room.levels
        job["returns_points"] = returns_points
        if not isinstance(cloud, RawCloud):
            self._input[: cloud.nbytes].view(np.int32).reshape(-1, 4)[:] = cloud
            self._device.counts["bytes_up"] += cloud.nbytes
            return
        job["form"] = Form.FLOAT32 if cloud.xyz.dtype == np.float32 else Form.FLOAT64
        job["scale"] = to_units(cloud.mount)
        job["body"] = body_bounds(cloud.mount)
        job["range"] = range_in_units(*cloud.range_m)
        job["drops_piles"] = cloud.drops_piles
        job["has_intensity"] = cloud.intensity is not None
        with np.errstate(over="ignore"):
            x, _, _ = (self._put_column(k, cloud.xyz[:, k], cloud.xyz.dtype) for k in range(3))
            if cloud.intensity is not None:
                self._put_column(3, cloud.intensity, np.dtype(np.float32))
        if cloud.excluded is not None:
            x[cloud.excluded] = np.nan

    def put_count(self, count: int) -> int:
        """Instead of `put` and `encode`, for points that the host has sampled. Returns the job."""
        self._count = count
        self._job.fill(0)
        job = self._job.view(JOB)[0]
        job["count"] = count
        job["rows"] = self.room.levels
        return self._device.upload("job", self._job)

    def _put_column(self, index: int, values: Array, kind: np.dtype) -> Array:
        start = index * _COLUMN_BYTES * self.room.points
        column = np.ndarray(len(values), kind, self._input, start)
        column[:] = values
        self._device.counts["bytes_up"] += column.nbytes
        return column

    def encode(self) -> Points:
        """Note the kernels that encode whatever was put."""
        device = self._device
        room = self.room.points
        job = device.upload("job", self._job)
        points = device.buffer("points", _POINT_BYTES * room)
        device.launch("encode_points", room, job, device.mapped_address("input"), room, points)

        table_bits = room.bit_length() + 1
        spots = (device.zeros("spots", 8 << table_bits), device.buffer("spot_slots", 4 * room))
        device.launch("count_spots", room, job, points, *spots, table_bits)
        counts = device.zeros("bin_counts", 4 * RANK_BINS)
        device.launch("count_bins", room, job, points, *spots, counts)
        below = device.buffer("bins_below", 4 * RANK_BINS)
        totals = device.buffer("bin_totals", 4 * RANK_BINS // THREADS_PER_BLOCK)
        device.launch("sum_bins", RANK_BINS, counts, below, totals)
        device.launch("rank_points", room, job, points, counts, below, totals)
        return Points(self.room, job, points, self.results())

    def results(self) -> tuple[int, int, int]:
        """The addresses of the encoded points, the confidence and the labels."""
        first = self._device.mapped_address("output")
        confidence = first + _POINT_BYTES * self.room.points
        return first, confidence, confidence + 4 * self.room.points

    def report(self, points: Points) -> None:
        """Note the copy after which `sizes` can be read."""
        self._device.download(points.job, self._report)

    def sizes(self) -> Sizes:
        """Of the last play. Levels that are finer than one that overflowed are not counted."""
        return Sizes(self._count, tuple(self._report.view(JOB)["sizes"][0].tolist()))

    def take(self, encoded: Array | None = None) -> tuple[Array, Array]:
        """Copies of the last play's labels and confidence. Fills `encoded` with its points."""
        start = _POINT_BYTES * self.room.points
        confidence = np.ndarray(self._count, np.float32, self._output, start)
        labels = np.ndarray(self._count, np.uint8, self._output, start + 4 * self.room.points)
        self._device.counts["bytes_down"] += labels.nbytes + confidence.nbytes
        if encoded is not None:
            encoded[:] = np.ndarray(encoded.shape, np.int32, self._output)
            self._device.counts["bytes_down"] += encoded.nbytes
        return labels.copy(), confidence.copy()
