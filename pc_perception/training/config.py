"""A training run's settings. docs/training.md describes each."""

import colorsys
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from pc_perception.classes import STREET, Classes
from pc_perception.cloud.location import DEFAULT_BASE_FRAME
from pc_perception.errors import ConfigError
from pc_perception.files.class_map import MAX_CLASSES
from pc_perception.nn.presets import Shape
from pc_perception.pipeline import InputSettings
from pc_perception.resources import CONFIG
from pc_perception.settings import Settings, read_yaml
from pc_perception.simulator import PLACES

_Byte = Annotated[int, Field(ge=0, le=255)]
_Share = Annotated[float, Field(ge=0, le=1)]
_CLASSES_OF_FORMAT_1 = 10


def _known_place(name: str) -> str:
    if name not in PLACES:
        raise ValueError(f"the places are {', '.join(PLACES)}")
    return name


_Place = Annotated[str, AfterValidator(_known_place)]


def _coloured(classes: Any) -> Any:
    """A list of names, or just their number, gets colours that are easy to tell apart."""
    names = range(min(classes, MAX_CLASSES + 1)) if isinstance(classes, int) else classes
    if not isinstance(names, list | range):
        return classes
    if len(set(map(str, names))) < len(names):
        raise ValueError("a class is named twice")
    colours = (colorsys.hsv_to_rgb(0.618 * k % 1, 0.7, 255) for k in range(len(names)))
    return {str(name): tuple(map(round, rgb)) for name, rgb in zip(names, colours, strict=True)}


class SourceInput(InputSettings):
    """How a source's clouds are read, as by the command line's options of these names."""

    base_frame: str = DEFAULT_BASE_FRAME
    fixed_frame: str = ""
    odometry: str | None = None
    columns: tuple[str, ...] = ()


class Source(Settings):
    """A data set on disk, a drive with its corrected map, or that many simulated scenes."""

    path: str | None = None
    simulated: PositiveInt | None = None
    places: dict[_Place, PositiveFloat] | None = Field(default=None, min_length=1)
    class_map: str | None = None
    label_field: str | None = None
    topic: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    weight: NonNegativeFloat = 1.0
    lends_objects: bool = True
    sensor_at_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    unlabelled: tuple[str, ...] = ()
    teacher: str | None = None
    map: str | None = None
    poses: str | None = None
    part: tuple[_Share, _Share] = (0.0, 1.0)
    input: SourceInput = SourceInput()


class Augmentation(Settings):
    """What a step of `street` or `offset` is made of."""

    sectors: PositiveInt = 5
    points_per_sector: PositiveInt = 22_000
    tilt_deg: NonNegativeFloat = 3.5
    scale: _Share = 0.1
    drop_beams: _Share = 0.3
    drop_intensity: _Share = 0.2
    paste: tuple[str, ...] = ()
    pasted_per_sector: NonNegativeFloat = 2.0
    things_per_sector: NonNegativeFloat = 0.0
    low_view: _Share = 0.1
    blind_spots: _Share = 0.0
    ghosts: _Share = 0.25


class TrainingConfig(Settings):
    """Paths are relative to the file, and may hold `~` and `$VARIABLES`."""

    format_version: Literal[1, 2] = 1
    classes: Annotated[dict[str, tuple[_Byte, _Byte, _Byte]], BeforeValidator(_coloured)] = Field(
        default_factory=dict,  # see `_with_classes`
        min_length=2,
        max_length=MAX_CLASSES,
    )
    network: Shape | None = None
    start_from: str | None = None
    remember: float = Field(default=0.5, ge=0, lt=1)
    train: list[Source] = Field(min_length=1)
    validation: list[Source] = Field(default_factory=list)
    augmentation: Augmentation = Augmentation()
    seed: NonNegativeInt = 0
    steps: PositiveInt = 10_000
    minutes: PositiveFloat | None = None
    batch_size: int = Field(default=16, ge=2)
    optimiser: Literal["muon", "adamw", "sgd"] = "muon"
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    loss: Literal["balanced", "plain"] = "balanced"
    frozen_statistics: _Share = 0.0
    label_smoothing: _Share = 0.0
    learning_rate: PositiveFloat = 0.012
    weight_decay: NonNegativeFloat = 0.05
    class_bias: dict[str, float] = Field(default_factory=dict)
    checkpoint_every: PositiveInt = 500

    @model_validator(mode="before")
    @classmethod
    def _with_classes(cls, given: object) -> object:
        """The default is the shipped models' classes, of which format 1 had the first ten."""
        if not isinstance(given, dict):
            return given
        count = _CLASSES_OF_FORMAT_1 if given.get("format_version", 1) == 1 else None
        return {"classes": dict(zip(STREET.names[:count], STREET.colours, strict=False))} | given

    @property
    def model_classes(self) -> Classes:
        """The classes that the model will have."""
        return Classes(tuple(self.classes), tuple(self.classes.values()))

    @classmethod
    def load(cls, path: Path) -> "TrainingConfig":
        """Read a file, and make the paths in it absolute."""
        config = read_yaml(cls, path)

        def resolve(text: str) -> str:
            expanded = os.path.expanduser(os.path.expandvars(text))
            if expanded.startswith("$"):
                raise ConfigError(f"{path}: {text} uses an environment variable that is not set")
            return str((path.parent / expanded).resolve())

        def resolved(source: Source) -> Source:
            if (source.path is None) == (source.simulated is None):
                raise ConfigError(f"{path}: each source needs either `path` or `simulated`")
            if source.map and (source.simulated or source.include or source.exclude):
                raise ConfigError(f"{path}: a `map` labels a whole drive; choose scans by `part`")
            named = {"path": source.path, "map": source.map, "poses": source.poses}
            update = {key: text and resolve(text) for key, text in named.items()}
            if (
                source.class_map
                and not (CONFIG / "class_maps" / f"{source.class_map}.yaml").exists()
            ):
                update["class_map"] = resolve(source.class_map)
            if source.teacher and Path(source.teacher).suffix:
                update["teacher"] = resolve(source.teacher)
            return source.model_copy(update=update)

        start = config.start_from
        return config.model_copy(
            update={
                "train": list(map(resolved, config.train)),
                "validation": list(map(resolved, config.validation)),
                "start_from": resolve(start) if start and Path(start).suffix else start,
            }
        )
