"""The dense layer that all networks are made of."""

from torch import Tensor, nn
from torch.nn import functional as F


class Dense(nn.Sequential):
    """Linear and BatchNorm, which export folds into one."""

    def __init__(self, inputs: int, outputs: int, gain: float = 1.0) -> None:
        norm = nn.BatchNorm1d(outputs, momentum=0.03)
        nn.init.constant_(norm.weight, gain)
        super().__init__(nn.Linear(inputs, outputs, bias=False), norm)

    def forward(self, x: Tensor) -> Tensor:
        linear, norm = self
        if norm.training or not isinstance(norm, nn.BatchNorm1d):  # export has folded it
            return norm(linear(x))
        # With fixed statistics, scaling the weights is cheaper than scaling every row.
        scale = norm.weight * (norm.get_buffer("running_var") + norm.eps).rsqrt()
        bias = norm.bias - norm.get_buffer("running_mean") * scale
        return F.linear(x, linear.get_parameter("weight") * scale[:, None], bias)


def freeze_statistics(network: nn.Module) -> None:
    """Have BatchNorm use its running statistics in training too, as it will in the runtime."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d):
            module.eval()


def unit(inputs: int, outputs: int) -> nn.Sequential:
    """Dense, and then GELU."""
    return nn.Sequential(Dense(inputs, outputs), nn.GELU())
