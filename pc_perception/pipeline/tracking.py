"""Follows things from cloud to cloud, and gives each an id and a velocity."""

import itertools
from collections import deque
from dataclasses import dataclass

import numpy as np

from pc_perception.arrays import Array, inner_kernel, kernel
from pc_perception.classes import THINGS
from pc_perception.pipeline.boxes import OUTLINE_AXES
from pc_perception.pipeline.detection import PERSON_KIND, Detections

_COASTS_S = 1.5
_WINDOW_S = 1.05
_MOST_SIGHTINGS = 40
_SHORTEST_BASELINE_S = 0.25
# What another input has seen this recently is still there.
_SHARED_S = 0.25
# The ends of a thing that stands still shift by this much, as beams fall on it differently.
_JITTER_M = 0.3
_AGREEING_SIGHTINGS = 3
_GATE_M = 0.7
# How fast a thing of each kind may move before its velocity is known, in m/s.
_FASTEST = np.array([{"vehicle": 25.0, "cycle": 10.0}.get(name, 3.0) for name in THINGS])
_OTHER_KIND_M = 0.4
# What else counts against a match, as that many metres of distance would.
_COUNT_CHANGE_M = 0.6
_YOUTH_M = 0.8
_VOTE_DECAY = 0.7
# Columns of a sighting. The outline's eight numbers follow.
_TIME, _X, _Y, _OUTLINE = range(4)
# A track's place and velocity, when it was seen, and its length, kind, points and age.
_SUMMARY_WIDTH = 9


@dataclass(frozen=True)
class TrackedObject:
    """A box in metres, turned by `yaw` radians about z. Its size is length, width and height."""

    id: int
    class_name: str
    confidence: float
    centre: Array
    size: Array
    yaw: float
    velocity: Array
    age_s: float


class _Track:
    def __init__(self, number: int, time_s: float) -> None:
        self._number = number
        self._born_s = time_s
        self._sightings: deque[Array] = deque(maxlen=_MOST_SIGHTINGS)
        self._votes = np.zeros(len(THINGS))
        self.seen_s = time_s
        self.kind = 0
        self.source: object = None

    def update(self, found: Detections, row: int, sighting: Array, source: object) -> None:
        time_s = float(sighting[_TIME])
        if source is not self.source and time_s - self.seen_s < _SHARED_S and self._sightings:
            return  # two inputs see different sides, and the step between them is no movement
        self._sightings.append(sighting)
        while self._sightings[0][_TIME] < time_s - _WINDOW_S:
            self._sightings.popleft()
        seen_as = int(found.kinds[row])
        confidence = float(found.evidence[row].max())
        self._votes *= _VOTE_DECAY
        self._votes[seen_as] += confidence
        self.kind = int(self._votes.argmax())
        self.seen_s = time_s
        self.source = source
        estimate = _walking_velocity if self.kind == PERSON_KIND else _rigid_velocity
        self.latest = TrackedObject(
            self._number,
            THINGS[seen_as if PERSON_KIND in (seen_as, self.kind) else self.kind],
            confidence,
            found.centres[row],
            found.sizes[row],
            float(found.yaws[row]),
            estimate(np.array(self._sightings)),
            time_s - self._born_s,
        )
        self.summary = (
            *self.latest.centre[:2].tolist(),
            *self.latest.velocity[:2].tolist(),
            time_s,
            float(self.latest.size[0]),
            self.kind,
            float(found.starts[row + 1] - found.starts[row]),
            self.latest.age_s,
        )


class Tracker:
    """The tracks of one frame, which several inputs may share."""

    def __init__(self, numbers: "itertools.count[int]") -> None:
        self._numbers = numbers
        self._tracks: list[_Track] = []

    def update(self, found: Detections, time_s: float, source: object) -> list[TrackedObject]:
        """This cloud's things in its order, and then those that other inputs have just seen."""
        tracks = [track for track in self._tracks if abs(time_s - track.seen_s) < _COASTS_S]
        summaries = np.array([track.summary for track in tracks]).reshape(-1, _SUMMARY_WIDTH)
        matches = _match(
            summaries, float(time_s), found.centres, found.sizes, found.kinds, np.diff(found.starts)
        )
        times = np.full(len(found), time_s)
        outlines = found.outlines.reshape(len(found), 2 * len(OUTLINE_AXES))
        sightings = np.column_stack([times, found.centroids[:, :2], outlines])
        shown = []
        for row, match in enumerate(matches.tolist()):
            if match < 0:
                tracks.append(_Track(next(self._numbers), time_s))
            shown.append(tracks[match])
            tracks[match].update(found, row, sightings[row], source)
        self._tracks = tracks
        others = (t for t in tracks if t.source is not source and time_s - t.seen_s < _SHARED_S)
        return [track.latest for track in dict.fromkeys([*shown, *others])]


@kernel
def _match(
    summaries: Array, time_s: float, centres: Array, sizes: Array, kinds: Array, counts: Array
) -> Array:
    """Each detection's track or -1, the closest pairs first."""
    pairs = []
    for track in range(len(summaries)):
        x, y, vx, vy, seen_s, length, kind, count, age_s = summaries[track]
        elapsed = max(time_s - seen_s, 0.0)
        x += vx * elapsed
        y += vy * elapsed
        is_new = age_s < _SHORTEST_BASELINE_S
        doubt = _FASTEST[int(kind)] * min(elapsed, _SHORTEST_BASELINE_S) if is_new else elapsed
        gate = _GATE_M + doubt
        for row in range(len(centres)):
            apart = np.hypot(centres[row, 0] - x, centres[row, 1] - y)
            # A box's centre moves as more or less of the thing comes into view.
            growth = abs(sizes[row, 0] - length) / 2
            cost = apart + _OTHER_KIND_M * (kinds[row] != kind)
            if cost < gate + growth:
                # Where a thing has come apart, its larger part and its older track go together.
                change = _COUNT_CHANGE_M * abs(np.log(counts[row] / count))
                youth = _YOUTH_M * max(1 - age_s / _WINDOW_S, 0.0)
                pairs.append((cost + growth + change + youth, track, row))
    pairs.sort()
    matches = np.full(len(centres), -1)
    is_taken = np.zeros(len(summaries), np.bool_)
    for _, track, row in pairs:
        if matches[row] < 0 and not is_taken[track]:
            matches[row] = track
            is_taken[track] = True
    return matches


@kernel
def _walking_velocity(sightings: Array) -> Array:
    """The slope of the centroid's path, which evens out the swing of the limbs."""
    velocity = np.zeros(3)
    times = sightings[:, _TIME] - sightings[-1, _TIME]
    if -times[0] >= _SHORTEST_BASELINE_S:
        times -= times.mean()
        for axis in range(2):
            moved = sightings[:, _X + axis] - sightings[-1, _X + axis]
            velocity[axis] = (times * moved).sum() / (times * times).sum()
    return velocity


@kernel
def _rigid_velocity(sightings: Array) -> Array:
    """The slowest by any of the last few sightings. A thing that comes apart seems to leap."""
    slowest = _velocity_of_ends(sightings)
    for end in range(max(len(sightings) - _AGREEING_SIGHTINGS + 1, 1), len(sightings)):
        if sightings[end - 1, _TIME] - sightings[0, _TIME] >= _SHORTEST_BASELINE_S:
            velocity = _velocity_of_ends(sightings[:end])
            if (velocity**2).sum() < (slowest**2).sum():
                slowest = velocity
    return slowest


@inner_kernel
def _velocity_of_ends(sightings: Array) -> Array:
    """A thing moves only as far as both of its ends do. One end alone is a change of view."""
    velocity = np.zeros(3)
    elapsed = sightings[-1, _TIME] - sightings[:, _TIME]
    earlier = np.flatnonzero(elapsed >= _SHORTEST_BASELINE_S)
    speeds = np.empty(len(earlier))
    for axis in range(len(OUTLINE_AXES) if len(earlier) else 0):
        column = _OUTLINE + 2 * axis
        for index, row in enumerate(earlier):
            low = sightings[-1, column] - sightings[row, column]
            high = sightings[-1, column + 1] - sightings[row, column + 1]
            moved = max(min(low, high), 0.0) + min(max(low, high), 0.0)
            speeds[index] = moved / elapsed[row] if abs(moved) > _JITTER_M else 0.0
        speed = np.median(speeds) * 2 / len(OUTLINE_AXES)
        velocity[0] += speed * OUTLINE_AXES[axis, 0]
        velocity[1] += speed * OUTLINE_AXES[axis, 1]
    return velocity
