"""`pc-perception evaluate`."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from pc_perception.classes import Classes
from pc_perception.cli.options import input_options, input_settings, model_settings
from pc_perception.errors import ConfigError
from pc_perception.evaluation.evaluator import Evaluator
from pc_perception.evaluation.results import ReportFolder, check_thresholds
from pc_perception.evaluation.scoring import score, score_robustness
from pc_perception.evaluation.tables import render, summary_tables
from pc_perception.files.class_map import ClassMap
from pc_perception.files.clouds import Clouds, open_clouds
from pc_perception.files.datasets import labelled_clouds
from pc_perception.runtime.model import load_model
from pc_perception.segmenter import BaseSegmenter, Segmenter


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
    options: Namespace, model: Path, classes: Classes, opener: Callable[[], BaseSegmenter]
) -> None:
    labelled = options.class_map or options.label_field
    if not labelled and (options.min_miou is not None or options.robustness):
        raise ConfigError(
            "scores need ground truth: give --class-map, or --label-field for the model's own ids"
        )
    if options.live and len(options.live) != 2:
        raise ConfigError("--live takes no topics, or a running node's input and labelled topics")
    folder = ReportFolder(options.output, force=options.force)
    class_map = (
        ClassMap.load(options.class_map) if options.class_map else ClassMap.identity(classes)
    )
    classes.ids(class_map.classes)
    evaluator = Evaluator(classes, class_map if labelled else None)
    with ExitStack() as stack:
        source = (options.input, replace(input_options(options), is_scored=True), stack)
        clouds = labelled_clouds(*source, options.label_field) if labelled else open_clouds(*source)
        found = _measure(options, clouds, evaluator, class_map, opener)
    about = {"input": str(options.input), "model": model.name, "malformed": len(clouds.skipped)}
    summary = about | evaluator.summary() | found
    if labelled and not summary["scores"]:
        raise ConfigError(f"no point of {options.input} has a label that the class map lists")
    folder.write(summary, evaluator)
    for title, table in summary_tables(summary).items():
        print(f"{title}\n{render(table)}\n")
    if not labelled:
        print("Nothing is scored. If the input has true labels, give --class-map.")
    print(f"report: {folder.page}")
    check_thresholds(summary, options.min_miou, options.max_latency_ms)


def _measure(
    options: Namespace,
    clouds: Clouds,
    evaluator: Evaluator,
    class_map: ClassMap,
    opener: Callable[[], BaseSegmenter],
) -> dict[str, Any]:
    settings = input_settings(options)
    if options.live is not None:
        from pc_perception.ros.clients.live import evaluate_live

        model = model_settings(options)
        return evaluate_live(clouds, evaluator, model, settings, options.live or None)
    with opener() as segmenter:
        found = score(segmenter, settings, clouds, evaluator)
        if options.robustness:
            found |= score_robustness(segmenter, settings, clouds, class_map)
    return found
