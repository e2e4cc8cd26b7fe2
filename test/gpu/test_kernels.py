"""The real .cu source through the real pycuda: on a GPU if there is one, else on the CPU."""

import numpy as np
import pytest
from support.operator_suite import OperatorSuite

from pc_perception.cloud.mount import Mount, rotation_from_rpy
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.runtime.gpu import device, operators
from pc_perception.runtime.gpu.buckets import Sizes
from pc_perception.runtime.gpu.edges import EdgeOperators
from pc_perception.runtime.gpu.sequence import Sequence
from pc_perception.runtime.gpu.source import ROW_STRIDE, compile_kernels
from pc_perception.runtime.gpu.transfer import Transfer


class ExactOperators(EdgeOperators):
    """Overflows its way to buckets with no room to spare, so that a sanitiser sees their ends."""

    def tile(self, points):
        room = Sizes(len(points), (1,) * 6)
        while True:
            self.transfer = Transfer(self.device, room)
            self.transfer.put(points)
            encoded = self.transfer.encode()
            tiles = super().tile(encoded)
            self.transfer.report(encoded)
            self.device.play()
            levels = tuple(map(max, room.levels, self.transfer.sizes().levels))
            if levels == room.levels:
                return tiles
            room = Sizes(len(points), levels)

    def label(self, tiles, logits):
        super().label(tiles, logits)
        self.device.play()
        return self.transfer.take()


class GpuRig:
    def __init__(self, cubin):
        self.device = device.Device()
        self.backend = ExactOperators(self.device, "fp32")
        self.backend.running = self.device.running
        with self.device.running():
            self.device.load_kernels(cubin)

    def _array(self, address, rows, width, kind=np.int32):
        pinned = self.device.pinned("read", 4 * rows * width)
        self.device.download(address, pinned)
        self.device.play()
        return pinned.view(kind).reshape(rows, width).copy()

    def read(self, tensor):
        return self._array(tensor.address, tensor.rows, tensor.width, np.float32)

    def point_rows(self, tiles):
        return self._array(tiles.addresses["owner", None], tiles.room.points, 1)[:, 0]

    def position(self, tiles, level):
        return self._array(tiles.addresses["position", level], tiles.rows(level), 4)[:, :3]

    def edges(self, graph):
        others = self._array(graph.neighbours, graph.places, 1)[:, 0]
        offsets = self._array(graph.offsets, graph.places, 4, np.float32)
        ranges = self._array(graph.ranges, graph.rows, 2)
        return [(others[first : first + n], offsets[first : first + n]) for first, n in ranges]

    def mask(self, graph):
        lists, counts = (
            self._array(graph.neighbours, graph.rows, ROW_STRIDE),
            self._array(graph.counts, graph.rows, 1),
        )
        return np.array(
            [
                np.bincount(row[:n], minlength=graph.rows)
                for row, (n,) in zip(lists, counts, strict=True)
            ]
        )


@pytest.fixture(scope="module")
def cubin(driver):
    return compile_kernels(device.Device().architecture)


class TestGpuOperators(OperatorSuite):
    @pytest.fixture(params=["forwards", "backwards"])
    def rig(self, request, driver, cubin, monkeypatch):
        monkeypatch.setattr(operators, "whole_steps", int)  # as for the buckets
        if driver:
            driver.stand_in_reverse(request.param == "backwards")
        rig = GpuRig(cubin)
        yield rig
        with rig.device.current():
            rig.backend.transfer = None
            rig.device.release()

    @pytest.mark.parametrize("kind", [np.float32, np.float64])
    @pytest.mark.parametrize("intensities", ["varied", "bytes", "constant", "none"])
    @pytest.mark.parametrize("piles", [2, 9])
    def test_encodes_as_the_cpu_does(self, rig, kind, intensities, piles):
        rng = np.random.default_rng(0)
        xyz = rng.normal(0, 8, (1000, 3)).astype(kind)
        xyz[:4] = [[np.nan, 1, 1], [0, 0, 0], [1, np.inf, 1], [1e30, 1, 1]]
        xyz[100 : 100 + 30 * piles] = np.repeat(rng.uniform(3, 5, (piles, 3)), 30, axis=0)
        intensity = {
            "varied": np.where(rng.random(1000) < 0.1, np.nan, rng.normal(0, 1e3, 1000)),
            "bytes": rng.integers(0, 9, 1000).astype(np.uint8),
            "constant": np.ones(1000),
            "none": None,
        }[intensities]
        mount = Mount(rotation_from_rpy(10, 20, 30), (-4, -4, -4, 2, 2, 2))
        cloud = RawCloud(xyz, intensity, mount, (2.5, 20), rng.random(1000) < 0.05, True)
        with rig.backend.running():
            tiles = rig.backend.tile(cloud)
            found = rig._array(tiles.addresses["points", None], 1000, 4)
        expected = cloud.encoded()
        valid = expected[:, 3] >= 0
        assert valid[100:160].any() == (piles > 8)
        assert (found[:, 3] == expected[:, 3]).all()
        assert (found[valid] == expected[valid]).all()

    def test_the_stand_in_does_nothing_before_a_wait(self, rig, stand_in):
        with rig.backend.running():
            first, second = rig.device.pinned("first", 4), rig.device.pinned("second", 4)
            first[:] = 1
            rig.device.download(rig.device.upload("both", first), second)
            for call in rig.device.noted.stages[0].calls:
                call()
            first[:] = 2  # reused too soon
            assert second[0] not in (1, 2)
            rig.device.play(Sequence())
            assert second[0] == 2
            del first, second, call
