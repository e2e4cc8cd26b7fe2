"""One cache for all loader processes, as files that the system keeps in memory."""

import os
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

_Value = TypeVar("_Value")
Key = tuple[int, int]


class SharedCache(Generic[_Value]):
    """Drops what was used longest ago. `folder` must be private, since its files are pickles."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._folder = folder
        self._most_bytes = most_bytes

    def _path(self, key: Key) -> Path:
        return self._folder / "{}-{}.scan".format(*key)

    def get(self, key: Key) -> _Value | None:
        """None if it is not held."""
        with suppress(FileNotFoundError):
            os.utime(self._path(key))
            return pickle.loads(self._path(key).read_bytes())
        return None

    def __setitem__(self, key: Key, value: _Value) -> None:
        staged = self._folder / str(os.getpid())
        staged.write_bytes(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))
        staged.replace(self._path(key))
        held = []
        for path in self._folder.glob("*.scan"):
            with suppress(FileNotFoundError):  # another process has dropped it
                status = path.stat()
                held.append((status.st_mtime_ns, status.st_size, path))
        excess = sum(size for _, size, _ in held) - self._most_bytes
        for _, size, path in sorted(held)[:-1]:
            if excess > 0:
                path.unlink(missing_ok=True)
                excess -= size
