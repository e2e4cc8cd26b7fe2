"""`Segmenter.segment`, alone or in turn with a peer's network; `Pipeline`; training steps."""

import itertools
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from pc_perception.benchmark.measuring import Figures, Trial, fresh_process, medians, memory_mb
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.errors import ModelError
from pc_perception.pipeline import Frame, Pipeline, warm_up
from pc_perception.segmenter import Segmenter

_RUNS_PER_TURN = 20
_STEP_M = 0.15
# ONNX Runtime's threads spin for a while after a run, which must not fall into our turn.
_SETTLE_S = 0.5


def python_call(trial: Trial, peer: Path | None) -> Figures:
    """The whole call, from arrays to labels."""
    clouds = [(np.array(xyz_of(scan)), intensity_of(scan)) for scan in trial.scans()]
    times, stages, peer_times = [], [], list[float]()
    with Segmenter(**trial.settings) as segmenter, fresh_process() as other:
        for cloud in clouds:
            segmenter.segment(*cloud)
        for run, cloud in zip(range(trial.runs), itertools.cycle(clouds)):
            if peer and run % _RUNS_PER_TURN == 0:
                peer_times += other.submit(_peer_turn, peer, segmenter.threads).result()
            start = time.perf_counter()
            stages.append(segmenter.segment(*cloud).stage_ms)
            times.append(1e3 * (time.perf_counter() - start))
        notes: dict[str, Any] = {"points": round(np.mean([len(xyz) for xyz, _ in clouds]))}
        notes |= segmenter.executor.backend.counters()
    if peer_times:
        notes |= {
            "peer_p50_ms": np.median(peer_times),
            "ratio": np.median(times) / np.median(peer_times),
        }
    return Figures(times, memory_mb(), notes, medians(stages))


def pipeline_outputs(trial: Trial) -> Figures:
    """`Pipeline.process` with poses, and every output read. Each scan is driven past for 2 s."""
    clouds = [(np.array(xyz_of(scan)), intensity_of(scan)) for scan in trial.scans()]
    readers: dict[str, Callable[[Frame], object]] = {
        "obstacles": lambda frame: frame.kept("obstacles"),
        "static": lambda frame: frame.kept("static"),
        "objects": lambda frame: frame.objects,
        "costmap": lambda frame: frame.costmap,
    }
    times = []
    stages = []
    with Segmenter(**trial.settings) as segmenter:
        warm_up(segmenter)
        pipeline = Pipeline(segmenter)
        for run in range(trial.runs):
            xyz, intensity = clouds[run // _RUNS_PER_TURN % len(clouds)]
            pose = np.eye(4)
            pose[0, 3] = run * _STEP_M
            moved = xyz - np.array([run % _RUNS_PER_TURN * _STEP_M, 0, 0], xyz.dtype)
            start = time.perf_counter()
            frame = pipeline.process(moved, intensity, pose=pose)
            stages.append({name: frame.stage_ms[name] for name in ("encode", "fuse")})
            for name, read in readers.items():
                before = time.perf_counter()
                read(frame)
                stages[-1][name] = 1e3 * (time.perf_counter() - before)
            times.append(1e3 * (time.perf_counter() - start))
    return Figures(times, memory_mb(), stage_ms=medians(stages))


@cache
def _peer(path: Path, threads: int) -> tuple[Any, dict[str, Any]]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    try:
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        rng = np.random.default_rng(0)
        feed = {i.name: rng.standard_normal(i.shape, np.float32) for i in session.get_inputs()}
        session.run(None, feed)
    except Exception as error:  # its exceptions share no base class
        raise ModelError(
            f"cannot run the peer {path}, which needs fixed float32 inputs: {error}"
        ) from None
    return session, feed


def _peer_turn(path: Path, threads: int) -> list[float]:
    (session, feed), times = _peer(path, threads), []
    for _ in range(_RUNS_PER_TURN // 2 + 1):
        start = time.perf_counter()
        session.run(None, feed)
        times.append(1e3 * (time.perf_counter() - start))
    time.sleep(_SETTLE_S)
    return times[1:]


def training_steps(trial: Trial) -> Figures:
    """Steps of the default network on simulated scenes, augmentation included."""
    from pc_perception.training.config import Source, TrainingConfig
    from pc_perception.training.trainer import Trainer

    config = TrainingConfig(train=[Source(simulated=8)], steps=min(trial.runs, 30) + 3)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        trainer = Trainer(config, folder, stack, threads=trial.settings["threads"])
        ends = [time.perf_counter() for _ in trainer.steps()]
    return Figures((1e3 * np.diff(ends[2:])).tolist(), memory_mb())
