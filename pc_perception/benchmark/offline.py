"""What `pc-perception segment` does: files, bags, large maps, and starting up."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import laspy
import numpy as np

from pc_perception.benchmark.measuring import Figures, Trial, isolated, memory_mb
from pc_perception.cloud.scan import Scan
from pc_perception.files import pcd
from pc_perception.files.bags.writer import write_bag
from pc_perception.files.clouds import FILE_PERIOD_NS
from pc_perception.labelling.jobs import BAG, Job
from pc_perception.labelling.labeller import Labeller, Task
from pc_perception.pipeline import warm_up
from pc_perception.segmenter import Segmenter

_MAP_SPACING_M = 60.0
_RUNS_PER_PASS = 40


def _timed_ms(labeller: Labeller, job: Job) -> float:
    start = time.perf_counter()
    labeller.run(job)
    return 1e3 * (time.perf_counter() - start)


def file_to_file(trial: Trial) -> Figures:
    """Binary PCD in and out, flushed to disk."""
    with tempfile.TemporaryDirectory() as name, Segmenter(**trial.settings) as segmenter:
        jobs = []
        for index, scan in enumerate(trial.scans()):
            jobs.append(Job(Path(name, f"{index}.pcd"), Path(name, "out.pcd"), "pcd"))
            pcd.write(jobs[-1].source, Scan(scan))
        labeller = Labeller(segmenter, Task(force=True))
        times = [
            _timed_ms(labeller, job)
            for job in itertools.islice(itertools.cycle(jobs), trial.runs + 1)
        ]
    return Figures(times[1:], memory_mb())


def bag_to_bag(trial: Trial) -> Figures:
    """Time per cloud of passes over a bag, opening and closing included."""
    scans = list(itertools.islice(itertools.cycle(trial.scans()), min(trial.runs, 60)))
    with tempfile.TemporaryDirectory() as name, Segmenter(**trial.settings) as segmenter:
        with write_bag(Path(name, "in")) as writer:
            for index, scan in enumerate(scans):
                writer.write_scan(index * FILE_PERIOD_NS, scan)
        warm_up(segmenter)
        labeller, times, alone = Labeller(segmenter, Task()), [], []
        for turn in range(min(trial.runs // _RUNS_PER_PASS + 1, 3)):
            start = time.perf_counter()
            for scan in scans:
                segmenter.segment_records(scan)
            alone.append(1e3 * (time.perf_counter() - start) / len(scans))
            times.append(
                _timed_ms(labeller, Job(Path(name, "in"), Path(name, f"out{turn}"), BAG))
                / len(scans)
            )
    return Figures(times, memory_mb(), {"times_segmentation": np.median(times) / np.median(alone)})


def large_map(trial: Trial, points: int) -> Figures:
    """LAZ in and out: the workload's scans, laid out side by side in UTM coordinates."""
    with tempfile.TemporaryDirectory() as name:
        job = Job(Path(name, "map.laz"), Path(name, "out.laz"), "laz")
        isolated(_write_map, trial, points, job.source)
        with Segmenter(**trial.settings) as segmenter:
            warm_up(segmenter)
            took = _timed_ms(Labeller(segmenter, Task()), job)
    return Figures([took], memory_mb(), {"points": points})


def _write_map(trial: Trial, points: int, path: Path) -> None:
    scans, header = trial.scans(), laspy.LasHeader(point_format=6, version="1.4")
    header.offsets, header.scales = np.array([500_000.0, 5_400_000.0, 0.0]), np.full(3, 0.001)
    side = int(np.sqrt(points / len(scans[0]))) + 1
    with laspy.open(path, "w", header=header) as writer:
        for index, whole in enumerate(itertools.cycle(scans)):
            scan = whole[: points - writer.header.point_count]
            if not len(scan):
                return
            part = laspy.ScaleAwarePointRecord.zeros(len(scan), header=header)
            corner = header.offsets + _MAP_SPACING_M * np.array([*divmod(index, side), 0])
            part.x, part.y, part.z = (
                scan[axis].astype(float) + corner[k] for k, axis in enumerate("xyz")
            )
            part.intensity = (scan["intensity"] * 255).astype(np.uint16)
            writer.write_points(part)


def start_up(trial: Trial, kind: str) -> Figures:
    """A whole command: "--help", or one scan's labels from "warm" or "cold" (empty) caches."""
    with tempfile.TemporaryDirectory() as name:
        command, environment = [sys.executable, "-m", "pc_perception"], dict(os.environ)
        if kind == "--help":
            command.append(kind)
        else:
            pcd.write(Path(name, "in.pcd"), Scan(trial.scans()[0]))
            command += ["segment", f"{name}/in.pcd", "-o", f"{name}/out.label", "--force"]
            command += [f"--{key}={value}" for key, value in trial.settings.items() if value]
        if kind == "cold":
            environment |= {"NUMBA_CACHE_DIR": name, "PC_PERCEPTION_CACHE": name}
        times = []
        for _ in range(1 if kind == "cold" else 1 + min(trial.runs, 5)):
            start = time.perf_counter()
            subprocess.run(command, env=environment, check=True, capture_output=True)
            times.append(1e3 * (time.perf_counter() - start))
    return Figures(times[1:] or times, float("nan"))
