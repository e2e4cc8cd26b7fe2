"""Checkpoints: a network's weights and classes, and during a run what resuming needs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import TypeAdapter
from torch import nn

from pc_perception.classes import Classes
from pc_perception.errors import ModelError
from pc_perception.files.atomic import atomic_output
from pc_perception.nn.export import export
from pc_perception.nn.presets import Shape, build

FORMAT_VERSION = 2


@dataclass(frozen=True)
class Checkpoint:
    """`run` is None in a finished model's weights."""

    shape: Shape
    classes: Classes
    network: nn.Module
    run: dict[str, Any] | None = None

    def save(self, path: Path) -> None:
        """A kill at any moment leaves the previous file whole."""
        with atomic_output(path) as staged:
            torch.save(self.content(), staged)

    def content(self) -> dict[str, Any]:
        """Tensors and plain values, as a file holds them."""
        return {
            "format_version": FORMAT_VERSION,
            "network": self.shape.model_dump(),
            "classes": dict(zip(self.classes.names, self.classes.colours, strict=True)),
            "weights": self.network.state_dict(),
            "run": self.run,
        }

    def for_classes(self, classes: Classes) -> "Checkpoint":
        """A copy to fine-tune. Classes of the same name keep their classifier."""
        network = build(self.shape, len(classes.names))
        weights, fresh = self.network.state_dict(), network.state_dict()
        for key in ("classify.weight", "classify.bias"):
            for row, name in enumerate(classes.names):
                if name in self.classes.names:
                    fresh[key][row] = weights[key][self.classes.names.index(name)]
            weights[key] = fresh[key]
        network.load_state_dict(weights)
        return Checkpoint(self.shape, classes, network)

    def export(self, path: Path) -> None:
        """Write the model file that the runtime loads."""
        export(self.network, self.shape, self.classes, path)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """Reads tensors and plain values only, so a file cannot run code."""
        try:
            content = torch.load(path, map_location="cpu", weights_only=True)
            version = content["format_version"]
        except OSError as error:
            raise ModelError(f"cannot read the checkpoint {path}: {error.strerror}") from error
        except Exception as error:  # unpickling foreign bytes can raise anything
            raise ModelError(f"{path} is damaged, or is not a checkpoint of ours") from error
        if version not in range(1, FORMAT_VERSION + 1):
            raise ModelError(
                f"{path} has format {version}; this release reads up to {FORMAT_VERSION}"
            )
        return cls.of_content(content, path)

    @classmethod
    def of_content(cls, content: dict[str, Any], path: Path) -> "Checkpoint":
        """The inverse of `content`, for what was read from that path."""
        try:
            shape: Shape = TypeAdapter(Shape).validate_python(content["network"])
            classes = Classes(tuple(content["classes"]), tuple(content["classes"].values()))
            network = build(shape, len(classes.names))
            network.load_state_dict(content["weights"])
            return cls(shape, classes, network, content["run"])
        except (KeyError, ValueError, RuntimeError) as error:
            raise ModelError(f"{path} is damaged: its weights do not fit its network") from error
