"""Where a levelled cloud lies in the frame that objects and the costmap are given in."""

from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.cloud.encoding import UNITS_PER_M
from pc_perception.cloud.location import Location
from pc_perception.pipeline.levelling import Up

# The twelve entries of a 3 x 4 matrix, row by row. A kernel keeps these in registers.
Affine = tuple[float, ...]
_WRAP_M = 2**32 / UNITS_PER_M


@dataclass(frozen=True)
class Anchor:
    """The frame is TF's or the pose's. With neither, it is the cloud's own, turned level."""

    frame_id: str
    is_located: bool
    is_fixed: bool
    has_sensor: bool  # at the viewpoint
    from_encoded: Affine
    viewpoint: Array  # (3,) the sensor's place, or the cloud's middle if that is all we know
    to_frame: Array  # (3, 3) from the level axes to the named frame's, which differ only without TF

    @classmethod
    def of(
        cls, up: Up, location: Location, frame_id: str, middle_m: Array, is_map: bool
    ) -> "Anchor":
        """`middle_m` is the cloud's, in its own axes."""
        matrix = np.eye(4)[:3]
        # A frame that the cloud has overruled is not level, so nothing can be laid out in it.
        is_located = location.matrix is not None and up.source != "cloud"
        if is_located and location.matrix is not None:
            matrix = location.matrix[:3].copy()
            matrix[:, :3] = matrix[:, :3] @ up.rotation.T
        middle = up.rotation @ middle_m
        has_no_sensor = is_map or (location.is_fixed and location.frame == frame_id.lstrip("/"))
        viewpoint = matrix @ np.append(middle * has_no_sensor, 1)
        wrapped_away = np.round(middle / _WRAP_M) * _WRAP_M
        affine = np.column_stack([matrix[:, :3] / UNITS_PER_M, matrix @ np.append(wrapped_away, 1)])
        return cls(
            location.frame if is_located else frame_id,
            is_located,
            is_located and location.is_fixed,
            not has_no_sensor,
            tuple(affine.ravel().tolist()),
            viewpoint,
            np.eye(3) if is_located else up.rotation.T,
        )


@kernel
def anchored(affine: Affine, x: int, y: int, z: int) -> tuple[float, float, float]:
    """An encoded point, in metres in the anchor's frame."""
    return (
        affine[0] * x + affine[1] * y + affine[2] * z + affine[3],
        affine[4] * x + affine[5] * y + affine[6] * z + affine[7],
        affine[8] * x + affine[9] * y + affine[10] * z + affine[11],
    )
