"""Writing that leaves either the whole new output or whatever was there before."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_output(path: Path) -> Iterator[Path]:
    """Yield a path of the same name to write a file or folder to, and move it into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{path.name[:64]}.", dir=path.parent))
    try:
        staged = scratch / path.name
        yield staged
        if staged.is_file():
            with staged.open("rb") as written:
                os.fsync(written.fileno())
        if staged.is_dir() and os.path.lexists(path):
            path.rename(scratch / f"{path.name[:64]}.replaced")
        staged.replace(path)
    finally:
        shutil.rmtree(scratch)
