"""Where a run starts: from its own checkpoint, from another model, or from nothing."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from pc_perception.errors import ConfigError
from pc_perception.nn.presets import build
from pc_perception.nn.street import StreetShape
from pc_perception.resources import MODELS
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.config import TrainingConfig

_BUDGET_KEYS = {
    "format_version",
    "class_bias",
    "steps",
    "minutes",
    "checkpoint_every",
    "validation",
}


def recipe_of(config: TrainingConfig) -> dict[str, Any]:
    """What must stay the same within a run. Its files may move, as to another machine."""
    recipe = config.model_dump(exclude=_BUDGET_KEYS)
    for owner in (recipe, *recipe["train"]):
        for key in filter(
            owner.get, ("path", "class_map", "teacher", "map", "poses", "start_from")
        ):
            owner[key] = Path(owner[key]).name
    return recipe


def starting_point(config: TrainingConfig, folder: Path) -> tuple[Checkpoint, Checkpoint | None]:
    """What is to be trained, and the model of `start_from` as it was when the run began."""
    if (folder / "checkpoint.pt").exists():
        checkpoint = Checkpoint.load(folder / "checkpoint.pt")
        if not checkpoint.run:
            raise ConfigError(f"{folder / 'checkpoint.pt'} holds weights, and no run to go on with")
        before = recipe_of(TrainingConfig.model_validate(checkpoint.run["config"]))
        if changed := [key for key, value in recipe_of(config).items() if value != before[key]]:
            raise ConfigError(
                f"{folder} holds a run with another {', '.join(changed)}: choose a new folder"
            )
        start = checkpoint.run.get("start")
        return checkpoint, Checkpoint.of_content(start, folder / "checkpoint.pt") if start else None
    if (folder / "model.onnx").exists() or (folder / "model.pt").exists():
        raise ConfigError(
            f"{folder} holds a model, and no checkpoint to go on from: choose a new folder"
        )
    torch.manual_seed(config.seed)
    classes = config.model_classes
    if config.start_from is None:
        shape = config.network or StreetShape()
        return Checkpoint(shape, classes, build(shape, len(classes.names))), None
    path = Path(config.start_from)
    source = Checkpoint.load(path if path.suffix else MODELS / f"{path}.pt")
    # A config that does not say whether attention is shared takes either.
    asked = config.network
    if asked and "shared_attention" not in asked.model_fields_set:
        asked = asked.model_copy(update=source.shape.model_dump(include={"shared_attention"}))
    if asked not in (None, source.shape):
        raise ConfigError(f"`network` differs from that of {config.start_from}: leave it out")
    return source.for_classes(classes), replace(source, run=None)
