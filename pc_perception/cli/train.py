"""`pc-perception train`."""

from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from pc_perception.evaluation.tables import render
from pc_perception.segmenter import BaseSegmenter, Segmenter
from pc_perception.training.block_batches import shapes_of
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.comparison import report
from pc_perception.training.config import TrainingConfig
from pc_perception.training.shape_scores import score_shapes
from pc_perception.training.torch_segmenter import TorchSegmenter
from pc_perception.training.trainer import Trainer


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
        else:
            with _opened(model, options.threads) as new:
                print(report([trainer.start, new] if trainer.start else [new], trainer.validation))
        print(f"model: {model}\ncurves: {folder / 'curves.html'}")


def _opened(model: Path, threads: int | None) -> BaseSegmenter:
    if model.suffix == ".pt":
        return TorchSegmenter(Checkpoint.load(model))
    return Segmenter(model, threads=threads)


def _print(path: str | None, scores: dict[str, float]) -> None:
    table = [list(scores), [f"{value:.1f}" for value in scores.values()]]
    print(f"{path or 'simulated scenes'}\n{render(table)}\n")
