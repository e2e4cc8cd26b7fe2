"""From the shared arguments to the library's own."""

from argparse import Namespace
from typing import Any

from pc_perception.cloud.location import Frames
from pc_perception.files.clouds import InputOptions
from pc_perception.pipeline import InputSettings
from pc_perception.runtime.model import model_path
from pc_perception.settings import validate


def model_settings(options: Namespace) -> dict[str, Any]:
    """Segmenter's arguments, which are also the node's parameters."""
    model = options.model and str(model_path(options.model).absolute())
    return {
        "model": model,
        **{key: getattr(options, key) for key in ("backend", "threads", "precision")},
    }


def input_options(options: Namespace) -> InputOptions:
    """Which clouds to read, and the frames to locate them in."""
    frames = Frames(options.base_frame, options.fixed_frame)
    return InputOptions(
        options.topic, frames, options.odometry, options.poses, tuple(options.columns)
    )


def input_settings(options: Namespace) -> InputSettings:
    """The sensor's settings, whose options have the same names."""
    given = {name: getattr(options, name) for name in InputSettings.model_fields}
    return validate(InputSettings, {k: v for k, v in given.items() if v is not None}, "options")
