"""Decides which way is up: by the mount's angles, by TF or a pose, or by the cloud itself."""

from dataclasses import dataclass, replace

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.location import Location
from pc_perception.cloud.mount import angle_from_z_deg, rotation_from_rpy, turn_upright
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.pipeline.ground_search import LEVEL_DEG, better_up, survey
from pc_perception.pipeline.plausibility import Doubt
from pc_perception.segmenter import BaseSegmenter

UNTURNED = "nothing"
# A robot on a hill is not wrongly mounted.
_CLASH_DEG = 22.0
# Within this of one of the sensor's axes, it is the ground that slopes, and the mount is square.
_SQUARE_DEG = 3.0
_LONGEST_REST = 64
_FROM_OPTICAL = rotation_from_rpy(-90, 0, -90)


@dataclass(frozen=True)
class Up:
    """`rotation` turns a cloud so that z is up, and `source` says how that is known.

    It is `mount_rpy_deg`, `tf`, `pose`, `viewpoint`, `frame_id`, `cloud`, or `nothing` for a cloud
    that is taken as it came.
    """

    rotation: Array
    source: str
    frame: str = ""  # that TF levelled the cloud into
    is_proven: bool = False  # otherwise the cloud itself may overrule it

    def __str__(self) -> str:
        return f"{self.source} into {self.frame}" if self.source == "tf" else self.source


def stated_up(
    location: Location,
    frame_id: str = "",
    viewpoint: Array | None = None,
    mount_rpy_deg: tuple[float, float, float] | None = None,
) -> Up:
    """The first that applies of what the user, TF and the input say."""
    if mount_rpy_deg is not None:
        return Up(rotation_from_rpy(*mount_rpy_deg), "mount_rpy_deg", is_proven=True)
    if location.matrix is not None:
        return Up(location.matrix[:3, :3], location.source, location.frame, location.is_proven)
    if viewpoint is not None:
        return Up(viewpoint, "viewpoint")
    if frame_id.endswith(("_optical_frame", "_optical")):  # REP 103: z forward, and y down
        return Up(_FROM_OPTICAL, "frame_id")
    return Up(np.eye(3), UNTURNED)


class Leveller:
    """Checks what is stated against the clouds, and keeps its answer until that stops fitting."""

    def __init__(self, segmenter: BaseSegmenter) -> None:
        self._segmenter = segmenter
        self._stated: tuple[str, str] | None = None
        self._forget()

    def _forget(self) -> None:
        self._correction: Array | None = None
        self._had_ground: bool | None = None
        self._rest = 1
        self._resting = 0
        self.clash: Doubt | None = None
        self.sensor_height_m: float | None = None

    def up(self, stated: Up) -> Up:
        """What is stated, with the correction that earlier clouds have called for."""
        if self._stated != (stated.source, stated.frame):
            self._stated = (stated.source, stated.frame)
            self._forget()
        if self._correction is None:
            return stated
        return replace(stated, rotation=self._correction @ stated.rotation, source="cloud")

    def reconsider(self, stated: Up, cloud: RawCloud, sample: Array) -> bool:
        """Look at a cloud that is levelled as `up` said. Returns whether the answer has changed."""
        found = survey(sample, thorough=self._had_ground is None)
        ground = found.level_ground
        has_lost_ground = self._had_ground and ground is None
        self._had_ground = ground is not None
        self.sensor_height_m = found.sensor_height_m
        self._resting -= 1
        if not found.rivals:
            if ground and self._correction is None:
                self.clash = None
            return False
        # Asking the network costs a pass or more, so it is asked less and less often in vain.
        if self._resting > 0 and not has_lost_ground:
            return False
        normal = better_up(self._segmenter, cloud, found)
        if normal is None or stated.is_proven:
            self._rest = min(2 * self._rest, _LONGEST_REST)
            self._resting = self._rest
            if normal is not None:
                self.clash = _clash(stated, normal)
            return False
        if self._correction is not None:
            normal = normal @ self._correction
        self._forget()
        self._had_ground = True
        if angle_from_z_deg(normal) > LEVEL_DEG:
            self._correction = turn_upright(_squared(normal))
            self.clash = _clash(stated, normal) if stated.frame else None
        return True


def _squared(normal: Array) -> Array:
    """The axis that a unit vector nearly is, or else the vector."""
    is_along = np.abs(normal) > np.cos(np.radians(_SQUARE_DEG))
    return np.sign(normal) * is_along if is_along.any() else normal


def _clash(stated: Up, normal: Array) -> Doubt | None:
    angle = angle_from_z_deg(normal)
    if angle < _CLASH_DEG:
        return None
    outcome = "check it" if stated.is_proven else "the cloud's is used"
    text = f"which way is up by {stated} disagrees with the cloud's ground, by {angle:.0f} degrees"
    return Doubt("clash", f"{text}: {outcome}")
