"""The dense layer that all networks are made of."""

from torch import nn


class Dense(nn.Sequential):
    """Linear and BatchNorm, which export folds into one."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        norm = nn.BatchNorm1d(outputs, momentum=0.03)
        nn.init.constant_(norm.weight, gain)
        super().__init__(nn.Linear(inputs, outputs, bias=False), norm)


def unit(inputs: int, outputs: int) -> nn.Sequential:
    """Dense, and then GELU."""
    return nn.Sequential(Dense(inputs, outputs), nn.GELU())
