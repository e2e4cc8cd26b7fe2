"""Keeps a model that is being fine-tuned to what it knew, without the data that taught it.

Simulated scenes are replayed, and on them and on whatever the user left uncorrected the model is
held to the starting model's own probabilities. Its weights are drawn back to where they started.
"""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from pc_perception.classes import Classes
from pc_perception.nn.geometry import Geometry
from pc_perception.nn.presets import logits_of
from pc_perception.runtime.host.blocks import Blocks
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.loss import log_likelihood
from pc_perception.training.points import Role

# How much a point's label counts, and how much the starting model's answer.
_WEIGHTS = {Role.GIVEN: (2.0, 0.0), Role.UNCHANGED: (0.15, 1.0), Role.REPLAYED: (0.0, 1.5)}
# As weight decay, but towards the starting weights.
_PULL = 5.0
# A new class starts from nothing, so its classifier takes longer steps, and is not drawn back.
_NEW_CLASS_PACE = 10.0


class Memory:
    """`start` has its own classes, which may differ from the `classes` being trained."""

    def __init__(self, start: Checkpoint, classes: Classes, network: nn.Module) -> None:
        device = next(network.parameters()).device
        self._start = copy.deepcopy(start.network).to(device).eval()
        kept = start.classes.known(classes.names)
        self._old_ids = start.classes.ids(kept)
        self._new_ids = classes.ids(kept)
        self._is_new = torch.from_numpy(~np.isin(classes.names, kept)).to(device)
        self._weights = torch.tensor([_WEIGHTS[role] for role in Role], device=device)
        self._parameters = dict(network.named_parameters())
        anchors = start.for_classes(classes).network.to(device).named_parameters()
        self._anchors = {name: value.detach() for name, value in anchors}
        self._note_new_classes()

    def loss(
        self,
        logits: Tensor,
        allowed: Tensor,
        roles: Tensor,
        scene: tuple[Geometry | Blocks, Workspace],
        rows: Tensor,
    ) -> Tensor:
        """Of the `logits` at those `rows` of a scene."""
        with torch.no_grad():
            before = logits_of(self._start, *scene).index_select(0, rows).softmax(dim=1)
        before = before[:, self._old_ids]
        log_probability = logits.log_softmax(dim=1)
        divergence = before.xlogy(before) - before * log_probability[:, self._new_ids]
        label_weight, held_weight = self._weights[roles].T
        label_loss = -log_likelihood(log_probability, allowed)
        return (label_weight * label_loss + held_weight * divergence.sum(dim=1)).mean()

    @torch.no_grad()
    def draw_back(self, rate: float) -> None:
        """Call it after each step of the optimisers."""
        for name, parameter in self._parameters.items():
            drawn = parameter.lerp(self._anchors[name], min(rate * _PULL, 1.0))
            if name.startswith("classify."):
                paced = self._anchors[name].lerp(parameter, _NEW_CLASS_PACE)
                drawn[self._is_new] = paced[self._is_new]
            parameter.copy_(drawn)
        self._note_new_classes()

    def _note_new_classes(self) -> None:
        """Their anchors are where the last step left them."""
        for name in ("classify.weight", "classify.bias"):
            self._anchors[name][self._is_new] = self._parameters[name].detach()[self._is_new]
