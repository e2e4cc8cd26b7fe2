"""`pc-perception import-diffconv`."""

from argparse import Namespace

from pc_perception.labelling.replacing import check_apart, check_replaceable
from pc_perception.nn.paper import PaperShape
from pc_perception.nn.released import TORONTO, load_released
from pc_perception.training.checkpoint import Checkpoint


def run(options: Namespace) -> None:
    """An output that ends in .pt is a checkpoint to fine-tune from, and any other a model file."""
    checkpoint = Checkpoint(PaperShape(), TORONTO, load_released(options.checkpoint))
    check_apart(options.checkpoint, options.output)
    check_replaceable(options.output, force=options.force)
    (checkpoint.save if options.output.suffix == ".pt" else checkpoint.export)(options.output)
    print(f"wrote {options.output}")
