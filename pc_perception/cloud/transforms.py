"""The rotations of a TF tree, from a running system or a bag. Stamps play no part."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.mount import rotation_from_quaternion


class TransformTree:
    """Keeps each frame's latest orientation in its parent."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, tuple[float, float, float, float], bool]] = {}

    def add(self, transforms: Iterable[Any], *, static: bool) -> None:
        """Take TransformStamped messages. Like tf2, skip those that are no rotation."""
        for stamped in transforms:
            q = stamped.transform.rotation
            if 0.5 < q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w < 2:
                parent, child = stamped.header.frame_id, stamped.child_frame_id
                self._parents[child.lstrip("/")] = (
                    parent.lstrip("/"),
                    (q.x, q.y, q.z, q.w),
                    static,
                )

    def rotation(self, frame: str, base: str, *, static_only: bool = False) -> Array | None:
        """What turns vectors from `frame` into `base`; None if the two are not connected."""
        from_frame, from_base = (self._ancestors(name, static_only) for name in (frame, base))
        shared = next((name for name in from_frame if name in from_base), None)
        return None if shared is None else from_base[shared].T @ from_frame[shared]

    def _ancestors(self, frame: str, static_only: bool) -> dict[str, Array]:
        frame = frame.lstrip("/")
        chain = {frame: np.eye(3)}
        while frame in self._parents:
            parent, quaternion, static = self._parents[frame]
            if parent in chain or (static_only and not static):
                break
            chain[parent], frame = rotation_from_quaternion(*quaternion) @ chain[frame], parent
        return chain
