"""Model files and weights of each format. They must open for good, so never make them again."""

from pathlib import Path

import numpy as np
import pytest

from pc_perception import Segmenter
from pc_perception.classes import STREET
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.torch_segmenter import TorchSegmenter


@pytest.mark.parametrize(
    "opened",
    [
        lambda folder: Segmenter(folder / "model.onnx", "cpu"),
        lambda folder: TorchSegmenter(Checkpoint.load(folder / "model.pt")),
    ],
    ids=["model file", "weights"],
)
@pytest.mark.parametrize(("version", "names"), [("v1", ("ground", "other")), ("v2", STREET.names)])
def test_a_model_labels_as_it_did(opened, version, names):
    folder = Path(__file__).with_name(version)
    stored = np.load(folder / "labelled.npy")
    with opened(folder) as segmenter:
        result = segmenter.segment(stored[:, :3], stored[:, 3])
    assert segmenter.class_names == list(names)
    assert np.mean(result.labels == stored[:, 4]) > 0.995
    assert np.abs(result.confidence - stored[:, 5]).mean() < 1e-3
