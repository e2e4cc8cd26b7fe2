"""Files as release 0.1 wrote them. They must open for good, so never make them again."""

import shutil
from pathlib import Path

import pytest

from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.config import TrainingConfig
from pc_perception.training.starting import starting_point

V1 = Path(__file__).with_name("v1")


def test_a_run_goes_on_from_its_config_and_checkpoint(cli, tmp_path):
    shutil.copytree(V1, tmp_path / "run")
    text = (V1 / "train.yaml").read_text()
    (tmp_path / "run/train.yaml").write_text(text.replace("steps: 30", "steps: 32"))
    status, out, _ = cli("train", "run/train.yaml", "-o", "run")
    assert (status, Checkpoint.load(tmp_path / "run/checkpoint.pt").run["step"]) == (0, 32)
    assert "resuming at step 30" in out


@pytest.mark.parametrize("first_line", ["format_version: 1", ""])
def test_a_config_that_names_no_classes_has_the_ten(tmp_path, first_line):
    (path := tmp_path / "train.yaml").write_text(f"{first_line}\ntrain: [{{simulated: 2}}]")
    assert list(TrainingConfig.load(path).classes)[8:] == ["cycle", "person"]


def test_a_config_that_names_the_default_network_starts_from_the_shipped_one(tmp_path):
    text = "network: street\nstart_from: street\ntrain: [{simulated: 2}]"
    (path := tmp_path / "train.yaml").write_text(text)
    checkpoint, start = starting_point(TrainingConfig.load(path), tmp_path)
    assert checkpoint.shape == start.shape
