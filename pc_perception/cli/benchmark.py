"""`pc-perception benchmark`."""

import json
import math
from argparse import Namespace

from pc_perception.benchmark.cases import Case, Selection, cases
from pc_perception.benchmark.measuring import Figures, Trial, isolated
from pc_perception.cli.options import model_settings
from pc_perception.evaluation.evaluator import percentiles
from pc_perception.files.atomic import atomic_output
from pc_perception.labelling.replacing import check_replaceable
from pc_perception.machine import power_mode, processor
from pc_perception.pipeline import warm_up
from pc_perception.segmenter import Segmenter

_QUICK_RUNS = 20
_FULL_RUNS = 100
_ROW = "{:<14}{:<16}{:>7}{:>10}{:>10}{:>9}"


def run(options: Namespace) -> None:
    """Print a row as each measurement ends, and the stages and notes under the table."""
    if options.json:
        check_replaceable(options.json, force=False)
    with Segmenter(**model_settings(options)) as segmenter:
        warm_up(segmenter)
    mode = power_mode()
    machine = processor() + (f", power mode {mode}" if mode else "")
    print(f"{segmenter.model.path.name} on the {segmenter.backend} back end; {machine}\n")
    varies_threads = options.only and not options.threads and segmenter.backend == "cpu"
    selection = Selection(
        options.only,
        options.input and str(options.input),
        sorted({1, segmenter.threads}) if varies_threads else [segmenter.threads],
        options.map_points,
        options.peer,
        options.soak,
    )
    runs = options.runs or (_FULL_RUNS if options.only else _QUICK_RUNS)
    settings = model_settings(options) | {"backend": segmenter.backend}

    print(_ROW.format("interface", "input", "threads", "p50 ms", "p99 ms", "peak MB"))
    measured = []
    for case in cases(selection):
        if case.lacks:
            print(f"{case.interface:<14}skipped: {case.lacks} is not installed")
            continue
        trial = Trial(case.workload, settings | {"threads": case.threads}, runs)
        measured.append((case, isolated(case.measure, trial)))
        _print_row(*measured[-1])
    print()
    for case, figures in measured:
        _print_details(case, figures)
    if options.json:
        results = [_entry(*each) for each in measured]
        with atomic_output(options.json) as staged:
            staged.write_text(json.dumps({"processor": machine, "results": results}, indent=1))


def _peak_mb(figures: Figures) -> int | None:
    return None if math.isnan(figures.peak_mb) else round(figures.peak_mb)


def _print_row(case: Case, figures: Figures) -> None:
    times = percentiles(figures.times_ms)
    cells = (f"{times['p50']:.1f}", f"{times['p99']:.1f}", _peak_mb(figures) or "")
    print(_ROW.format(case.interface, case.workload[-15:], case.threads, *cells), flush=True)


def _print_details(case: Case, figures: Figures) -> None:
    details = figures.stage_ms | figures.notes
    shown = (f"{k} {v:.2f}" if isinstance(v, float) else f"{k} {v}" for k, v in details.items())
    if details:
        print(f"{case.interface}, {case.workload[-15:]}, {case.threads}: {', '.join(shown)}")


def _entry(case: Case, figures: Figures) -> dict[str, object]:
    return {
        "interface": case.interface,
        "input": case.workload,
        "threads": case.threads,
        "peak_mb": _peak_mb(figures),
        "ms": percentiles(figures.times_ms),
        "stage_ms": figures.stage_ms,
        **figures.notes,
    }
