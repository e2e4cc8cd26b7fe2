"""How a sensor sits on its robot: which way is up, and which of its points hit the robot."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pc_perception.arrays import Array
from pc_perception.errors import ConfigError

_STRAIGHT_DOWN = -1 + 1e-9


@dataclass(frozen=True)
class Mount:
    """`rotation` is a 3 x 3 matrix that takes the cloud to metres with z up.

    Points within `body_box_m`, (min x, y, z, max x, y, z) in the cloud's own frame, are invalid.
    """

    rotation: Array = field(default_factory=lambda: np.eye(3))
    body_box_m: Sequence[float] | None = None

    def __post_init__(self) -> None:
        if np.shape(self.rotation) != (3, 3) or not np.isfinite(self.rotation).all():
            raise ConfigError("a mount's rotation must be a finite 3 x 3 matrix")
        box = self.body_box_m
        if box is not None and (len(box) != 6 or not all(box[k] < box[k + 3] for k in range(3))):
            raise ConfigError(f"a body box is min x, y, z and then a larger max x, y, z, not {box}")


def rotation_from_rpy(roll_deg: float, pitch_deg: float, yaw_deg: float) -> Array:
    """The sensor's orientation on the robot, about fixed axes as in a URDF joint."""
    rotation = np.eye(3)
    for axis, angle in enumerate(np.radians([roll_deg, pitch_deg, yaw_deg])):
        x, y, z = np.eye(3)[axis] * np.sin(angle / 2)
        rotation = rotation_from_quaternion(x, y, z, np.cos(angle / 2)) @ rotation
    return rotation


def turn_upright(up: Array) -> Array:
    """The least rotation that takes a unit vector to z. A half turn is about x."""
    x, y, z = up
    if z < _STRAIGHT_DOWN:
        return rotation_from_quaternion(1, 0, 0, 0)
    return rotation_from_quaternion(y, -x, 0, 1 + z)


def angle_from_z_deg(direction: Array) -> float:
    """Of a unit vector."""
    return float(np.degrees(np.arccos(np.clip(direction[2], -1, 1))))


def rpy_from_rotation(rotation: Array) -> list[float]:
    """The inverse of `rotation_from_rpy`."""
    yaw = np.degrees(np.arctan2(rotation[1, 0], rotation[0, 0]))
    rest = rotation_from_rpy(0, 0, -yaw) @ rotation
    roll, pitch = np.degrees(np.arctan2([-rest[1, 2], -rest[2, 0]], [rest[1, 1], rest[0, 0]]))
    return [round(float(angle), 9) + 0.0 for angle in (roll, pitch, yaw)]


def quaternion_from_rotation(rotation: Array) -> Array:
    """x, y, z and w, of unit length."""
    skew = (rotation - rotation.T)[(2, 0, 1), (1, 2, 0)]
    trace = np.trace(rotation)
    products = np.empty((4, 4))  # four times the quaternion's outer product with itself
    products[:3, :3] = rotation + rotation.T + (1 - trace) * np.eye(3)
    products[3, :3] = products[:3, 3] = skew
    products[3, 3] = 1 + trace
    row = products[products.diagonal().argmax()]
    return row / np.linalg.norm(row)


def rotation_from_quaternion(x: float, y: float, z: float, w: float) -> Array:
    """The quaternion need not have unit length."""
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], np.float64)
    rotation = np.eye(3) + 2 * (w * cross + cross @ cross) / (x * x + y * y + z * z + w * w)
    return rotation.round(14)  # so that a half turn moves no point across a voxel's edge
