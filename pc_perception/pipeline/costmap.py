"""A rolling grid of what the ground costs to drive on, and of what stands in the way."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from pc_perception.arrays import Array, kernel
from pc_perception.classes import MOVING, Classes
from pc_perception.cloud.encoding import INVALID_LABEL
from pc_perception.parallel import Part, shared
from pc_perception.pipeline.anchor import Affine
from pc_perception.pipeline.labelled import LabelledCloud
from pc_perception.pipeline.marking import LETHAL, TILE_M, UNKNOWN, Grid, mark
from pc_perception.pipeline.sightlines import is_seen_through, nearest_returns
from pc_perception.settings import Settings

DEFAULT_COSTS = {"floor": 0, "sidewalk": 0, "road": 50, "terrain": 70}
_MOST_CELLS_ACROSS = 4000
_ON_THE_GROUND_M = 0.3
_UPRIGHT_MARGIN_M = 0.15
# Without poses the robot may have moved, so only what other inputs have just seen is kept.
_UNANCHORED_MEMORY_S = 0.15


class GridSettings(Settings):
    """A costmap's extent."""

    size_m: float = Field(default=40.0, gt=0, description="The side of the square about the robot")
    resolution_m: float = Field(default=0.1, gt=0, description="The side of a cell")
    robot_height_m: float = Field(
        default=2.0, gt=0, description="What hangs higher above the ground is no obstacle"
    )

    @property
    def cells_across(self) -> int:
        """The grid's width and height."""
        return max(round(self.size_m / self.resolution_m), 1)

    @model_validator(mode="after")
    def _check(self) -> "GridSettings":
        if self.cells_across > _MOST_CELLS_ACROSS:
            raise ValueError(f"a costmap is at most {_MOST_CELLS_ACROSS} cells across")
        return self


class CostmapSettings(GridSettings):
    """The parameters under `costmap`."""

    cost: dict[str, Annotated[int, Field(ge=0, le=LETHAL)]] = Field(default_factory=dict)

    def costs(self, classes: Classes) -> Array:
        """(256,) int8 by label. Ground of a class that has no cost is free."""
        given = {name: DEFAULT_COSTS[name] for name in classes.known(DEFAULT_COSTS)} | self.cost
        costs = np.zeros(INVALID_LABEL + 1, np.int8)
        costs[classes.ids(given)] = list(given.values())
        return costs


@dataclass(frozen=True)
class Costmap:
    """`cells` is (y, x) int8 as in an OccupancyGrid. `origin` is the corner of its first cell."""

    cells: Array
    origin: Array
    resolution_m: float
    ground_z_m: float


class RollingCostmap:
    """The grid of one frame, which several inputs may share."""

    def __init__(self, settings: CostmapSettings, classes: Classes) -> None:
        across = settings.cells_across
        costs = settings.costs(classes)
        self._grid = Grid((across, across), settings.resolution_m, settings.robot_height_m, costs)
        self._person = next(iter(classes.ids(classes.known(["person"]))), -1)
        self._is_moving = np.isin(np.arange(INVALID_LABEL + 1), classes.ids(classes.known(MOVING)))
        self._corner = np.zeros(2, np.int64)
        self._cells = np.full((across, across), UNKNOWN, np.int8)
        self._records = np.zeros((across, across, 3), np.float32)  # as in `Marks`
        self._recent: dict[int, tuple[float, Array]] = {}

    def update(
        self, cloud: LabelledCloud, is_obstacle: Array, time_s: float, source: object
    ) -> Costmap:
        """Take the next cloud of one of the inputs."""
        anchor = cloud.anchor
        resolution = self._grid.resolution_m
        is_robots_frame = anchor.is_located and not anchor.is_fixed
        centre = np.zeros(2) if is_robots_frame else anchor.viewpoint[:2]
        if not anchor.is_fixed:
            self._cells[:] = UNKNOWN
        self._roll_to(np.floor(centre / resolution).astype(np.int64) - len(self._cells) // 2)
        origin = self._corner * resolution
        affine = _shifted(anchor.from_encoded, origin)
        sensor = anchor.viewpoint - (*origin, 0)

        has_rays = anchor.is_fixed and anchor.has_sensor
        marks, returns = cloud.crew.both(
            lambda: mark(self._grid, cloud.points, cloud.labels, is_obstacle, affine, sensor[2]),
            lambda: nearest_returns(cloud.points, cloud.labels, affine, sensor, has_rays),
        )
        seen = (marks.cells, marks.records, marks.ground)
        view = (returns, sensor, resolution, has_rays, self._person)
        cloud.crew.share(_remember, len(self._cells), *seen, self._cells, self._records, *view)

        lethal = _lethal(self._cells)
        cells = _with_ground_beneath(self._cells, lethal, self._records, self._is_moving)
        if is_robots_frame:
            cells = self._with_other_inputs(cells, time_s, source)
        middle = len(marks.ground) // 2
        return Costmap(cells, origin, resolution, float(marks.ground[middle, middle, 0]))

    def _with_other_inputs(self, cells: Array, time_s: float, source: object) -> Array:
        self._recent[id(source)] = (time_s, cells)
        fresh = [
            grid
            for when, grid in self._recent.values()
            if abs(time_s - when) < _UNANCHORED_MEMORY_S
        ]
        return np.maximum.reduce(fresh)

    def _roll_to(self, corner: Array) -> None:
        across = len(self._cells)
        x, y = np.clip(corner - self._corner, -across, across).tolist()
        self._corner = corner
        if x or y:
            old = np.s_[max(y, 0) : across + min(y, 0), max(x, 0) : across + min(x, 0)]
            new = np.s_[max(-y, 0) : across + min(-y, 0), max(-x, 0) : across + min(-x, 0)]
            cells = np.full_like(self._cells, UNKNOWN)
            cells[new] = self._cells[old]
            self._cells = cells
            _roll_records(_lethal(cells), self._records.reshape(-1, 3), y * across + x)


def _lethal(cells: Array) -> Array:
    """Their flat places, in order. NumPy finds these few faster than a loop over the grid does."""
    return np.flatnonzero(cells == LETHAL)


@kernel
def _roll_records(lethal: Array, records: Array, step: int) -> None:
    """Give each lethal cell the record that lay `step` further on, before that is overwritten."""
    for cell in lethal if step > 0 else lethal[::-1]:
        for entry in range(records.shape[1]):
            records[cell, entry] = records[cell + step, entry]


@kernel
def _with_ground_beneath(cells: Array, lethal: Array, records: Array, is_moving: Array) -> Array:
    """A copy in which ground that touches a person or a vehicle is lethal: it lies under them."""
    marked = cells.copy()
    last = len(cells) - 1
    for cell in lethal:
        line, column = divmod(cell, len(cells))
        if is_moving[int(records[line, column, 2])]:
            for y in range(max(line - 1, 0), min(line + 1, last) + 1):
                for x in range(max(column - 1, 0), min(column + 1, last) + 1):
                    marked[y, x] = UNKNOWN if cells[y, x] == UNKNOWN else LETHAL
    return marked


def _shifted(affine: Affine, origin: Array) -> Affine:
    matrix = np.reshape(affine, (3, 4)).copy()
    matrix[:2, 3] -= origin
    return tuple(matrix.ravel().tolist())


@shared(rows_per_part=16)
def _remember(
    seen: Array,
    seen_records: Array,
    ground: Array,
    cells: Array,
    records: Array,
    returns: Array,
    sensor: Array,
    resolution_m: float,
    has_rays: bool,
    person: int,
    part: Part,
) -> None:
    """An obstacle stays until the ground under it is seen, or rays go through where it stood."""
    for line in range(part.start, part.end):
        for column in range(len(cells)):
            if seen[line, column] == LETHAL:
                for entry in range(3):
                    records[line, column, entry] = seen_records[line, column, entry]
            elif cells[line, column] == LETHAL:
                x = (column + 0.5) * resolution_m
                y = (line + 0.5) * resolution_m
                bottom = records[line, column, 0]
                top = records[line, column, 1]
                floor = ground[int(y / TILE_M), int(x / TILE_M), 0]
                is_bare = bottom - floor < _ON_THE_GROUND_M and seen[line, column] != UNKNOWN
                is_person = records[line, column, 2] == person
                if is_person:  # a hand that was seen by one beam had a whole body beside it
                    bottom = min(bottom, floor + _UPRIGHT_MARGIN_M)
                    top += _UPRIGHT_MARGIN_M * (top - floor > 2 * _ON_THE_GROUND_M)
                offset = (x - sensor[0], y - sensor[1], bottom - sensor[2], top - sensor[2])
                # Without rays nothing shows that a person has walked on, so they are not kept.
                has_left = is_seen_through(returns, offset, resolution_m) if has_rays else is_person
                if not (is_bare or has_left):
                    continue
                cells[line, column] = UNKNOWN
            if seen[line, column] != UNKNOWN:
                cells[line, column] = seen[line, column]
