"""Reads YAML files into validated settings."""

from pathlib import Path
from typing import Any, TypeVar

import pydantic
from ruamel.yaml import YAML, YAMLError

from pc_perception.errors import ConfigError


class Settings(pydantic.BaseModel):
    """A group of settings in which a misspelt key is an error."""

    model_config = pydantic.ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )


_Settings = TypeVar("_Settings", bound=Settings)


def validate(kind: type[_Settings], content: Any, source: object) -> _Settings:
    """Check parsed content. An error names `source` and each bad key."""
    try:
        return kind.model_validate(content)
    except pydantic.ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc'])) or 'file'}: {e['msg']}" for e in error.errors())
        raise ConfigError(f"{source}: {'; '.join(faults)}") from error


def read_yaml(kind: type[_Settings], path: Path) -> _Settings:
    """Read YAML 1.2, in which `010` is ten and a repeated key is an error. No tag can run code."""
    try:
        content = YAML(typ="safe", pure=True).load(path)
    except (OSError, YAMLError) as error:
        raise ConfigError(f"cannot read {path}: {' '.join(str(error).split())}") from error
    return validate(kind, content, path)
