"""Writes the config that fine-tunes a model on what a user has corrected."""

from collections.abc import Mapping
from pathlib import Path

from ruamel.yaml import YAML

from pc_perception.resources import SHARE
from pc_perception.segmenter import Segmenter

_TRAINED_SHARE = 0.8
_LEAST_SCANS_TO_HOLD_BACK = 4


def write_yaml(path: Path, comment: str, content: Mapping[str, object]) -> None:
    """With short lists on one line, for a person to edit."""
    writer = YAML()
    writer.default_flow_style = None
    writer.representer.ignore_aliases = lambda _: True
    with path.open("w", encoding="utf-8") as file:
        file.write(f"# {comment}\n")
        writer.dump(dict(content), file)


def write_config(
    path: Path, segmenter: Segmenter, source: Mapping[str, object], scans: int
) -> None:
    """The end of the source is held back, to score the model before and after."""
    classes = segmenter.classes
    weights = segmenter.model.path.with_suffix(".pt")
    sources: dict[str, object] = {"train": [dict(source)]}
    if scans >= _LEAST_SCANS_TO_HOLD_BACK:
        sources = {
            "train": [{**source, "part": [0, _TRAINED_SHARE]}],
            "validation": [{**source, "part": [_TRAINED_SHARE, 1]}],
        }
    config = {
        "format_version": 2,
        "start_from": weights.stem if weights.is_relative_to(SHARE) else str(weights.resolve()),
        "classes": dict(zip(classes.names, map(list, classes.colours), strict=True)),
        **sources,
        "steps": 1500,
        "minutes": 8,
        "learning_rate": 0.001,
    }
    comment = "A label is its class's place in `classes`, from 0. Add your own at the end."
    write_yaml(path, comment, config)
