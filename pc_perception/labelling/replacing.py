"""The one place that decides whether an output may be replaced, or skipped as already made."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path

from pc_perception.errors import FileError
from pc_perception.files.bags import is_bag
from pc_perception.files.bags.mcap_writer import is_our_mcap
from pc_perception.files.bags.writer import is_our_bag

# In a folder of ours, this holds a line for each output: its name, and what it was made from.
_LEDGER = ".pc_perception"


def check_apart(source: Path, target: Path) -> None:
    """Refuse an output that is an input, holds one, or would become part of an input bag."""
    same = target.exists() and target.samefile(source)
    within = target.resolve().is_relative_to(source.resolve())
    if (
        same
        or source.resolve().is_relative_to(target.resolve())
        or (within and (is_bag(source) or target.exists()))
    ):
        raise FileError(f"the output {target} would overwrite or change the input {source}")


def check_replaceable(target: Path, *, force: bool, is_folder: bool = False) -> None:
    """Even with `force`, a folder is replaced only by a folder, and only if we wrote all of it."""
    if not target.exists() and not target.is_symlink():
        return
    if not force:
        raise FileError(f"{target} exists: use --force to replace it")
    if target.is_dir():
        is_ours = is_folder and (is_our_bag(target) or _holds_only_ours(target))
    else:
        is_ours = not is_folder and (not is_bag(target) or is_our_mcap(target))
    if not is_ours:
        raise FileError(f"{target} is not an output of this kind of ours, so --force leaves it be")


def _holds_only_ours(folder: Path) -> bool:
    return {path.name for path in folder.iterdir()} <= {_LEDGER, *Ledger(folder).entries}


class Ledger:
    """What the outputs under a folder were made from. `recipe` names the model and the settings."""

    def __init__(self, folder: Path, recipe: str = "") -> None:
        self._path = folder / _LEDGER
        self._recipe = recipe
        self.entries: dict[str, str] = {}
        lines = self._path.read_bytes().splitlines() if self._path.is_file() else []
        for line in lines:
            with suppress(ValueError, TypeError):  # cut off by a kill, so that job is done again
                name, made_from = json.loads(line)
                self.entries[name] = made_from

    def is_done(self, source: Path, target: Path) -> bool:
        """Whether this very output was made from this very input, by the same recipe."""
        return target.exists() and self.entries.get(self._name(target)) == self._stamp(
            source, target
        )

    def record(self, source: Path, target: Path) -> None:
        """Note a finished output."""
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps([self._name(target), self._stamp(source, target)])}")

    def _name(self, target: Path) -> str:
        return str(target.relative_to(self._path.parent))

    def _stamp(self, source: Path, target: Path) -> str:
        files = (file for path in (source, target) for file in sorted(path.glob("*")) or [path])
        states = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        return hashlib.sha256(
            repr((str(source.resolve()), states, self._recipe)).encode()
        ).hexdigest()
