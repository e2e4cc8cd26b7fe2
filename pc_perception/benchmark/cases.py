"""Which measurements a benchmark makes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from pc_perception.benchmark import library, offline
from pc_perception.benchmark.measuring import SIMULATED, Figures, Trial

_USUAL = "64 beams"
_NEEDS = {"node": "rclpy", "soak": "rclpy", "train": "torch"}


@dataclass(frozen=True)
class Selection:
    """With no `interfaces`, a quick look at those that a robot uses."""

    interfaces: list[str] | None
    own_scans: str | None
    thread_counts: list[int]
    map_points: int
    peer: Path | None
    soak_s: float | None


@dataclass(frozen=True)
class Case:
    """One row of the table."""

    interface: str
    workload: str
    threads: int
    measure: Callable[[Trial], Figures]

    @property
    def lacks(self) -> str | None:
        """The package for want of which it cannot be measured."""
        needed = _NEEDS.get(self.interface)
        return needed if needed and not find_spec(needed) else None


def cases(selection: Selection) -> Iterator[Case]:
    """In the order of the interfaces."""
    main = selection.own_scans or _USUAL
    most = max(selection.thread_counts)
    if selection.soak_s:
        yield Case("soak", main, most, partial(_soak, seconds=selection.soak_s))
    elif selection.interfaces:
        for interface in selection.interfaces:
            yield from _every_case(interface, selection, main, most)
    else:
        yield Case("python", "16 beams", most, partial(library.python_call, peer=None))
        for interface, measure in _by_scan(selection.peer).items():
            if interface != "file":
                yield Case(interface, main, most, measure)


def _every_case(interface: str, selection: Selection, main: str, most: int) -> Iterator[Case]:
    if interface == "start":
        for kind in ("--help", "warm", "cold"):
            yield Case(f"start {kind}", main, most, partial(offline.start_up, kind=kind))
    elif interface == "map":
        for points in (selection.map_points // 10 + 1, selection.map_points):
            yield Case(interface, _USUAL, most, partial(offline.large_map, points=points))
    elif interface == "train":
        for threads in selection.thread_counts:
            yield Case(interface, _USUAL, threads, library.training_steps)
    else:
        for workload in dict.fromkeys([main, *SIMULATED]):
            measure = _by_scan(selection.peer if workload == main else None)[interface]
            for threads in selection.thread_counts:
                yield Case(interface, workload, threads, measure)


def _by_scan(peer: Path | None) -> dict[str, Callable[[Trial], Figures]]:
    return {
        "python": partial(library.python_call, peer=peer),
        "pipeline": partial(library.pipeline_outputs, peer=peer),
        "file": offline.file_to_file,
        "bag": offline.bag_to_bag,
        "node": _through_node,
    }


def _through_node(trial: Trial) -> Figures:
    from pc_perception.benchmark import node

    return node.publish_to_receive(trial)


def _soak(trial: Trial, seconds: float) -> Figures:
    from pc_perception.benchmark import node

    return node.soak(trial, seconds)
