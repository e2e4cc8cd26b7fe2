import numpy as np
import pytest
from support.operator_suite import OperatorSuite

from pc_perception.parallel import crew
from pc_perception.parallel.tasks import SharedKernel
from pc_perception.runtime.cpu.backend import CpuBackend


class CpuRig:
    def __init__(self, threads):
        self.backend = CpuBackend(threads)

    def read(self, tensor):
        return tensor.copy()

    def point_rows(self, tiles):
        return tiles.point_voxel.copy()

    def position(self, tiles, level):
        return tiles.position[level]

    def edges(self, graph):
        cuts = graph.starts[1:-1]
        return zip(np.split(graph.neighbours, cuts), np.split(graph.offsets, cuts), strict=True)

    def mask(self, graph):
        rows = len(graph.starts) - 1
        mask = np.zeros((rows, rows), int)
        np.add.at(
            mask,
            (np.repeat(np.arange(rows), np.diff(graph.starts).astype(int)), graph.neighbours),
            1,
        )
        return mask


class TestCpuOperators(OperatorSuite):
    @pytest.fixture
    def rig(self, monkeypatch):
        monkeypatch.setattr(crew, "_MIN_ROWS_PER_RANGE", 4)
        monkeypatch.setattr(SharedKernel, "rows_per_part", property(lambda _: 5), raising=False)
        return CpuRig(threads=3)
