"""A TF tree with its recent past, from a running system or a bag."""

import math
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.cdr import CdrReader
from pc_perception.cloud.mount import rotation_from_quaternion
from pc_perception.errors import TransformError

TF_TYPE = "tf2_msgs/msg/TFMessage"
ODOMETRY_TYPE = "nav_msgs/msg/Odometry"
_KEPT_NS = 10 * 10**9
_MOST_KEPT = 4000
# A transform that is older than its link's newest by this much means that time has jumped back.
_JUMP_NS = 10**9

# x, y and z, and then the quaternion's x, y, z and w.
Transform = tuple[float, ...]


def tf_topics(available: Collection[str], cloud_topic: str) -> list[str]:
    """Of the topics that carry TF, those that speak of a cloud topic's robot.

    Robots in namespaces use the same frame names, so another's topics are never mixed in.
    """
    named = [topic for topic in available if topic.endswith(("/tf", "/tf_static"))]
    spaces = {topic.rpartition("/")[0] for topic in named}
    own = {space for space in spaces if cloud_topic.startswith(f"{space}/")}
    if not own and len(spaces) == 1:
        own = spaces
    return sorted(topic for topic in named if topic.rpartition("/")[0] in own)


def is_static(topic: str) -> bool:
    """Whether a TF topic's transforms hold for all time."""
    return topic.endswith("_static")


@dataclass(frozen=True)
class Lookup:
    """`lag_s` is how far the stamp lies beyond what some moving link has recorded.

    It is negative for a stamp before the record, and 0 for a stamp within it.
    """

    matrix: Array
    lag_s: float


@dataclass
class _Link:
    parent: str
    is_static: bool
    stamps: list[int] = field(default_factory=list)
    transforms: list[Transform] = field(default_factory=list)

    def add(self, stamp_ns: int, transform: Transform) -> None:
        stamps = self.stamps
        if stamps and (self.is_static or stamp_ns < stamps[-1] - _JUMP_NS):
            self._forget(len(stamps))
        place = bisect_left(stamps, stamp_ns)
        end = place + (stamps[place : place + 1] == [stamp_ns])
        stamps[place:end] = [stamp_ns]
        self.transforms[place:end] = [transform]
        if stamps[0] < stamps[-1] - _KEPT_NS or len(stamps) > _MOST_KEPT:
            self._forget(len(stamps) // 2)

    def _forget(self, count: int) -> None:
        del self.stamps[:count]
        del self.transforms[:count]

    def at(self, stamp_ns: int) -> Lookup:
        """Interpolated. A stamp on another clock gets the newest transform."""
        stamps = self.stamps
        if self.is_static:
            return Lookup(matrix_of(self.transforms[-1]), 0.0)
        if stamp_ns >= stamps[-1]:
            return Lookup(matrix_of(self.transforms[-1]), (stamp_ns - stamps[-1]) / 1e9)
        if stamp_ns <= stamps[0]:
            nearest = 0 if stamps[0] - stamp_ns < _JUMP_NS else -1
            return Lookup(matrix_of(self.transforms[nearest]), (stamp_ns - stamps[0]) / 1e9)
        after = bisect_left(stamps, stamp_ns)
        way = (stamp_ns - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
        return Lookup(
            matrix_of(transform_between(*self.transforms[after - 1 : after + 1], way=way)), 0.0
        )


def transform_between(
    first: Transform | Array, second: Transform | Array, *, way: float
) -> Transform:
    """Straight between the positions, and along the shorter arc between the orientations."""
    start, end = np.array(first), np.array(second)
    cosine = start[3:] @ end[3:] / np.linalg.norm(start[3:]) / np.linalg.norm(end[3:])
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-6)
    turn = math.sin((1 - way) * angle) * start[3:]
    turn += math.copysign(math.sin(way * angle), cosine) * end[3:]
    return (*(start[:3] + way * (end[:3] - start[:3])), *turn)


def matrix_of(transform: Transform | Array) -> Array:
    """4 x 4."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation_from_quaternion(*transform[3:])
    matrix[:3, 3] = transform[:3]
    return matrix


class TransformTree:
    """Like tf2 it skips a transform that is no pose, and `refused` then holds its frame."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self.refused: set[str] = set()

    @property
    def frames(self) -> list[str]:
        """Every frame, by name."""
        return sorted({*self._links, *(link.parent for link in self._links.values())})

    def add_message(self, data: bytes | memoryview, *, static: bool) -> None:
        """Take a TFMessage's CDR bytes."""
        reader = CdrReader(data, TF_TYPE)
        for _ in range(reader.integer()):
            self._add_next(reader, static=static)

    def add_odometry(self, data: bytes | memoryview) -> None:
        """Take an Odometry message's CDR bytes, which start as a transform's do."""
        self._add_next(CdrReader(data, ODOMETRY_TYPE), static=False)

    def _add_next(self, reader: CdrReader, *, static: bool) -> None:
        stamp_ns, parent = reader.header()
        self.add(parent, reader.text(), stamp_ns, reader.numbers("d", 7), static=static)

    def add(
        self, parent: str, child: str, stamp_ns: int, transform: Transform, *, static: bool
    ) -> None:
        """Record where a frame is in its parent."""
        parent = parent.lstrip("/")
        child = child.lstrip("/")
        is_pose = math.isfinite(sum(transform)) and 0.7 < math.hypot(*transform[3:]) < 1.4
        if not is_pose or parent == child:
            self.refused.add(child)
            return
        self.refused.discard(child)
        link = self._links.get(child)
        if link is None or (link.parent, link.is_static) != (parent, static):
            link = self._links[child] = _Link(parent, static)
        link.add(stamp_ns, transform)

    def ancestors(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to its root."""
        chain = [frame]
        while chain[-1] in self._links:
            parent = self._links[chain[-1]].parent
            if parent in chain:
                raise TransformError(f"TF has a loop: {' in '.join([*chain, parent])}")
            chain.append(parent)
        return chain

    def connected(self, frame: str) -> Iterator[str]:
        """The frames of the same tree, breadth first from the frame and its ancestors."""
        found = self.ancestors(frame)
        yield from found
        children: dict[str, list[str]] = {}
        for child, link in self._links.items():
            children.setdefault(link.parent, []).append(child)
        for parent in found:
            new = [child for child in children.get(parent, ()) if child not in found]
            found += new
            yield from new

    def lookup(self, frame: str, target: str, stamp_ns: int) -> Lookup:
        """The 4 x 4 matrix that takes points from a frame to another of the same tree."""
        up, down = self.ancestors(frame), self.ancestors(target)
        shared = set(up) & set(down)
        rising, falling = (
            [self._links[name].at(stamp_ns) for name in chain if name not in shared]
            for chain in (up, down)
        )
        matrix = np.eye(4)
        for step in rising:
            matrix = step.matrix @ matrix
        for step in reversed(falling):
            matrix = np.linalg.inv(step.matrix) @ matrix
        return Lookup(matrix, max((s.lag_s for s in rising + falling), key=abs, default=0.0))
