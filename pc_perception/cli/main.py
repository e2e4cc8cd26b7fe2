"""Runs a subcommand, and turns errors into one line and an exit status."""

import logging
import signal
import sys
from importlib import import_module

from pc_perception.cli.arguments import build_parser
from pc_perception.errors import PerceptionError

_TRAINING_MODULES = ("torch", "onnxscript", "scipy", "cachetools", "h5py")


def main(arguments: list[str] | None = None) -> int:
    """0 for success, 1 for an error or a missed threshold, 2 for wrong usage, 130 for Ctrl-C."""
    options = build_parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pc_perception").setLevel(logging.INFO)
    logging.getLogger("laspy").setLevel(logging.CRITICAL)  # it logs what it then raises
    signal.signal(
        signal.SIGTERM, signal.default_int_handler
    )  # so that half-written output is removed
    try:
        command = import_module(f"pc_perception.cli.{options.command.replace('-', '_')}")
        return int(command.run(options) or 0)
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAINING_MODULES:
            raise
        cause = f"`{options.command}` needs {error.name}: install this package's [train] extra"
    except (PerceptionError, OSError) as error:
        cause = str(error)
    except MemoryError:
        cause = "out of memory"
    print(f"pc-perception: {cause}", file=sys.stderr)
    return 1
