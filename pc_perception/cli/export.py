"""`pc-perception export`."""

from argparse import Namespace

from pc_perception.labelling.replacing import check_apart, check_replaceable
from pc_perception.training.checkpoint import Checkpoint


def run(options: Namespace) -> None:
    """A checkpoint from the middle of a run works, but is not yet calibrated."""
    checkpoint = Checkpoint.load(options.checkpoint)
    check_apart(options.checkpoint, options.output)
    check_replaceable(options.output, force=options.force)
    checkpoint.export(options.output)
    print(f"model: {options.output}")
