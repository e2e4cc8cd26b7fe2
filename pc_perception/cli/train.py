"""`pc-perception train`."""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from pc_perception.evaluation.evaluator import Evaluator
from pc_perception.evaluation.scoring import score
from pc_perception.evaluation.tables import render
from pc_perception.pipeline import InputSettings
from pc_perception.segmenter import BaseSegmenter, Segmenter
from pc_perception.training.block_batches import shapes_of
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.config import TrainingConfig
from pc_perception.training.shape_scores import score_shapes
from pc_perception.training.sources import Corpus
from pc_perception.training.torch_segmenter import TorchSegmenter
from pc_perception.training.trainer import Trainer

_VALIDATION_SCANS = 200


def run(options: Namespace) -> None:
    """Train, export, and score the exported file. Where TensorRT works, that builds its engines."""
    config = TrainingConfig.load(options.config)
    folder = options.output or Path("runs") / options.config.stem
    with ExitStack() as stack:
        trainer = Trainer(config, folder, stack, options.device, options.threads)
        if not (model := trainer.run()):
            return
        if trainer.validation is None:
            for source in config.validation:
                _print(source.path, score_shapes(Checkpoint.load(model), shapes_of(source)))
        elif model.suffix == ".pt":
            _print_scores(TorchSegmenter(Checkpoint.load(model)), trainer.validation)
        else:
            with Segmenter(model, threads=options.threads) as segmenter:
                _print_scores(segmenter, trainer.validation)
        print(f"model: {model}\ncurves: {folder / 'curves.html'}")


def _print_scores(segmenter: BaseSegmenter, corpus: Corpus) -> None:
    for index, class_map in enumerate(corpus.class_maps):
        evaluator = Evaluator(corpus.classes, class_map)
        frames = [corpus.frames[index][k] for k in corpus.survey(index, _VALIDATION_SCANS)]
        score(segmenter, InputSettings(), (frame.load() for frame in frames), evaluator)
        confusion = evaluator.confusion
        _print(corpus.sources[index].path, confusion.iou | {"mIoU": confusion.miou})


def _print(path: str | None, scores: dict[str, float]) -> None:
    table = [list(scores), [f"{value:.1f}" for value in scores.values()]]
    print(f"{path or 'simulated scenes'}\n{render(table)}\n")
