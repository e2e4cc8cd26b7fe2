"""Reads the weights that diffConv's authors released for Toronto-3D into `paper`."""

from pathlib import Path

import torch
from torch import Tensor

from pc_perception.classes import Classes
from pc_perception.errors import ModelError
from pc_perception.nn.paper import Paper, PaperShape

_TORONTO = {
    "unclassified": (110, 110, 110),
    "road": (128, 122, 150),
    "road_marking": (255, 255, 255),
    "natural": (40, 160, 70),
    "building": (250, 190, 60),
    "utility_line": (200, 120, 255),
    "pole": (255, 250, 170),
    "car": (60, 150, 255),
    "fence": (190, 115, 65),
}
TORONTO = Classes(tuple(_TORONTO), tuple(_TORONTO.values()))
_STATISTICS = ("weight", "bias", "running_mean", "running_var")


class _Translation:
    """Takes each of their tensors once, so that any that are left over can be named."""

    def __init__(self, theirs: dict[str, Tensor]) -> None:
        self.theirs, self.ours = theirs, dict[str, Tensor]()

    def matrix(self, name: str) -> Tensor:
        return self.theirs.pop(f"{name}.weight").flatten(1)

    def norm(self, ours: str, norm: str, linear: str) -> None:
        self.ours |= {f"{ours}.{key}": self.theirs.pop(f"{norm}.{key}") for key in _STATISTICS}
        self.ours[f"{ours}.running_mean"] -= self.theirs.pop(f"{linear}.bias", 0)

    def dense(self, ours: str, theirs: str) -> None:
        self.ours[f"{ours}.0.weight"] = self.matrix(f"{theirs}.0")
        self.norm(f"{ours}.1", f"{theirs}.1", f"{theirs}.0")

    def diffconv(self, ours: str, theirs: str) -> None:
        self.dense(f"{ours}.mix", f"{theirs}.conv_v.conv")
        self.dense(f"{ours}.query", f"{theirs}.mat.conv_q.conv")
        self.dense(f"{ours}.key", f"{theirs}.mat.conv_k.conv")
        ours, encoder = f"{ours}.position", f"{theirs}.pos_conv.xyz2feature"
        parts = self.matrix(f"{encoder}.0").split(3, dim=1)
        for name, part in zip(("key", "neighbour", "offset"), parts, strict=True):
            self.ours[f"{ours}.{name}.weight"] = part
        self.norm(f"{ours}.norm", f"{encoder}.1", f"{encoder}.0")
        self.dense(f"{ours}.widen.0.0", f"{theirs}.pos_conv.mlp.0.conv")
        self.dense(f"{ours}.widen.1", f"{theirs}.pos_conv.mlp.1.conv")

    def stem(self, ours: str, theirs: str) -> None:
        """They normalise each edge. The first norm folds into both of our terms, and the second
        moves behind the maximum once its gains are positive."""
        first, second = f"{theirs}.layer0", f"{theirs}.layer1"
        offset, feature = self.matrix(f"{first}.conv").split([3, 16], dim=1)
        self.norm(f"{ours}.project.1", f"{first}.bn.bn", first)
        gain, variance = (self.ours[f"{ours}.project.1.{key}"] for key in ("weight", "running_var"))
        self.ours[f"{ours}.project.0.weight"] = feature
        scaled = offset.T * gain / (variance + 1e-5).sqrt()
        self.ours[f"{ours}.first"] = torch.cat([scaled, torch.zeros(1, len(gain))])
        self.norm(f"{ours}.norm", f"{second}.bn.bn", second)
        sign = torch.where(self.ours[f"{ours}.norm.weight"] < 0, -1.0, 1.0)
        self.ours[f"{ours}.second"] = self.matrix(f"{second}.conv").T * sign
        for key in ("weight", "running_mean"):
            self.ours[f"{ours}.norm.{key}"] *= sign

    def whole(self) -> None:
        self.dense("unet.embed.0", "le0.conv")
        self.stem("unet.stem", "le1.mlps.0")
        for k in range(4):
            self.diffconv(f"unet.down.{k}", f"conv{k + 1}")
            for ours, theirs in (("from_coarse", "W_g"), ("from_skip", "W_x"), ("gate", "psi")):
                self.dense(f"unet.up.{k}.{ours}", f"fp{k}.att.{theirs}")
            for layer in range(3):
                self.dense(f"unet.up.{k}.units.{layer}.0", f"fp{k}.conv.{layer}.conv")
        for k in range(3):
            self.diffconv(f"unet.refine.{k}", f"up_conv{k + 2}")
        for k in (0, 2, 3):
            self.dense(f"head.{k}.0", f"up_conv1.{k}.conv")
        self.ours["classify.weight"] = self.matrix("conv")
        self.ours["classify.bias"] = torch.zeros(len(self.ours["classify.weight"]))


def load_released(path: Path) -> Paper:
    """Reads tensors only, so the file cannot run code."""
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
        theirs = {k.removeprefix("module."): v for k, v in content.items() if v.is_floating_point()}
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:  # unpickling foreign bytes can raise anything
        raise ModelError(f"{path} is damaged, or is not a PyTorch file of weights") from error
    network, translation = Paper(PaperShape(), len(TORONTO.names)), _Translation(theirs)
    fault = f"{path} is not diffConv's scene network (model_seg.pth)"
    try:
        translation.whole()
        network.load_state_dict(network.state_dict() | translation.ours)
    except KeyError as error:
        raise ModelError(f"{fault}: it lacks {error}") from error
    except (RuntimeError, ValueError) as error:
        raise ModelError(f"{fault}: {' '.join(str(error).split())[:300]}") from error
    if theirs:
        raise ModelError(f"{fault}: it also has {next(iter(theirs))}")
    return network.eval()
