import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import plyfile
import pytest
import torch
from support import bags

from pc_perception import Segmenter
from pc_perception.resources import CONFIG
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.config import TrainingConfig

TINY = {
    "network": {
        "widths": [16] * 4,
        "value_widths": [16] * 4,
        "encoder_depths": [0, 1, 1, 0],
        "decoder_depths": [0] * 3,
    },
    "train": [{"simulated": 4, "places": {"street": 1}}],
    "augmentation": {"sectors": 2, "points_per_sector": 3000, "paste": ["pole"]},
    "steps": 200,
    "checkpoint_every": 10,
}
TRAIN = ["-m", "pc_perception", "train", "tiny.yaml", "-o", "run", "--threads", "1"]
TRAIN += ["--device", "cpu"]


def configure(**changes):
    Path("tiny.yaml").write_text(json.dumps(TINY | changes))


def test_a_killed_run_resumes_exactly_and_beats_the_majority_class(cli, scan):
    streets = [{"simulated": 10, "places": {"street": 1}}]
    configure(train=streets, validation=[{"simulated": 1}])
    with subprocess.Popen([sys.executable, *TRAIN], stderr=subprocess.DEVNULL) as process:
        while not Path("run/checkpoint.pt").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGKILL)
    assert 0 < Checkpoint.load(Path("run/checkpoint.pt")).run["step"] < 200
    status, out, _ = cli(*TRAIN[2:])
    assert status == 0
    assert all(words in out for words in ("resuming at step", "mIoU"))
    assert len(Path("run/curves.csv").read_text().splitlines()) == 1 + 200 // 25
    with Segmenter("run/model.onnx", "cpu") as segmenter:
        accuracy = np.mean(segmenter.segment_records(scan).labels == scan["label"])
    assert accuracy > np.bincount(scan["label"]).max() / len(scan) + 0.1

    assert cli("train", "tiny.yaml", "-o", "whole", "--threads", 1, "--device", "cpu")[0] == 0
    resumed, whole = (Checkpoint.load(Path(run, "model.pt")).network for run in ("run", "whole"))
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict())
    configure(train=streets, seed=1)
    assert "holds a run with another seed" in cli(*TRAIN[2:])[2]


def test_picked_frames_are_levelled(cli, tmp_path, upside_down):
    bags.write(tmp_path / "bag", [upside_down[::step].copy() for step in (1, 2, 3)], roll_deg=180)
    assert cli("pick", "bag", "-o", "mine", "-n", 2)[0] == 0
    frames = sorted(Path("mine/frames").iterdir())
    assert len(frames) == 2
    for path in frames:
        points = plyfile.PlyData.read(path, mmap=False)["vertex"].data
        assert np.median(points["z"][points["scalar_label"] == 0]) < -1
    assert TrainingConfig.load(Path("mine/train.yaml")).start_from == "street"


def test_the_paper_network_learns_from_blocks_within_its_minutes(cli):
    switches = {"weighting": "isotropic", "grouping": "knn", "neighbours": 4}
    network = {"preset": "paper", "switches": switches}
    configure(network=network, train=[{"simulated": 1}], batch_size=2, steps=10**6, minutes=0.02)
    status, out, _ = cli(*TRAIN[2:])
    assert status == 0
    assert "not exported: the runtime does not serve weighting: isotropic" in out
    assert 0 < Checkpoint.load(Path("run/checkpoint.pt")).run["step"] < 1000


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"learning_rate": 1e30}, "the loss is nan"),
        (
            {"train": [{"simulated": 1, "class_map": "one.yaml"}]},
            "every point has been called 'road'",
        ),
        ({"train": [{"simulated": 1, "class_map": "none.yaml"}]}, "no labelled points"),
        ({"train": [{"path": "absent"}]}, "No such file"),
        ({"train": [{"path": "$UNSET_FOLDER/x"}]}, "variable that is not set"),
        ({"stepz": 3}, "stepz: Extra inputs"),
        ({"network": {"widths": [20] * 4}}, "multiple of 16"),
        ({"start_from": "street"}, "`network` differs"),
    ],
)
def test_a_run_that_cannot_work_stops_with_the_cause(cli, changes, cause):
    Path("one.yaml").write_text("classes: {road: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}")
    Path("none.yaml").write_text("classes: {road: 77}")
    configure(**{"steps": 400, "augmentation": {"sectors": 1, "points_per_sector": 1500}} | changes)
    status, _, error = cli(*TRAIN[2:])
    assert status == 1
    assert cause in error
    assert not Path("run/model.onnx").exists()


@pytest.mark.parametrize("path", sorted(CONFIG.glob("[tf]*_*.yaml")), ids=lambda path: path.stem)
def test_shipped_configs_load(path, monkeypatch):
    for name in ("PC_PERCEPTION_DATA", "TORONTO_3D", "MODELNET40", "SHAPENET_PART"):
        monkeypatch.setenv(name, "/data")
    assert all(s.simulated or s.path.startswith("/data") for s in TrainingConfig.load(path).train)


@pytest.mark.slow
def test_two_processes_under_torchrun(cli):
    configure(steps=30)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", "torch.distributed.run", *options, *TRAIN]
    subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300)
    assert cli("train", "tiny.yaml", "-o", "alone")[0] == 0
    shared, alone = (Checkpoint.load(Path(run, "checkpoint.pt")) for run in ("run", "alone"))
    assert shared.run["step"] == 30
    assert Path("run/model.onnx").exists()
    assert not torch.allclose(
        shared.network.classify.weight, alone.network.classify.weight, atol=1e-3
    )
