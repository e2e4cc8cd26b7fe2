"""What has happened on one input, and what that says is wrong. Needs no ROS."""

import statistics
import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

from pc_perception.cloud.livox import LIVOX_TYPES
from pc_perception.cloud.pointcloud2 import CLOUD_TYPE
from pc_perception.pipeline.plausibility import Doubt

OK, WARN, ERROR = 0, 1, 2
FAULTS = ("malformed", "failed")
# Every received cloud ends in exactly one of these.
OUTCOMES = ("published", "dropped", "unread", *FAULTS)
_RECENT_S = 5.0
_WINDOW = 30
_LIVOX_ADVICE = (
    "source the driver's workspace before you start the node, or set its xfer_format to 0"
)
_LOST_ADVICE = "give the publisher our Fast DDS profile, or make it reliable (see docs/node.md)"


@dataclass(frozen=True)
class Link:
    """What the ROS graph says of a topic."""

    publishers: int = 0
    other_types: tuple[str, ...] = ()
    incompatible: str = ""


@dataclass(frozen=True)
class Trouble:
    """Troubles of one `kind` have one cause, whatever their text."""

    level: int
    kind: str
    text: str


@dataclass(frozen=True)
class Report:
    """An input's state."""

    troubles: list[Trouble]
    values: dict[str, str]

    @property
    def level(self) -> int:
        """That of the worst trouble."""
        return max((trouble.level for trouble in self.troubles), default=OK)

    @property
    def message(self) -> str:
        """All the troubles in one line."""
        return "; ".join(trouble.text for trouble in self.troubles) or "ok"


class Health:
    """Times come from the monotonic clock. Stamps are only ever compared with each other."""

    def __init__(self, time_budget_ms: float, stall_timeout_s: float) -> None:
        self._budget_ms, self._stall_s = time_budget_ms, stall_timeout_s
        self._lock = threading.Lock()
        self._counts = dict.fromkeys(("received", *OUTCOMES, "lost"), 0)
        self._arrivals: deque[float] = deque(maxlen=_WINDOW)
        self._periods: deque[int] = deque(maxlen=_WINDOW)
        self._stamp: int | None = None
        self._timings: deque[dict[str, float]] = deque(maxlen=_WINDOW)
        self._recent: dict[str, tuple[float, Trouble]] = {}
        self._matched_since: float | None = None

    def received(self, stamp_ns: int | None) -> None:
        """Count a cloud, and those that a gap in its steady stamps shows were lost before it."""
        with self._lock:
            self._counts["received"] += 1
            now = time.monotonic()
            resumed = not self._arrivals or now - self._arrivals[-1] > self._stall_s
            self._arrivals.append(now)
            period = 0 if self._stamp is None or stamp_ns is None else stamp_ns - self._stamp
            self._stamp = stamp_ns
            if period <= 0 or resumed:  # as when a bag loops, or a driver restarts
                return
            if len(self._periods) >= 4:
                usual = sorted(self._periods)[len(self._periods) // 4]
                if 1.7 * usual < period < 100 * usual:
                    self._counts["lost"] += round(period / usual) - 1
                    text = f"clouds are lost on the way here: {_LOST_ADVICE}"
                    self._note(Trouble(WARN, "lost", text))
            self._periods.append(period)

    def ended(self, outcome: str, cause: str = "", timing: dict[str, float] | None = None) -> None:
        """Record a received cloud's outcome."""
        with self._lock:
            self._counts[outcome] += 1
            if cause:
                self._note(Trouble(ERROR, outcome, f"{outcome}: {cause}"))
            if timing:
                self._timings.append(timing)

    def doubted(self, doubts: Iterable[Doubt]) -> None:
        """Record what the pipeline has found wrong with a cloud."""
        with self._lock:
            for doubt in doubts:
                self._note(Trouble(WARN, doubt.kind, doubt.text))

    def _note(self, trouble: Trouble) -> None:
        self._recent[trouble.kind] = (time.monotonic(), trouble)

    def report(self, link: Link) -> Report:
        """What a diagnostic status is made from."""
        with self._lock:
            now = time.monotonic()
            self._matched_since = (self._matched_since or now) if link.publishers else None
            values = {name: str(count) for name, count in self._counts.items()}
            recent = [arrival for arrival in self._arrivals if now - arrival < _RECENT_S]
            rate = (len(recent) - 1) / (recent[-1] - recent[0]) if len(set(recent)) > 1 else 0.0
            values["rate_hz"] = f"{rate:.1f}"
            for stage in dict.fromkeys(stage for timing in self._timings for stage in timing):
                values[f"{stage.replace(' ', '_')}_ms"] = f"{self._median_ms(stage):.2f}"
            troubles = [
                self._link_trouble(link, now),
                *(trouble for when, trouble in self._recent.values() if now - when < _RECENT_S),
                self._slowness(),
            ]
        return Report([trouble for trouble in troubles if trouble], values)

    def _median_ms(self, stage: str) -> float:
        return statistics.median(timing.get(stage, 0.0) for timing in self._timings)

    def _link_trouble(self, link: Link, now: float) -> Trouble | None:
        if link.other_types:
            text = f"the topic carries {', '.join(link.other_types)}"
            if not link.publishers and set(link.other_types) & set(LIVOX_TYPES):
                return Trouble(ERROR, "type", f"{text}: {_LIVOX_ADVICE}")
            return Trouble(ERROR, "type", f"{text}, not {CLOUD_TYPE}")
        if link.incompatible:
            return Trouble(ERROR, "qos", f"incompatible QoS: {link.incompatible}")
        if self._matched_since is None:
            return Trouble(WARN, "no publisher", "no publisher on the topic")
        silent = now - max([self._matched_since, *self._arrivals])
        if silent <= self._stall_s:
            return None
        if not self._arrivals or self._arrivals[-1] < self._matched_since - self._stall_s:
            text = f"a publisher is matched but no cloud arrives: if it sends, {_LOST_ADVICE}"
            return Trouble(WARN, "mute", text)
        return Trouble(WARN, "stalled", f"the input has stalled: no cloud for {silent:.0f} s")

    def _slowness(self) -> Trouble | None:
        if not self._timings or (took := self._median_ms("total")) <= self._budget_ms:
            return None
        text = f"over the time budget: {took:.0f} ms of {self._budget_ms:g} ms"
        return Trouble(WARN, "slow", text)
