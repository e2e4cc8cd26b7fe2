"""Asks the cloud itself which way is up.

A dominant plane may be the ground if the world stands on it. The network then says whether it is.
A ceiling or a wall can look like a floor, so z stays up unless the evidence against it is clear.
"""

from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array
from pc_perception.classes import GROUND_NAMES
from pc_perception.cloud.encoding import UNITS_PER_M
from pc_perception.cloud.mount import angle_from_z_deg, turn_upright
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.pipeline.planes import Plane, dominant_planes, fitted_plane
from pc_perception.segmenter import BaseSegmenter

# The network shrugs off a tilt below this.
LEVEL_DEG = 7.5
HIGHEST_USUAL_SENSOR_M = 4.0
_Z = np.array([0.0, 0.0, 1.0])

_PLANES = 5
SURVEY_POINTS = 1024
_LEAST_POINTS = 200
_PLAINLY_GROUND_SHARE = 0.3
# The origin of a cloud in its robot's frame may lie a little under the ground.
_SUNKEN_ORIGIN_M = 0.5
_HIGHEST_SENSOR_M = 12.0
_CLEAR_OF_PLANE_M = 0.6
_MOST_BENEATH_SHARE = 0.15
_PARALLEL_COSINE = 0.98
_PLUMB_SINE = 0.07
_WALL_SINE = 0.25
_CLEAR_FACTOR = 3.0

# Beyond this turn, a plane might be a wall or a ceiling. It must then be wide, and outdoors.
_FAR_TURN_DEG = 55.0
_LEAST_WIDTH_M = 6.0
_SECTORS = 12
_ALL_ROUND_SECTORS = 9
_GREENERY = ("vegetation", "terrain")
_LEAST_GREEN_SHARE = 0.04
_BEYOND_ANY_HALL_M = 40.0
_LEAST_DISTANT_SHARE = 0.01

_NETWORK_POINTS = 30_000
_LEAST_CONFIDENCE = 0.4
_LEAST_GROUND_SHARE = 0.05
_LEAST_CONFIRMED_SHARE = 0.6


@dataclass(frozen=True)
class Survey:
    """What a cloud's planes say. `rivals` are those that may be the ground and are not level."""

    sample: Array
    level_ground: Plane | None
    rivals: list[Plane]

    @property
    def sensor_height_m(self) -> float | None:
        """Where the ground is seen all round. A stretch of it far ahead says little."""
        ground = self.level_ground
        if ground is None:
            return None
        is_sure = ground.distance_m < HIGHEST_USUAL_SENSOR_M or _is_all_round(ground, self.sample)
        return ground.distance_m if is_sure else None


def survey(points: Array, *, thorough: bool) -> Survey:
    """Of an encoded sample. Unless `thorough`, a large level ground ends the search for others."""
    sample = points[:, :3] / UNITS_PER_M
    planes: list[Plane] = []
    grounds: list[Plane] = []
    for plane in dominant_planes(sample, _PLANES if len(sample) >= _LEAST_POINTS else 0):
        planes.append(plane)
        ground = _as_ground(plane, sample)
        if ground is None or any(ground.normal @ g.normal > _PARALLEL_COSINE for g in grounds):
            continue
        if not thorough and ground.share > _PLAINLY_GROUND_SHARE and _is_underfoot(ground):
            return Survey(sample, ground, [])
        grounds.append(ground)
    rivals = [
        ground
        for ground in grounds
        if not _is_level(ground)
        and (
            _may_be_far_ground(ground, grounds, sample)
            if _is_far(ground)
            else _may_be_tilted_ground(ground, grounds, planes)
        )
    ]
    # A house front across the street may be larger than the ground, and look like it.
    rivals.sort(key=lambda rival: rival.distance_m > HIGHEST_USUAL_SENSOR_M)
    return Survey(sample, next(filter(_is_level, grounds), None), rivals)


def _is_level(plane: Plane) -> bool:
    return angle_from_z_deg(plane.normal) < LEVEL_DEG


def _is_underfoot(plane: Plane) -> bool:
    return _is_level(plane) and plane.distance_m < HIGHEST_USUAL_SENSOR_M


def _is_far(plane: Plane) -> bool:
    return angle_from_z_deg(plane.normal) > _FAR_TURN_DEG


def _as_ground(plane: Plane, sample: Array) -> Plane | None:
    """The plane the way up in which the sensor and the world are above it, if there is one."""
    heights = plane.heights(sample)
    beneath = np.mean(heights < -_CLEAR_OF_PLANE_M)
    above = np.mean(heights > _CLEAR_OF_PLANE_M)
    if plane.distance_m < _SUNKEN_ORIGIN_M:  # a slice through the sensor is often taken for a plane
        upright = plane if above > beneath else plane.flipped()
        return upright if min(above, beneath) < _MOST_BENEATH_SHARE / 5 else None
    is_in_reach = plane.distance_m < _HIGHEST_SENSOR_M
    return plane if is_in_reach and beneath < _MOST_BENEATH_SHARE else None


def _may_be_tilted_ground(ground: Plane, grounds: list[Plane], planes: list[Plane]) -> bool:
    """It is a ramp or a bank if level ground lies beside it, or if it would make walls lean."""
    has_level = any(_is_level(g) and _CLEAR_FACTOR * g.share > ground.share for g in grounds)
    walls = (plane for plane in planes if abs(plane.normal[2]) < _PLUMB_SINE)
    return not (has_level or any(abs(w.normal @ ground.normal) > 2 * _PLUMB_SINE for w in walls))


def _may_be_far_ground(ground: Plane, grounds: list[Plane], sample: Array) -> bool:
    is_roofed = any(other.normal @ ground.normal < -_PARALLEL_COSINE for other in grounds)
    if is_roofed or ground.distance_m > HIGHEST_USUAL_SENSOR_M:
        return False
    flat = _on_plane(ground, sample)
    narrowest = np.linalg.eigh(np.cov(flat.T))[1][:, 0]
    low, high = np.percentile(flat @ narrowest, [3, 97])
    level = next(filter(_is_underfoot, grounds), None)
    beats_level = level is None or (ground.share > level.share and _is_all_round(ground, sample))
    return bool(high - low > _LEAST_WIDTH_M) and beats_level


def _on_plane(plane: Plane, sample: Array) -> Array:
    """(n, 2) the points on a plane, about the sensor's foot."""
    return sample[plane.holds(sample)] @ turn_upright(plane.normal)[:2].T


def _is_all_round(plane: Plane, sample: Array) -> bool:
    """A wall ends at the ground, close to one side of the sensor. The ground goes on all round."""
    x, y = _on_plane(plane, sample).T
    is_far = np.hypot(x, y) > _LEAST_WIDTH_M / 2
    sectors = np.floor(np.arctan2(y, x)[is_far] / (2 * np.pi) * _SECTORS)
    return len(np.unique(sectors)) >= _ALL_ROUND_SECTORS


class _Opinion:
    """What the network confidently makes of points, with some direction taken to be up."""

    def __init__(self, segmenter: BaseSegmenter, xyz: Array, up: Array) -> None:
        self._classes = segmenter.classes
        self._result = segmenter.segment(xyz @ turn_upright(up).T)

    def calls(self, names: tuple[str, ...]) -> Array:
        ids = self._classes.ids(self._classes.known(names))
        return np.isin(self._result.labels, ids) & (self._result.confidence > _LEAST_CONFIDENCE)


def better_up(segmenter: BaseSegmenter, cloud: RawCloud, found: Survey) -> Array | None:
    """The normal of the first rival that the network clearly takes for the ground, if any."""
    if not segmenter.classes.known(GROUND_NAMES):
        return None
    xyz = cloud.sample(_NETWORK_POINTS)[1][:, :3] / UNITS_PER_M
    for rival in found.rivals:
        opinion = _Opinion(segmenter, xyz, rival.normal)
        on_plane = rival.holds(xyz)
        ground = on_plane & opinion.calls(GROUND_NAMES)
        if _is_far(rival):
            ground &= ~opinion.calls(("floor",))
        if ground.mean() < max(_LEAST_GROUND_SHARE, _LEAST_CONFIRMED_SHARE * on_plane.mean()):
            continue
        if _is_far(rival) and not _is_outdoors(xyz, opinion):
            continue
        is_upright = abs(rival.normal[2]) < _WALL_SINE
        if is_upright and not _is_all_round(rival, found.sample):
            other_ground = _Opinion(segmenter, xyz, _Z).calls(GROUND_NAMES) & ~on_plane
            if _CLEAR_FACTOR * other_ground.mean() > ground.mean():
                continue
        normal = fitted_plane(xyz[ground], rival.share).normal
        return normal * np.sign(normal @ rival.normal)
    return None


def _is_outdoors(xyz: Array, opinion: _Opinion) -> bool:
    is_green = opinion.calls(_GREENERY).mean() > _LEAST_GREEN_SHARE
    is_distant = np.linalg.norm(xyz, axis=1) > _BEYOND_ANY_HALL_M
    return bool(is_green or is_distant.mean() > _LEAST_DISTANT_SHARE)
