"""Training on a GPU, against the CPU."""

from contextlib import ExitStack

import pytest
import torch
from support.networks import random_checkpoint

from pc_perception.cloud.encoding import encode
from pc_perception.nn.presets import geometry_of, logits_of
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.training.config import TrainingConfig
from pc_perception.training.trainer import Trainer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("preset", ["street", "offset", "paper"])
def test_logits_and_gradients_are_the_cpus(xyz, preset):
    checkpoint = random_checkpoint(preset)
    geometry = geometry_of(checkpoint.shape, encode(xyz[::12], fine=preset == "paper"))
    results = []
    for device in ("cpu", "cuda"):
        network = checkpoint.network.to(device)
        logits = logits_of(network, geometry, Workspace())
        gradients = torch.autograd.grad(logits.square().mean(), list(network.parameters()))
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        results.append((logits.detach().cpu(), flat.cpu()))
    for on_cpu, on_gpu in zip(*results, strict=True):
        assert (on_gpu - on_cpu).norm() < 1e-2 * on_cpu.norm()


@pytest.mark.parametrize("start", [None, "street"])
def test_a_run_with_loaders_has_the_cpus_losses(tmp_path, start):
    small = {"sectors": 2, "points_per_sector": 3000}
    config = TrainingConfig(
        format_version=2,
        start_from=start,
        train=[{"simulated": 2}],
        augmentation=small,
        steps=4,
        learning_rate=0.001,
    )
    losses = []
    for device in ("cpu", "cuda"):
        with ExitStack() as stack:
            losses.append(list(Trainer(config, tmp_path, stack, device, 3).steps()))
    assert losses[1] == pytest.approx(losses[0], rel=0.02)
