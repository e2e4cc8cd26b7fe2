"""`Segmenter.segment`, `Pipeline` and training steps."""

import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from pc_perception.benchmark.measuring import Figures, Trial, medians, memory_mb
from pc_perception.benchmark.pacing import paired
from pc_perception.pipeline import Frame, Pipeline, warm_up
from pc_perception.segmenter import Segmenter

_RUNS_PER_PLACE = 10
_STEP_M = 0.15
_READERS: dict[str, Callable[[Frame], object]] = {
    "obstacles": lambda frame: frame.kept("obstacles"),
    "static": lambda frame: frame.kept("static"),
    "objects": lambda frame: frame.objects,
    "costmap": lambda frame: frame.costmap,
}


def python_call(trial: Trial, peer: Path | None) -> Figures:
    """The whole call, from arrays to labels."""
    clouds = trial.clouds()
    stages = []
    with Segmenter(**trial.settings) as segmenter:
        for cloud in clouds:
            segmenter.segment(*cloud)

        def call(run: int) -> None:
            stages.append(segmenter.segment(*clouds[run % len(clouds)]).stage_ms)

        times, notes = paired(call, trial.runs, peer, segmenter.threads)
        notes |= segmenter.executor.backend.counters()
    notes["points"] = round(np.mean([len(xyz) for xyz, _ in clouds]))
    return Figures(times, memory_mb(), dict(notes), medians(stages))


def pipeline_outputs(trial: Trial, peer: Path | None) -> Figures:
    """`Pipeline.process` with poses, and every output read. Each scan is driven past for 1 s."""
    clouds = trial.clouds()
    stages = []
    with Segmenter(**trial.settings) as segmenter:
        warm_up(segmenter)
        pipeline = Pipeline(segmenter)

        def call(run: int) -> None:
            xyz, intensity = clouds[run // _RUNS_PER_PLACE % len(clouds)]
            pose = np.eye(4)
            pose[0, 3] = run * _STEP_M
            frame = pipeline.process(xyz, intensity, pose=pose)
            stages.append({name: frame.stage_ms[name] for name in ("encode", "fuse")})
            for name, read in _READERS.items():
                before = time.perf_counter()
                read(frame)
                stages[-1][name] = 1e3 * (time.perf_counter() - before)
            xyz[:, 0] -= _STEP_M

        times, notes = paired(call, trial.runs, peer, segmenter.threads)
    return Figures(times, memory_mb(), dict(notes), medians(stages))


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
