"""`pc-perception benchmark`."""

import json
import math
from argparse import Namespace
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

from pc_perception.benchmark import library, limits, offline
from pc_perception.benchmark.measuring import SIMULATED, Figures, Trial, isolated
from pc_perception.cli.options import model_settings
from pc_perception.evaluation.evaluator import percentiles
from pc_perception.files.atomic import atomic_output
from pc_perception.labelling.replacing import check_replaceable
from pc_perception.machine import processor
from pc_perception.pipeline import warm_up
from pc_perception.segmenter import Segmenter

_NEEDS = {"node": "rclpy", "train": "torch"}
_Case = tuple[str, str, int, Callable[..., Figures], tuple[Any, ...]]


def run(options: Namespace) -> None:
    """Print each measurement as it ends."""
    if options.json:
        check_replaceable(options.json, force=False)
    with Segmenter(**model_settings(options)) as segmenter:
        warm_up(segmenter)
    print(f"{segmenter.model.path.name} on the {segmenter.backend} back end; {processor()}\n")
    print(f"{'interface':<14}{'input':<16}{'threads':>7}{'p50 ms':>10}{'p99 ms':>10}{'peak MB':>9}")
    results = []
    for interface, workload, threads, measure, extra in _cases(options, segmenter):
        settings = model_settings(options) | {"threads": threads, "backend": segmenter.backend}
        figures = isolated(measure, Trial(workload, settings, options.runs), *extra)
        times, peak = (
            percentiles(figures.times_ms),
            None if math.isnan(figures.peak_mb) else round(figures.peak_mb),
        )
        print(
            f"{interface:<14}{workload[-15:]:<16}{threads:>7}"
            f"{times['p50']:>10.1f}{times['p99']:>10.1f}{peak or '':>9}"
        )
        for details in filter(None, (figures.stage_ms, figures.notes)):
            shown = (
                f"{k} {v:.2f}" if isinstance(v, float) else f"{k} {v}" for k, v in details.items()
            )
            print(f"    {', '.join(shown)}", flush=True)
        about = {"interface": interface, "input": workload, "threads": threads, "peak_mb": peak}
        results.append(about | {"ms": times, "stage_ms": figures.stage_ms} | figures.notes)
    if options.json:
        with atomic_output(options.json) as staged:
            staged.write_text(json.dumps({"processor": processor(), "results": results}, indent=1))


def _cases(options: Namespace, segmenter: Segmenter) -> Iterator[_Case]:
    most = segmenter.threads
    main = str(options.input or "64 beams")
    workloads = [main, *(name for name in SIMULATED if name != main)]
    counts = [most] if options.threads or segmenter.backend != "cpu" else sorted({1, most})
    if options.soak:
        yield "soak", main, most, _node().soak, (options.soak,)
        return
    for interface in options.only:
        if interface in _NEEDS and not find_spec(_NEEDS[interface]):
            print(f"{interface:<14}skipped: {_NEEDS[interface]} is not installed")
        elif interface == "start":
            for kind in ("--help", "warm", "cold"):
                yield f"start {kind}", main, most, offline.start_up, (kind,)
        elif interface == "map":
            for points in (options.map_points // 10 + 1, options.map_points):
                yield interface, "64 beams", most, offline.large_map, (points,)
        elif interface == "train":
            yield from ((interface, "64 beams", n, library.training_steps, ()) for n in counts)
        elif interface == "limits":
            yield interface, main, most, limits.hardware_limits, ()
        else:
            for workload in workloads:
                for threads in counts:
                    if interface == "python":
                        peer = options.peer if workload in (main, "64 beams") else None
                        yield interface, workload, threads, library.python_call, (peer,)
                    else:
                        through = {
                            "pipeline": library.pipeline_outputs,
                            "file": offline.file_to_file,
                            "bag": offline.bag_to_bag,
                        }
                        yield (
                            interface,
                            workload,
                            threads,
                            through.get(interface) or _node().publish_to_receive,
                            (),
                        )


def _node() -> Any:
    from pc_perception.benchmark import node

    return node
