"""A model's classes, and the twelve that the default model and the simulator use."""

from collections.abc import Iterable
from dataclasses import dataclass

from pc_perception.errors import ConfigError


@dataclass(frozen=True)
class Classes:
    """Names and RGB colours, in the order of their ids."""

    names: tuple[str, ...]
    colours: tuple[tuple[int, int, int], ...]

    def entries(self) -> list[dict[str, object]]:
        """As model files and the `classes` topic list them."""
        return [{"name": n, "colour": c} for n, c in zip(self.names, self.colours, strict=True)]

    def ids(self, names: Iterable[str]) -> list[int]:
        """The ids of those names."""
        names = list(names)
        for name in names:
            if name not in self.names:
                raise ConfigError(
                    f"unknown class {name!r}; the classes are {', '.join(self.names)}"
                )
        return [self.names.index(name) for name in names]

    def known(self, names: Iterable[str]) -> list[str]:
        """Those of the names that are among these classes."""
        return [name for name in names if name in self.names]

    def class_set(self, names: Iterable[str]) -> int:
        """A bit for each of the names that is among these classes, at its id."""
        return sum(1 << index for index in set(self.ids(self.known(names))))


_STREET = {
    "road": (128, 122, 150),
    "sidewalk": (240, 130, 220),
    "terrain": (176, 222, 110),
    "building": (250, 190, 60),
    "fence": (190, 115, 65),
    "vegetation": (40, 160, 70),
    "pole": (255, 250, 170),
    "vehicle": (60, 150, 255),
    "cycle": (70, 240, 235),
    "person": (255, 45, 45),
    "floor": (205, 205, 205),
    "object": (165, 90, 255),
}
STREET = Classes(tuple(_STREET), tuple(_STREET.values()))
(
    ROAD,
    SIDEWALK,
    TERRAIN,
    BUILDING,
    FENCE,
    VEGETATION,
    POLE,
    VEHICLE,
    CYCLE,
    PERSON,
    FLOOR,
    OBJECT,
) = range(len(STREET.names))
PAVING = ("road", "sidewalk", "floor")
GROUND = (*PAVING, "terrain")
# What can come and go, and is reported as objects.
THINGS = ("person", "vehicle", "cycle", "object")
# What `static` and a map leave out.
MOVING = ("vehicle", "cycle", "person")
# What counts as ground in any model, users' own included.
GROUND_NAMES = (*GROUND, "ground")
