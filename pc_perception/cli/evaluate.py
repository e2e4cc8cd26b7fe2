"""`pc-perception evaluate`."""

import itertools
import json
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pc_perception.classes import Classes
from pc_perception.cli.options import input_options, model_settings
from pc_perception.errors import ConfigError, PerceptionError
from pc_perception.evaluation.evaluator import Evaluator
from pc_perception.evaluation.report import report
from pc_perception.evaluation.robustness import robustness
from pc_perception.evaluation.tables import render, summary_tables
from pc_perception.evaluation.placements import score_placements
from pc_perception.evaluation.truth import TrueScan, true_scans
from pc_perception.files.atomic import atomic_output
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import Clouds, open_clouds
from pc_perception.files.datasets import labelled_clouds
from pc_perception.labelling.jobs import check_replaceable
from pc_perception.runtime.model import load_model
from pc_perception.segmenter import Segmenter


def run(options: Namespace) -> None:
    """The report is written before a missed threshold is raised."""
    if options.model and options.model.suffix == ".pt":
        return _run_checkpoint(options)
    model = load_model(options.model)
    return _run(options, model.path, model.classes, lambda: Segmenter(**model_settings(options)))


def _run_checkpoint(options: Namespace) -> None:
    from pc_perception.cli import evaluate_shapes
    from pc_perception.nn.presets import SceneShape
    from pc_perception.training.checkpoint import Checkpoint
    from pc_perception.training.torch_segmenter import TorchSegmenter

    checkpoint = Checkpoint.load(options.model)
    if not isinstance(checkpoint.shape, SceneShape):
        return evaluate_shapes.run(options, checkpoint)
    if options.live is not None:
        raise ConfigError("the node runs model files, and no checkpoints: `export` it first")
    opener = partial(TorchSegmenter, checkpoint, options.threads)
    return _run(options, options.model, checkpoint.classes, opener)


def _run(
    options: Namespace, model: Path, classes: Classes, opener: Callable[[], Segmenter]
) -> None:
    labelled = options.class_map or options.label_field
    if not labelled and (options.min_miou is not None or options.robustness):
        raise ConfigError(
            "scores need ground truth: give --class-map, or --label-field for the model's own ids"
        )
    if options.live and len(options.live) != 2:
        raise ConfigError("--live takes no topics, or a running node's input and labelled topics")
    folder = options.output or next(
        p for n in itertools.count(1) if not (p := Path(f"evaluation-{n}")).exists()
    )
    outputs = [folder / "report.json", folder / "report.html"]
    for path in outputs:
        check_replaceable(path, force=options.force)
    class_map = (
        ClassMap.load(options.class_map) if options.class_map else ClassMap.identity(classes)
    )
    classes.ids(class_map.classes)
    evaluator = Evaluator(classes, class_map if labelled else None)
    with ExitStack() as stack:
        source = (options.input, input_options(options), stack)
        clouds = labelled_clouds(*source, options.label_field) if labelled else open_clouds(*source)
        found = _measure(options, clouds, evaluator, class_map, opener)
    about = {
        "input": str(options.input),
        "model": model.name,
        "malformed": len(clouds.skipped),
    }
    summary = about | evaluator.summary() | found
    if labelled and not summary["scores"]:
        raise ConfigError(f"no point of {options.input} has a label that the class map lists")
    for path, text in zip(
        outputs, (json.dumps(summary, indent=1), report(summary, evaluator)), strict=True
    ):
        with atomic_output(path) as staged:
            staged.write_text(text, encoding="utf-8", errors="replace")
    for title, table in summary_tables(summary).items():
        print(f"{title}\n{render(table)}\n")
    if not labelled:
        print("Nothing is scored. If the input has true labels, give --class-map.")
    print(f"report: {outputs[1]}")
    _check_thresholds(options, summary)


def _measure(
    options: Namespace,
    clouds: Clouds,
    evaluator: Evaluator,
    class_map: ClassMap,
    opener: Callable[[], Segmenter],
) -> dict[str, Any]:
    if options.live is not None:
        from pc_perception.ros.live import evaluate_live

        live = evaluate_live(clouds, evaluator, model_settings(options), options.live or None)
        return {"live": live, "backend": live["diagnostics"]["backend"]}
    with opener() as segmenter:
        segmenter.warm_up()
        for cloud in tqdm(clouds, unit="cloud", leave=False):
            start = time.perf_counter()
            result = segmenter.segment_records(cloud.scan.records, cloud.mount)
            evaluator.add(
                cloud, result.labels, result.confidence, 1e3 * (time.perf_counter() - start)
            )
        found: dict[str, Any] = {"backend": segmenter.backend}
        if options.robustness:

            def scans() -> Iterator[TrueScan]:
                shown = tqdm(clouds, unit="cloud", leave=False)
                return true_scans(shown, class_map, segmenter.classes)

            found["robustness"] = robustness(segmenter, scans(), class_map)
            found["placements"] = score_placements(segmenter, scans())
    return found


def _check_thresholds(options: Namespace, summary: dict[str, Any]) -> None:
    missed = []
    if options.min_miou is not None and summary["scores"]["miou"] < options.min_miou:
        missed.append(f"mIoU is {summary['scores']['miou']:.2f}, below {options.min_miou:g}")
    if options.max_latency_ms is not None and summary["latency_ms"]["p99"] > options.max_latency_ms:
        missed.append(
            f"p99 latency is {summary['latency_ms']['p99']:.1f} ms,"
            f" above {options.max_latency_ms:g}"
        )
    if missed:
        raise PerceptionError("; ".join(missed))
