"""`pc-perception evaluate`, for the shape classifier and the part segmenter."""

from argparse import Namespace

from pc_perception.errors import ConfigError
from pc_perception.evaluation.tables import render
from pc_perception.files.shapes import read_shapes
from pc_perception.training.checkpoint import Checkpoint
from pc_perception.training.shape_scores import NOISE_POINTS, score_shapes

_FOR_SCANS = ("output", "live", "min_miou", "max_latency_ms", "class_map", "label_field")


def run(options: Namespace, checkpoint: Checkpoint) -> None:
    """Prints a row for each file, which for ModelNet40-C is each corruption, and one for all."""
    for name in _FOR_SCANS:
        if getattr(options, name) is not None:
            raise ConfigError(f"--{name.replace('_', '-')} is for scans, and not for shapes")
    files = read_shapes(options.input)
    rows = {file.name: score_shapes(checkpoint, [file]) for file in files}
    if len(files) > 1:
        rows["all"] = score_shapes(checkpoint, files)
    for noise in NOISE_POINTS if options.robustness else ():
        rows[f"{noise} noise points"] = score_shapes(checkpoint, files, noise)
    table = [[name, *(f"{score:.1f}" for score in row.values())] for name, row in rows.items()]
    print(render([["", *rows[files[0].name]], *table]))
