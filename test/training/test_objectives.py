"""The Lovász loss, calibration and pasting, each against what it is defined to do."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from sklearn.metrics import jaccard_score

from pc_perception.classes import BUILDING, POLE, ROAD, STREET
from pc_perception.training import calibration
from pc_perception.training.loss import _lovasz
from pc_perception.training.pasting import ObjectBank
from pc_perception.training.points import Points


def one_hot(labels, classes=4):
    return torch.nn.functional.one_hot(torch.as_tensor(labels), classes)


@pytest.mark.parametrize("seed", range(3))
def test_lovasz_of_hard_answers_is_one_less_their_mean_iou(seed):
    truth, answers = np.random.default_rng(seed).integers([[3], [4]], size=(2, 200))
    iou = jaccard_score(truth, answers, labels=[0, 1, 2], average="macro")
    assert _lovasz(one_hot(answers).float(), one_hot(truth).bool()).item() == pytest.approx(1 - iou)


def test_lovasz_leaves_out_a_point_for_the_classes_that_it_may_be():
    allowed = torch.tensor([[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]).bool()
    losses = [_lovasz(one_hot([0, 1, 2, last], 3).float(), allowed).item() for last in range(3)]
    assert losses == pytest.approx([0, 0, 1 / 6])


def test_calibration_undoes_a_known_bias_and_then_a_known_temperature(monkeypatch):
    torch.manual_seed(0)
    features = 1.5 * torch.randn(40_000, 4)
    network = torch.nn.ModuleDict({"classify": torch.nn.Linear(4, 4)})
    with torch.no_grad():
        network["classify"].weight.copy_(3 * torch.eye(4))
        network["classify"].bias.copy_(torch.tensor([3.0, 0, 0, -3]))

    def samples(network, shape, true_scale):
        truth = torch.distributions.Categorical(logits=true_scale * features).sample()
        weight = torch.full((len(features),), 1 / len(features))
        return network["classify"](features).detach(), one_hot(truth).bool(), weight

    monkeypatch.setattr(calibration, "_samples", samples)
    calibration.calibrate(network, None, 1.0, 0.5)
    torch.testing.assert_close(network["classify"].weight, 0.5 * torch.eye(4), atol=0.03, rtol=0)
    assert network["classify"].bias.std() < 0.03


def test_a_pasted_object_stands_on_the_ground_and_casts_a_shadow():
    def points(xyz, label):
        return Points.given(
            xyz.astype("f4"), np.ones(len(xyz), "u1"), np.full(len(xyz), 1 << label)
        )

    def ground(height):
        x, y = np.mgrid[6:14:0.2, -3:3:0.2].reshape(2, -1)
        return points(np.column_stack([x, y, np.full_like(x, height)]), ROAD)

    rng = np.random.default_rng(0)
    post = points(rng.uniform([9.9, -0.2, -1.7], [10.1, 0.2, 0.3], (600, 3)), POLE)
    lender = SimpleNamespace(
        classes=STREET,
        sources=[SimpleNamespace(lends_objects=True)],
        survey=lambda *_: [0],
        scan=lambda *_: SimpleNamespace(points=Points.join([ground(-1.7), post])),
    )
    wall = points(rng.uniform([20, -12, -0.5], [20, 12, 0.5], (5000, 3)), BUILDING)
    pasted = ObjectBank(lender, ("pole",)).paste(Points.join([ground(-0.5), wall]), 1, rng)
    pole, seen = (pasted.xyz[pasted.class_sets == 1 << label] for label in (POLE, BUILDING))
    assert pole[:, 2].min() == pytest.approx(-0.5, abs=0.05)
    assert np.ptp(pole[:, 2]) == pytest.approx(2, abs=0.25)
    bearing = pole[:, 1].mean() / pole[:, 0].mean()
    assert np.abs(seen[:, 1] / seen[:, 0] - bearing).min() > 0.005
    assert len(seen) > 0.9 * len(wall)
