"""Class maps: which of a model's classes each label id in a data set stands for."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from pc_perception.arrays import Array
from pc_perception.classes import Classes
from pc_perception.errors import ConfigError
from pc_perception.resources import CONFIG
from pc_perception.settings import Settings, read_yaml

MAX_CLASSES = 63
_Ids = Annotated[list[int], BeforeValidator(lambda ids: [ids] if isinstance(ids, int) else ids)]


def among(class_sets: Array, wanted: int) -> Array:
    """(N,) whether a point is known to be of one of the classes in a set."""
    return (class_sets != 0) & (class_sets & ~wanted == 0)


class ClassMap(Settings):
    """An id listed under several classes stands for any of them. Unlisted ids are ignored."""

    format_version: Literal[1, 2] = 1
    classes: dict[str, _Ids] = Field(default_factory=dict)
    # More classes that an id may stand for. Unlike those above, a model need not have them.
    may_be: dict[int, list[str]] = Field(default_factory=dict)
    # Score these unions of classes instead of the classes themselves.
    score_groups: dict[str, list[str]] | None = None

    @model_validator(mode="after")
    def _check(self) -> "ClassMap":
        if not (self.classes or self.may_be):
            raise ValueError("`classes` must list at least one class")
        return self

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
        sets = [
            sum(1 << bit for bit, listed in bits if value in listed)
            | classes.class_set(self.may_be.get(value, ()))
            for value in present.tolist()
        ]
        return np.array(sets, np.int64)[inverse]

    def groups(self, classes: Classes) -> dict[str, list[str]] | None:
        """The score groups, without those classes of `may_be` that a model lacks."""
        if self.score_groups is None:
            return None
        optional = {name for names in self.may_be.values() for name in names} - set(classes.names)
        return {
            group: [name for name in members if name not in optional]
            for group, members in self.score_groups.items()
        }
