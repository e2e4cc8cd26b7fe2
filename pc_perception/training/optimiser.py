"""Optimisers and schedules. By default, Muon takes the hidden matrices and AdamW the rest."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from pc_perception.nn.dense import Dense


class Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised updates (Jordan et al. 2024), scaled to take AdamW's rates.

    torch.optim.Muon iterates in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, matrices: list[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in (m for m in group["params"] if m.grad is not None):
                velocity = self.state[matrix].setdefault("velocity", torch.zeros_like(matrix))
                velocity.lerp_(matrix.grad, 1 - group["momentum"])
                update = _orthogonalised(matrix.grad.lerp(velocity, group["momentum"]))
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update, alpha=0.2 * group["lr"] * math.sqrt(max(matrix.shape)))


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def optimisers(network: nn.Module, kind: str, weight_decay: float) -> list[torch.optim.Optimizer]:
    """Between them they cover every parameter. The caller sets the learning rates."""
    if kind == "sgd":
        return [torch.optim.SGD(network.parameters(), momentum=0.9, weight_decay=weight_decay)]
    if kind == "adamw":
        return [torch.optim.AdamW(network.parameters(), weight_decay=weight_decay, fused=True)]
    matrices: list[Tensor] = [
        m.get_parameter("0.weight") for m in network.modules() if isinstance(m, Dense)
    ]
    rest = [p for p in network.parameters() if not any(p is matrix for matrix in matrices)]
    return [Muon(matrices, weight_decay), torch.optim.AdamW(rest, weight_decay=0.0, fused=True)]


def rate_factor(schedule: str, progress: float) -> float:
    """Over progress from 0 to 1. "linear" warms up, holds, and falls straight to zero."""
    if schedule == "cosine":  # to a hundredth, as in the paper
        return 0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2
    if schedule == "constant":
        return 1.0
    return min((progress + 0.001) / 0.02, 1.0, (1.001 - progress) / 0.8)
