"""Labels clouds straight from a checkpoint, to score a network that cannot be exported."""

import time

import numpy as np
import torch
from torch import nn

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.nn.paper import PaperShape
from pc_perception.nn.presets import SceneShape, geometry_of, logits_of
from pc_perception.parallel import ALONE
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.segmenter import BaseSegmenter
from pc_perception.training.checkpoint import Checkpoint


class _TorchRunner:
    name = "pytorch"
    encodes = False
    crew = ALONE

    def __init__(self, shape: SceneShape, network: nn.Module) -> None:
        self._shape = shape
        self._network = network.eval()

    @torch.no_grad()
    def run(
        self, cloud: RawCloud | Array, encoded: Array | None = None
    ) -> tuple[Array, Array, dict[str, float]]:
        assert not isinstance(cloud, RawCloud)
        start = time.perf_counter()
        geometry = geometry_of(self._shape, cloud)
        rows = geometry.point_voxel
        logits = logits_of(self._network, geometry, Workspace())
        confidence, labels = (x.cpu().numpy()[rows] for x in logits.softmax(dim=1).max(dim=1))
        labels = np.where(rows < 0, INVALID_LABEL, labels).astype(np.uint8)
        return labels, confidence * (rows >= 0), {self.name: 1e3 * (time.perf_counter() - start)}

    def close(self) -> None:
        """PyTorch holds nothing that needs releasing."""


class TorchSegmenter(BaseSegmenter):
    """Runs a checkpoint's network in PyTorch."""

    def __init__(self, checkpoint: Checkpoint, threads: int | None = None) -> None:
        shape = checkpoint.shape
        assert isinstance(shape, SceneShape)
        torch.set_num_threads(threads or torch.get_num_threads())
        runner = _TorchRunner(shape, checkpoint.network)
        super().__init__(runner, checkpoint.classes, isolated=isinstance(shape, PaperShape))
