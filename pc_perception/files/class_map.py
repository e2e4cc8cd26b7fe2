"""Class maps: which of a model's classes each label id in a data set stands for."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.errors import ConfigError
from pc_perception.resources import CONFIG
from pc_perception.settings import Settings, read_yaml

MAX_CLASSES = 63
_Ids = Annotated[list[int], BeforeValidator(lambda ids: [ids] if isinstance(ids, int) else ids)]


class ClassMap(Settings):
    """An id listed under several classes stands for any of them. Unlisted ids are ignored."""

    format_version: Literal[1] = 1
    classes: dict[str, _Ids] = Field(min_length=1)
    # Score these unions of classes instead of the classes themselves.
    score_groups: dict[str, list[str]] | None = None

    @classmethod
    def load(cls, name_or_path: str | Path) -> "ClassMap":
        """Read a YAML file, or a shipped map by its name."""
        shipped = {path.stem: path for path in sorted((CONFIG / "class_maps").glob("*.yaml"))}
        path = shipped.get(str(name_or_path), Path(name_or_path))
        if not path.is_file():
            raise ConfigError(
                f"no class map {name_or_path}: give a file or one of {', '.join(shipped)}"
            )
        return read_yaml(cls, path)

    @classmethod
    def identity(cls, classes: Classes) -> "ClassMap":
        """For data that holds the model's own ids."""
        return cls(classes={name: [index] for index, name in enumerate(classes.names)})

    def class_sets(self, ids: Array, classes: Classes) -> Array:
        """(N,) int64 in which bit c says that a point may be of class c; 0 for an ignored point."""
        if len(classes.names) > MAX_CLASSES:
            raise ConfigError(f"a class map serves at most {MAX_CLASSES} classes")
        bits = list(zip(classes.ids(self.classes), self.classes.values(), strict=True))
        present, inverse = np.unique(ids, return_inverse=True)
        sets = [sum(1 << bit for bit, listed in bits if value in listed) for value in present]
        return np.array(sets, np.int64)[inverse]
