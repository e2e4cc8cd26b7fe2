"""Untrained networks whose every weight matters."""

import torch
from pydantic import TypeAdapter

from pc_perception.classes import STREET
from pc_perception.nn.presets import Shape, build
from pc_perception.training.checkpoint import Checkpoint


def shaken(network):
    with torch.no_grad():
        for name, values in network.state_dict().items():
            if values.is_floating_point() and not name.endswith("running_var"):
                values += torch.randn_like(values) * (0.2 if values.ndim == 1 else 0.02)
    return network.eval()


def random_checkpoint(settings):
    torch.manual_seed(0)
    shape = TypeAdapter(Shape).validate_python(settings)
    return Checkpoint(shape, STREET, shaken(build(shape, len(STREET.names))))
