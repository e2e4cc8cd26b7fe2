"""From the shared arguments to the library's own."""

from argparse import Namespace
from typing import Any

from pc_perception.cloud.mount import rotation_from_rpy
from pc_perception.files.clouds import InputOptions


def model_settings(options: Namespace) -> dict[str, Any]:
    """Segmenter's arguments, which are also the node's parameters."""
    model = options.model and str(options.model.absolute())
    return {
        "model": model,
        **{key: getattr(options, key) for key in ("backend", "threads", "precision")},
    }


def input_options(options: Namespace) -> InputOptions:
    """Which clouds to read, and how to level them."""
    rotation = rotation_from_rpy(*options.mount_rpy) if options.mount_rpy else None
    chosen = InputOptions(options.topic, options.base_frame, rotation, options.body_box)
    chosen.mount()  # refuses a bad box before any work
    return chosen
