"""What has happened on one input, and what that says is wrong. Needs no ROS."""

import statistics
import threading
import time
from collections import deque
from dataclasses import dataclass

OK, WARN, ERROR = 0, 1, 2
# Every received cloud ends in exactly one of these.
OUTCOMES = ("published", "dropped", "unread", "malformed", "failed")
_RECENT_S = 5.0
_WINDOW = 30
_LOST_ADVICE = "give the publisher our Fast DDS profile, or make it reliable (see docs/node.md)"


@dataclass(frozen=True)
class Link:
    """What the ROS graph says of a topic."""

    publishers: int = 0
    other_types: tuple[str, ...] = ()
    incompatible: str = ""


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
        self._faults: dict[str, tuple[float, str]] = {}
        self._matched_since: float | None = None
        self.doubt: str | None = None

    def received(self, stamp_ns: int) -> None:
        """Count a cloud, and those that a gap in its steady stamps shows were lost before it."""
        with self._lock:
            self._counts["received"] += 1
            now = time.monotonic()
            resumed = not self._arrivals or now - self._arrivals[-1] > self._stall_s
            self._arrivals.append(now)
            period, self._stamp = (0 if self._stamp is None else stamp_ns - self._stamp), stamp_ns
            if period <= 0 or resumed:  # as when a bag loops, or a driver restarts
                return
            if len(self._periods) >= 4:
                usual = sorted(self._periods)[len(self._periods) // 4]
                if 1.7 * usual < period < 100 * usual:
                    self._counts["lost"] += round(period / usual) - 1
                    self._faults["lost"] = (now, f"clouds are lost on the way here: {_LOST_ADVICE}")
            self._periods.append(period)

    def ended(self, outcome: str, cause: str = "", timing: dict[str, float] | None = None) -> None:
        """Record a received cloud's outcome."""
        with self._lock:
            self._counts[outcome] += 1
            if cause:
                self._faults[outcome] = (time.monotonic(), f"{outcome}: {cause}")
            if timing:
                self._timings.append(timing)

    def report(self, link: Link) -> tuple[int, str, dict[str, str]]:
        """A diagnostic status's level, message and values."""
        with self._lock:
            now = time.monotonic()
            self._matched_since = (self._matched_since or now) if link.publishers else None
            values = {name: str(count) for name, count in self._counts.items()}
            recent = [arrival for arrival in self._arrivals if now - arrival < _RECENT_S]
            rate = (len(recent) - 1) / (recent[-1] - recent[0]) if len(set(recent)) > 1 else 0.0
            values["rate_hz"] = f"{rate:.1f}"
            for stage in dict.fromkeys(stage for timing in self._timings for stage in timing):
                values[f"{stage.replace(' ', '_')}_ms"] = f"{self._median_ms(stage):.2f}"
            troubles = [*self._link_troubles(link, now), *self._cloud_troubles(now)]
        level = max((level for level, _ in troubles), default=OK)
        return level, "; ".join(text for _, text in troubles) or "ok", values

    def _median_ms(self, stage: str) -> float:
        return statistics.median(timing.get(stage, 0.0) for timing in self._timings)

    def _link_troubles(self, link: Link, now: float) -> list[tuple[int, str]]:
        if link.other_types:
            text = (
                f"the topic carries {', '.join(link.other_types)}, not sensor_msgs/msg/PointCloud2"
            )
            livox = any("CustomMsg" in name for name in link.other_types)
            return [(ERROR, text + (": set the Livox driver's xfer_format to 0" if livox else ""))]
        if link.incompatible:
            return [(ERROR, f"incompatible QoS: {link.incompatible}")]
        if self._matched_since is None:
            return [(WARN, "no publisher on the topic")]
        silent = now - max([self._matched_since, *self._arrivals])
        if silent <= self._stall_s:
            return []
        if not self._arrivals or self._arrivals[-1] < self._matched_since - self._stall_s:
            return [
                (WARN, f"a publisher is matched but no cloud arrives: if it sends, {_LOST_ADVICE}")
            ]
        return [(WARN, f"the input has stalled: no cloud for {silent:.0f} s")]

    def _cloud_troubles(self, now: float) -> list[tuple[int, str]]:
        troubles = [
            (WARN if kind == "lost" else ERROR, text)
            for kind, (when, text) in self._faults.items()
            if now - when < _RECENT_S
        ]
        if self._timings and (took := self._median_ms("total")) > self._budget_ms:
            troubles.append(
                (WARN, f"over the time budget: {took:.0f} ms of {self._budget_ms:g} ms")
            )
        return troubles + ([(WARN, self.doubt)] if self.doubt else [])
