"""The real .cu source through the real pycuda: on a GPU if there is one, else on the CPU."""

import numpy as np
import pytest
from support.operator_suite import OperatorSuite

from pc_perception.runtime.gpu import device
from pc_perception.runtime.gpu.edges import EdgeOperators
from pc_perception.runtime.gpu.source import ROW_STRIDE, compile_kernels


class GpuRig:
    def __init__(self, cubin):
        self.device = device.Device()
        self.backend = EdgeOperators(self.device)
        self.backend.running = self.device.running
        with self.device.running():
            self.device.load_kernels(cubin)

    def _array(self, address, rows, width, kind=np.int32):
        return (
            self.device.download(address, 4 * rows * width).view(kind).reshape(rows, width).copy()
        )

    def read(self, tensor):
        return self._array(tensor.address, tensor.rows, tensor.width, np.float32)

    def point_rows(self, tiles):
        return self._array(tiles.addresses["owner", None], tiles.points, 1)[:, 0]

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
        monkeypatch.setattr(device, "GROWTH", 1)  # so that a sanitiser sees each buffer's true end
        if driver:
            driver.stand_in_reverse(request.param == "backwards")
        rig = GpuRig(cubin)
        yield rig
        with rig.device.current():
            rig.device.release()
