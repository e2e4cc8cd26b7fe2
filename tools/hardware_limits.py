"""How near the CPU back end comes to what the hardware can do: `hardware_limits.py [SCANS]`."""

import sys
import time
from collections.abc import Callable

import numpy as np

from pc_perception.arrays import Array, kernel
from pc_perception.benchmark.measuring import Trial, medians
from pc_perception.cloud.encoding import encode
from pc_perception.cloud.fields import xyz_of
from pc_perception.runtime.cpu.ball_query import ball_query
from pc_perception.runtime.cpu.simd import load16, multiply_add, store
from pc_perception.runtime.cpu.tiling import tile
from pc_perception.runtime.host.workspace import Workspace
from pc_perception.segmenter import Segmenter

_ROUNDS = 2_000_000
_COPY_BYTES = 256 << 20


@kernel
def _multiply(values: Array, rounds: int) -> None:
    """Five independent chains of 16-wide multiply-adds, in registers."""
    a, b, c = load16(values, 0, 0), load16(values, 1, 0), load16(values, 2, 0)
    d, e, factor = load16(values, 3, 0), load16(values, 4, 0), load16(values, 5, 0)
    for _ in range(rounds):
        a, b = multiply_add(a, factor, factor), multiply_add(b, factor, factor)
        c, d = multiply_add(c, factor, factor), multiply_add(d, factor, factor)
        e = multiply_add(e, factor, factor)
    store(values, 0, 0, a + b + c + d + e)


def _best_seconds(space: Workspace, work: Callable[[int, int, int], object]) -> float:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        space.split(_COPY_BYTES, work)
        times.append(time.perf_counter() - start)
    return min(times)


def hardware_limits(trial: Trial) -> dict[str, float]:
    """Dense stages against the cores' multiply-add rate, and diffConv against a memory copy's.

    Traffic counts each tensor and edge list once for each pass that reads or writes it.
    """
    scan = trial.scans()[0]
    with Segmenter(backend="cpu") as segmenter:
        stages = [segmenter.segment_records(scan).stage_ms for _ in range(1 + min(trial.runs, 30))][
            1:
        ]
    space, plan, stage_ms = Workspace(segmenter.threads), segmenter.model.plan, medians(stages)
    tiles, operations, traffic = tile(space, encode(xyz_of(scan))), 0, 0
    for step in plan.steps:
        rows = tiles.rows(step.level)
        if step.stage is not None:
            matrices = [w.dims for w in step.stage.graph.initializer if len(w.dims) == 2]
            operations += 2 * rows * sum(inputs * outputs for inputs, outputs in matrices)
        elif step.operator in ("Attention", "DiffConv"):
            edges = len(ball_query(space, tiles, step.level).neighbours)
            widths = [plan.widths.get(name, 0) for name in (step.inputs[1], *step.outputs)]
            traffic += edges * (4 + 16 + 4) + 4 * rows * sum(widths)
    source, target = np.ones((2, _COPY_BYTES), np.uint8)
    multiplying = _best_seconds(
        space, lambda *_: _multiply(np.full((6, 16), 0.5, np.float32), _ROUNDS)
    )
    copying = _best_seconds(
        space, lambda _, start, end: np.copyto(target[start:end], source[start:end])
    )
    return {
        "dense_gflop": operations / 1e9,
        "dense_gflops": operations / stage_ms["dense"] / 1e6,
        "peak_gflops": space.threads * _ROUNDS * 5 * 16 * 2 / multiplying / 1e9,
        "diffconv_gb_s": traffic / stage_ms["diffconv"] / 1e6,
        "memory_gb_s": 2 * _COPY_BYTES / copying / 1e9,
    }


if __name__ == "__main__":
    for name, value in hardware_limits(Trial(next(iter(sys.argv[1:]), "64 beams"), {}, 30)).items():
        print(f"{name:<16}{value:8.2f}")
