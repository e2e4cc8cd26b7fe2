"""Times calls at a sensor's pace, alone or in turn with a peer's network."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from pc_perception.benchmark.measuring import fresh_process
from pc_perception.errors import ModelError

PERIOD_S = 0.1
_RUNS_PER_TURN = 20
# ONNX Runtime's threads spin for a while after a run, which must not fall into our turn.
_SETTLE_S = 0.5


def paced(
    call: Callable[[int], object], runs: range, period_s: float = PERIOD_S
) -> tuple[list[float], list[float]]:
    """The milliseconds of the clock, and of all threads, that each call takes."""
    times = []
    cpu_times = []
    for run in runs:
        cpu_start = time.process_time()
        start = time.perf_counter()
        call(run)
        took = time.perf_counter() - start
        time.sleep(max(period_s - took, 0))
        times.append(1e3 * took)
        cpu_times.append(1e3 * (time.process_time() - cpu_start))
    return times, cpu_times


def paired(
    call: Callable[[int], object], runs: int, peer: Path | None, threads: int
) -> tuple[list[float], dict[str, float]]:
    """Each call's milliseconds, with notes on CPU time and on the peer's."""
    times: list[float] = []
    cpu_times: list[float] = []
    peer_times: list[float] = []
    with fresh_process() as other:
        for first in range(0, runs, _RUNS_PER_TURN):
            if peer:
                peer_times += other.submit(_peer_turn, peer, threads).result()
            own, cpu = paced(call, range(first, min(first + _RUNS_PER_TURN, runs)))
            times += own
            cpu_times += cpu
    notes = {"cpu_ms": float(np.median(cpu_times))}
    if peer:
        notes["peer_p50_ms"] = float(np.median(peer_times))
        notes["ratio"] = float(np.median(times)) / notes["peer_p50_ms"]
    return times, notes


@cache
def _peer(path: Path, threads: int) -> Callable[[int], object]:
    import onnxruntime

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
    return lambda _: session.run(None, feed)


def _peer_turn(path: Path, threads: int) -> list[float]:
    times, _ = paced(_peer(path, threads), range(_RUNS_PER_TURN // 2 + 1))
    time.sleep(_SETTLE_S)
    return times[1:]
