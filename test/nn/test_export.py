import numpy as np
import pytest
from support.networks import random_checkpoint

from pc_perception import Segmenter
from pc_perception.errors import ModelError
from pc_perception.resources import SHARE
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.torch_segmenter import TorchSegmenter


def check_agreement(checkpoint, path, scan):
    with Segmenter(path, "cpu") as exported:
        for cloud in (scan, scan[:1], scan[:777]):
            found, wanted = (
                s.segment_records(cloud) for s in (exported, TorchSegmenter(checkpoint))
            )
            assert np.mean(found.labels == wanted.labels) >= 0.999
            assert np.abs(found.confidence - wanted.confidence).mean() < 1e-4


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "offset", "shared_attention": True, "switches": {"laplacian": False}},
        {
            "preset": "paper",
            "key_points": "random",
            "switches": {"dilation": "linear", "radius": 0.8},
        },
    ],
    ids=lambda settings: settings["preset"],
)
def test_the_runtime_matches_pytorch(tmp_path, scan, settings):
    (checkpoint := random_checkpoint(settings)).export(tmp_path / "model.onnx")
    check_agreement(checkpoint, tmp_path / "model.onnx", scan[::4])


@pytest.mark.parametrize("path", sorted((SHARE / "models").glob("*.onnx")), ids=lambda p: p.stem)
def test_each_shipped_model_matches_its_weights(path, scan):
    check_agreement(Checkpoint.load(path.with_suffix(".pt")), path, scan)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"switches": {"balanced": False, "grouping": "knn"}}, "balanced: False, grouping: knn"),
        ({"preset": "paper", "switches": {"weighting": "spatial"}}, "weighting: spatial"),
        ({"preset": "classifier"}, "preset: classifier"),
    ],
)
def test_what_the_runtime_cannot_serve_is_refused_by_name(tmp_path, settings, name):
    with pytest.raises(ModelError, match=name):
        random_checkpoint(settings).export(tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())
