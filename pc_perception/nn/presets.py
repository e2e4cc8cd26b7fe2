"""The five presets: building each one's network, and running it on a cloud in PyTorch."""

from typing import Annotated, Any

import torch
from pydantic import BeforeValidator, Field
from torch import Tensor, nn

from pc_perception.arrays import Array
from pc_perception.nn.cpu_scene import CpuScene
from pc_perception.nn.geometry import Geometry
from pc_perception.nn.paper import Paper, PaperShape
from pc_perception.nn.shapes import Classifier, ClassifierShape, PartSegmenter, PartsShape
from pc_perception.nn.street import Street, StreetShape
from pc_perception.nn.torch_scenes import EdgeListScene, PointScene
from pc_perception.runtime.host.blocks import Blocks, sample
from pc_perception.runtime.host.workspace import Workspace

SceneShape = StreetShape | PaperShape
ObjectShape = ClassifierShape | PartsShape


def _with_preset(given: Any) -> Any:
    """`network: paper` is short for `network: {preset: paper}`, and `street` is the default."""
    if isinstance(given, str):
        return {"preset": given}
    return {"preset": "street"} | given if isinstance(given, dict) else given


Shape = Annotated[
    SceneShape | ObjectShape, Field(discriminator="preset"), BeforeValidator(_with_preset)
]


def build(shape: Shape, classes: int) -> nn.Module:
    """A new network. Each has a last layer `classify`."""
    match shape:
        case PaperShape():
            return Paper(shape, classes)
        case ClassifierShape():
            return Classifier(shape, classes)
        case PartsShape():
            return PartSegmenter(shape, classes)
    return Street(shape, classes)


def geometry_of(shape: SceneShape, points: Array) -> Geometry | Blocks:
    """From an encoded cloud, which for `paper` is a fine one."""
    if isinstance(shape, PaperShape):
        return sample(Workspace(), points, farthest=shape.key_points == "farthest")
    return Geometry.of(points, shape.switches)


def logits_of(network: nn.Module, geometry: Geometry | Blocks, space: Workspace) -> Tensor:
    """Run a network on the device that it is on."""
    device: torch.device = next(network.parameters()).device
    if isinstance(geometry, Blocks):
        return network(PointScene(geometry, space, device))
    return network((CpuScene if device.type == "cpu" else EdgeListScene)(geometry, space, device))
