"""Picks a scan's reader by its extension, and turns that library's failures into one error."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from pc_perception.cloud.fields import xyz_of
from pc_perception.cloud.scan import Scan
from pc_perception.errors import FileError

# Poses, times and notes have these extensions too.
_LOOSE_SUFFIXES = (".txt", ".csv", ".npy")
SCAN_FORMATS = {
    ".pcd": "pcd",
    ".ply": "ply",
    ".las": "las",
    ".laz": "las",
    ".bin": "raw",
    **dict.fromkeys((".xyz", ".pts", *_LOOSE_SUFFIXES), "table"),
}
_TAKE_COLUMNS = ("raw", "table")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever a parser raises: on foreign bytes that can be any exception."""
    try:
        yield
    except (FileError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise FileError(f"cannot read {path}: {' '.join(cause.split())}") from error


def read_scan(path: Path, columns: Sequence[str] = ()) -> Scan:
    """Read any supported file that has x, y and z. `columns` name those of a headerless one."""
    with reading(path):
        path.stat()
        if path.suffix.lower() not in SCAN_FORMATS:
            raise ValueError(f"it is not a bag, and does not end in {', '.join(SCAN_FORMATS)}")
        kind = SCAN_FORMATS[path.suffix.lower()]
        module = import_module(f"pc_perception.files.{kind}")
        scan: Scan = module.read(path, columns) if kind in _TAKE_COLUMNS else module.read(path)
        xyz_of(scan.records[:0])
    return scan


def scans_under(folder: Path, *, has_bags: bool = False) -> list[Path]:
    """Every scan file below a folder, sorted, without hidden files and folders.

    .txt, .csv and .npy files count only where there are no other clouds.
    """
    found = []
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        is_new = (real := os.path.realpath(parent)) not in visited  # a link may lead back up
        visited.add(real)
        folders[:] = sorted(name for name in folders if is_new and not name.startswith("."))
        found += [Path(parent, name) for name in files if is_new and not name.startswith(".")]
    scans = [path for path in found if path.suffix.lower() in SCAN_FORMATS and path.is_file()]
    certain = [path for path in scans if path.suffix.lower() not in _LOOSE_SUFFIXES]
    return sorted(certain if certain or has_bags else scans, key=natural_order)


def natural_order(path: Path) -> list[list[int | str]]:
    """A key under which 2 comes before 10."""
    pieces = (re.split(r"(\d+)", part) for part in path.parts)
    return [[int(text) if text.isdecimal() else text for text in part] for part in pieces]


def is_chosen(path: Path, include: tuple[str, ...], exclude: tuple[str, ...]) -> bool:
    """The patterns match paths from the right. No `include` takes every path."""
    return (not include or any(map(path.match, include))) and not any(map(path.match, exclude))
