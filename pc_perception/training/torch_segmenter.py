"""Labels clouds straight from a checkpoint, to score a network that cannot be exported."""

import threading
import time

import numpy as np
import torch

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.nn.paper import PaperShape
from pc_perception.nn.presets import SceneShape, geometry_of, logits_of
from pc_perception.runtime.cpu.workspace import Workspace
from pc_perception.segmenter import Segmenter
from pc_perception.training.checkpoint import Checkpoint


class TorchSegmenter(Segmenter):
    """A `Segmenter` that runs its network in PyTorch."""

    def __init__(self, checkpoint: Checkpoint, threads: int | None = None) -> None:
        assert isinstance(checkpoint.shape, SceneShape)
        self._shape, self._network = checkpoint.shape, checkpoint.network.eval()
        self.classes, self.isolated = checkpoint.classes, isinstance(self._shape, PaperShape)
        self._lock, self._closed = threading.Lock(), False
        torch.set_num_threads(threads or torch.get_num_threads())

    @property
    def backend(self) -> str:
        return "pytorch"

    @torch.no_grad()
    def _run(self, points: Array) -> tuple[Array, Array, dict[str, float]]:
        start, geometry = time.perf_counter(), geometry_of(self._shape, points)
        logits, rows = logits_of(self._network, geometry, Workspace()), geometry.point_voxel
        confidence, labels = (x.cpu().numpy()[rows] for x in logits.softmax(dim=1).max(dim=1))
        labels = np.where(rows < 0, INVALID_LABEL, labels).astype(np.uint8)
        return labels, confidence * (rows >= 0), {"pytorch": 1e3 * (time.perf_counter() - start)}

    def close(self) -> None:
        self._closed = True
