"""What TF says of a cloud: which way is up, and where it is in the world."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from pc_perception.arrays import Array
from pc_perception.cloud.encoding import as_numbers
from pc_perception.cloud.transforms import TransformTree
from pc_perception.errors import CloudError, TransformError

DEFAULT_BASE_FRAME = "base_link"
# A cloud waits this long for a pose that is about to come, on the node's clock or the bag's.
POSE_WAIT_S = 0.03

_BASE_FRAMES = (DEFAULT_BASE_FRAME, "base_footprint")
# FAST-LIO's world is level only if its sensor started level.
_UNPROVEN_FRAME = "camera_init"
_FIXED_FRAMES = ("odom", "map", "world", _UNPROVEN_FRAME)
_OLDEST_POSE_S = 0.5
_RIGID_TOLERANCE = 0.01


@dataclass(frozen=True)
class Location:
    """`matrix` is 4 x 4, from a cloud to `frame`, which has z up. It is None if unknown."""

    matrix: Array | None = None
    frame: str = ""
    source: str = "tf"
    is_fixed: bool = False  # the frame stands still in the world, so the matrix is a pose
    is_proven: bool = True  # otherwise the cloud itself may overrule it
    is_early: bool = False  # a better answer may be on its way
    problem: str | None = None

    @classmethod
    def of_pose(cls, pose: ArrayLike) -> "Location":
        """From a caller's own world-from-sensor matrix."""
        matrix = as_numbers(pose, "pose").astype(np.float64)
        if matrix.shape != (4, 4):
            raise CloudError(f"pose must have shape (4, 4), not {matrix.shape}")
        if not np.isfinite(matrix).all():
            raise CloudError("the pose is not finite")
        rotation = matrix[:3, :3]
        errors = (*(rotation @ rotation.T - np.eye(3)).flat, *(matrix[3] - (0, 0, 0, 1)))
        if max(map(abs, errors)) > _RIGID_TOLERANCE or np.linalg.det(rotation) < 0:
            raise CloudError("the pose is not rigid: it must only turn and move points")
        return cls(matrix, "world", "pose", is_fixed=True)


UNKNOWN = Location()


@dataclass(frozen=True)
class Frames:
    """The frames to level into. An empty `base` turns TF off, and an empty `fixed` is automatic."""

    base: str = DEFAULT_BASE_FRAME
    fixed: str = ""

    def missing_from(self, frames: list[str]) -> str | None:
        """An error's text, if the user has named a frame that is not among these."""
        for kind, name in (("base", self.base), ("fixed", self.fixed)):
            if name not in ("", DEFAULT_BASE_FRAME) and not _find([name], frames):
                return f"TF has no {kind} frame {name!r}; its frames are {', '.join(frames)}"
        return None

    def locate(self, tree: TransformTree, frame_id: str, stamp_ns: int) -> Location:
        """In a fixed frame if TF has a recent pose there, or else in the base frame."""
        if not self.base:
            return UNKNOWN
        frame = frame_id.lstrip("/")
        try:
            location = self._locate(tree, frame, stamp_ns)
            refused = tree.refused.intersection(tree.ancestors(frame))
        except TransformError as error:
            return Location(problem=str(error))
        if refused:
            text = f"TF's transform of {min(refused)} is not a finite pose, and is ignored"
            return replace(location, problem=text)
        return location

    def _locate(self, tree: TransformTree, frame: str, stamp_ns: int) -> Location:
        if self.fixed:
            fixed = _find([self.fixed], list(tree.connected(frame)))
        else:
            fixed = _find(_FIXED_FRAMES, tree.ancestors(frame))
        if fixed:
            found = tree.lookup(frame, fixed, stamp_ns)
            is_proven = not fixed.endswith(_UNPROVEN_FRAME)
            if abs(found.lag_s) < _OLDEST_POSE_S:
                return Location(
                    found.matrix,
                    fixed,
                    is_fixed=True,
                    is_proven=is_proven,
                    is_early=found.lag_s > 0,
                )
        names = _BASE_FRAMES if self.base == DEFAULT_BASE_FRAME else (self.base,)
        base = _find(names, list(tree.connected(frame)))
        # Any cloud can be given the base frame's name, so that alone proves nothing.
        if base is None or base == frame:
            return Location(is_early=True)
        found = tree.lookup(frame, base, stamp_ns)
        return Location(found.matrix, base, is_early=0 < found.lag_s < _OLDEST_POSE_S)


def _find(names: tuple[str, ...] | list[str], frames: list[str]) -> str | None:
    """The first frame that has the earliest of the names, alone or behind a robot's prefix."""
    for name in (name.lstrip("/") for name in names):
        for frame in frames:
            if frame == name or frame.endswith(f"/{name}"):
                return frame
    return None
