import numpy as np
import pytest
import torch
from support.networks import random_checkpoint

from pc_perception import Segmenter
from pc_perception.cli.main import main
from pc_perception.cloud.encoding import encode
from pc_perception.runtime.cpu.backend import CpuBackend


@pytest.fixture(scope="module")
def imported(data, tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "paper.onnx"
    assert main(["import-diffconv", str(data / "diffconv/model_seg.pth"), "-o", str(path)]) == 0
    with Segmenter(path, "cpu") as segmenter:
        yield segmenter


def test_the_runtime_matches_the_released_code(imported, data, monkeypatch):
    golden, seen, label = np.load(data / "diffconv/golden.npz"), [], CpuBackend.label

    def watched(backend, blocks, logits):
        seen.append(logits[blocks.point_voxel])
        return label(backend, blocks, logits)

    monkeypatch.setattr(CpuBackend, "label", watched)
    xyz = 5.0 * golden["points"].astype(float) + 10 * np.arange(1, 7)[:, None, None]
    labels, wanted = imported.segment(xyz.reshape(-1, 3)).labels, golden["logits"].reshape(-1, 9)
    assert np.mean(labels == wanted.argmax(axis=1)) >= 0.999
    assert np.abs(seen[0] - wanted).max() < 0.02
    assert imported.class_names[2] == "road_marking"


def test_blocks_never_see_each_other(imported, xyz):
    points = encode(xyz[::3], fine=True)
    whole, split = imported.segment_encoded(points), imported.segment_encoded(points, 4000)
    assert np.mean(whole.labels == split.labels) >= 0.999


def test_other_weights_are_refused(cli, tmp_path):
    torch.save({"module.conv.weight": torch.ones(9, 128)}, "other.pth")
    assert "it lacks 'le0.conv.0.weight'" in cli("import-diffconv", "other.pth", "-o", "a.onnx")[2]
    random_checkpoint("street").save(tmp_path / "ours.pt")
    assert "not a PyTorch file of weights" in cli("import-diffconv", "ours.pt", "-o", "a.onnx")[2]
