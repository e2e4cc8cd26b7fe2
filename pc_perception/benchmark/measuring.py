"""What the measurements share."""

import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.files.bags.writer import message_records
from pc_perception.files.formats import read_scan, scans_under
from pc_perception.simulator import simulate

SIMULATED = {
    "16 beams": "spinning16",
    "32 beams": "spinning32",
    "64 beams": "spinning64",
    "128 beams": "spinning128",
}
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Trial:
    """`workload` names simulated scans or is a path. `settings` are Segmenter's arguments."""

    workload: str
    settings: dict[str, Any]
    runs: int

    def scans(self) -> list[Array]:
        """Up to six different scans, as records."""
        if self.workload in SIMULATED:
            made = (simulate(2_000_000 + seed, SIMULATED[self.workload]) for seed in range(6))
            return [message_records(scan[["x", "y", "z", "intensity"]]) for scan in made]
        path = Path(self.workload)
        return [
            message_records(read_scan(file).records) for file in (scans_under(path) or [path])[:6]
        ]

    def clouds(self) -> list[tuple[Array, Array | None]]:
        """Each scan as `Segmenter.segment` takes it, with coordinates that may be changed."""
        return [(np.array(xyz_of(scan)), intensity_of(scan)) for scan in self.scans()]


@dataclass(frozen=True)
class Figures:
    """One measurement. `stage_ms` holds medians."""

    times_ms: list[float]
    peak_mb: float
    notes: dict[str, Any] = field(default_factory=dict)
    stage_ms: dict[str, float] = field(default_factory=dict)


def memory_mb(key: str = "VmHWM", process: int | str = "self") -> float:
    """A process's peak resident memory, or with "VmRSS" its present one. Needs Linux."""
    found = re.search(rf"{key}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else float("nan")


def medians(timings: list[dict[str, float]]) -> dict[str, float]:
    """Each stage's median."""
    return {stage: float(np.median([timing[stage] for timing in timings])) for stage in timings[0]}


def fresh_process() -> ProcessPoolExecutor:
    """One new interpreter, to submit calls to."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def isolated(measure: Callable[..., _Result], *arguments: Any) -> _Result:
    """Call a function in a fresh process."""
    with fresh_process() as process:
        return process.submit(measure, *arguments).result()
