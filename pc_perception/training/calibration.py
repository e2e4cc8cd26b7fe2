"""Undoes what training did to the logits' meaning, in the classifier's own weights."""

import torch
from torch import Tensor, nn

from pc_perception.classes import Classes
from pc_perception.nn.paper import PaperShape
from pc_perception.nn.presets import SceneShape, geometry_of, logits_of
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.training.loss import log_likelihood, memberships
from pc_perception.training.sources import Corpus

_SCANS_PER_SOURCE = 24
_POINTS_PER_SCAN = 5000
_MAX_SCAN_POINTS = 600_000
# Keeps a class that the scans hardly hold from being ruled out.
_BIAS_PENALTY = 1e-4


@torch.no_grad()
def _samples(
    network: nn.Module, shape: SceneShape, corpus: Corpus
) -> tuple[Tensor, Tensor, Tensor]:
    """Logits, allowed classes and weights of points from whole, unaugmented scans."""
    logits, sets, weights = [], [], []
    for index, source in enumerate(corpus.sources):
        frames = corpus.survey(index, _SCANS_PER_SOURCE) if source.weight else []
        for frame in frames:
            points = corpus.scan(index, frame).points
            if len(points) > _MAX_SCAN_POINTS:  # the middle of a map
                distance = abs(points.xyz[:, :2]).max(axis=1)
                points = points[distance.argpartition(_MAX_SCAN_POINTS)[:_MAX_SCAN_POINTS]]
            encoded = points.encoded(fine=isinstance(shape, PaperShape))
            chosen = points.class_sets.nonzero()[0]
            chosen = chosen[:: len(chosen) // _POINTS_PER_SCAN + 1]
            if len(chosen):
                geometry = geometry_of(shape, encoded)
                voxels = torch.from_numpy(geometry.point_voxel[chosen])
                logits.append(logits_of(network, geometry, Workspace())[voxels])
                sets.append(torch.from_numpy(points.class_sets[chosen]))
                weights.append(
                    torch.full((len(chosen),), source.weight / len(frames) / len(chosen))
                )
    if not logits:
        return torch.empty(0), torch.empty(0), torch.empty(0)
    weight = torch.cat(weights)
    return (
        torch.cat(logits),
        memberships(torch.cat(sets), logits[0].shape[1]),
        weight / weight.sum(),
    )


def _fit(network: nn.Module, shape: SceneShape, corpus: Corpus, *, with_bias: bool) -> None:
    logits, allowed, weight = _samples(network, shape, corpus)
    if not len(logits):
        return
    log_scale = torch.zeros((), requires_grad=True)
    bias = torch.zeros(logits.shape[1], requires_grad=with_bias)
    search = torch.optim.LBFGS([log_scale, bias], max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        search.zero_grad()
        likelihood = log_likelihood((logits * log_scale.exp() + bias).log_softmax(dim=1), allowed)
        value = (
            _BIAS_PENALTY * (bias.square().sum() + log_scale.square()) - (weight * likelihood).sum()
        )
        value.backward()
        return value

    search.step(loss)
    with torch.no_grad():
        network.get_parameter("classify.weight").mul_(log_scale.exp())
        network.get_parameter("classify.bias").mul_(log_scale.exp()).add_(bias)


def calibrate(network: nn.Module, shape: SceneShape, train: Corpus, validation: Corpus) -> None:
    """Pasting and class weights make rare classes too likely: a bias per class, fitted to the
    training scans, takes that back. Held-out scans then set one temperature, which moves no label.
    """
    network.cpu().eval()
    _fit(network, shape, train, with_bias=True)
    _fit(network, shape, validation, with_bias=False)


@torch.no_grad()
def add_class_bias(network: nn.Module, classes: Classes, bias: dict[str, float]) -> None:
    """Add to the named classes' logits, which trades their precision for recall."""
    for index, amount in zip(classes.ids(bias), bias.values(), strict=True):
        network.get_parameter("classify.bias")[index] += amount
