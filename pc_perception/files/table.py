"""Points as rows of numbers: .xyz, .csv, .txt and .pts text, and NumPy's .npy."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.records import from_columns
from pc_perception.cloud.scan import Scan

_XYZ = ("x", "y", "z")
_COLOUR = ("red", "green", "blue")
_USUAL_COLUMNS = {3: _XYZ, 4: (*_XYZ, "intensity")}
_PTS_COLUMNS = _USUAL_COLUMNS | {6: (*_XYZ, *_COLOUR), 7: (*_XYZ, "intensity", *_COLOUR)}
_NUMBER = re.compile(r"[-+]?([\d.]+(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
# Not a spreadsheet's #N/A or #VALUE!, whose row would be lost without a word.
_COMMENT = re.compile(r"//|#(?!N/A|[A-Z/0]+[!?])")
_MOST_DECIMALS = 9


def read(path: Path, columns: Sequence[str] = ()) -> Scan:
    """`columns` name the numbers of a row, in place of the file's own header."""
    if path.suffix.lower() == ".npy":
        return _read_array(path, columns)
    lines = [line.strip() for line in path.read_text("utf-8-sig").replace('"', "").splitlines()]
    lines = [line for line in lines if line]
    start = next((k for k, line in enumerate(lines) if _is_numbers(line)), None)
    if start is None:
        raise ValueError("it has no row of numbers")
    rows = [line for line in lines[start:] if not _COMMENT.match(line)]
    is_pts = path.suffix.lower() == ".pts"
    values = _numbers(_without_counts(rows) if is_pts else rows)
    usual = _PTS_COLUMNS if is_pts else _USUAL_COLUMNS
    records = _named(values, columns or _header(lines[:start]), usual)
    return Scan(records, step=_last_digit(records))


def parse_rows(rows: Sequence[str], layout: np.dtype, delimiter: str | None = None) -> Array:
    """Text as numbers, with an error that leaves out NumPy's advice to programmers."""
    try:
        dimensions: Literal[1, 2] = 1 if layout.names else 2
        return np.loadtxt(rows, layout, comments=None, delimiter=delimiter, ndmin=dimensions)
    except ValueError as error:
        cause = str(error).partition("; use")[0].replace("the dtype passed", "its header")
        between = f"{delimiter!r}" if delimiter else "spaces"
        raise ValueError(f"its rows are not all numbers with {between} between: {cause}") from error


def _is_numbers(line: str) -> bool:
    """Whether it is meant as a row of numbers, even if one of them is spoilt."""
    cells = re.split(r"[\s,;]+", line)
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return 2 * numbers > len(cells) and not _COMMENT.match(line)


def _numbers(rows: list[str]) -> Array:
    """A comma is a decimal mark where semicolons or tabs stand between the numbers."""
    delimiter = next((mark for mark in ";\t," if mark in rows[0]), None)
    rows = [row.rstrip(delimiter) for row in rows]
    if delimiter in (";", "\t"):
        rows = [row.replace(",", ".") for row in rows]
    return parse_rows(rows, np.dtype(float), None if delimiter == "\t" else delimiter)


def _without_counts(rows: list[str]) -> list[str]:
    """In a .pts file, each scan's number of points stands before them."""
    points = [row for row in rows if not row.isdecimal()]
    promised = sum(int(row) for row in rows if row.isdecimal())
    if not points or (promised and promised != len(points)):
        raise ValueError(f"it promises {promised} points, but holds {len(points)}")
    return points


def _header(lines: list[str]) -> list[str]:
    """The names in the last line before the numbers. A comment counts if it names x, y and z."""
    for line in reversed(lines):
        text = line.lstrip("#/ ").rstrip(";,")
        delimiter = next((mark for mark in ";\t," if mark in text), None)
        names = [name.strip() for name in text.split(delimiter)]
        if not _COMMENT.match(line) or {name.lower() for name in names} >= set(_XYZ):
            return names
    return []


def _read_array(path: Path, columns: Sequence[str]) -> Scan:
    values = np.load(path, allow_pickle=False)
    if values.dtype.names:
        flat = values.reshape(-1)
        records = from_columns({name: flat[name] for name in values.dtype.names})
        return Scan(records, len(values) if values.ndim == 2 and values.size else 1)
    if values.ndim not in (2, 3) or values.dtype.kind not in "fiu":
        raise ValueError(f"it holds {values.dtype} of shape {values.shape}, and no rows of numbers")
    rows = values.reshape(-1, values.shape[-1]).astype(np.result_type(values, np.float32))
    height = len(values) if values.ndim == 3 and values.size else 1
    return Scan(_named(rows, columns, _USUAL_COLUMNS), height)


def _named(values: Array, names: Sequence[str], usual: dict[int, tuple[str, ...]]) -> Array:
    width = values.shape[1]
    names = names or usual.get(width, ())
    has_xyz = {name.lower() for name in names} >= set(_XYZ)
    if not (has_xyz and len(names) == len(set(names)) == width):
        known = f"named {', '.join(names)}" if names else "with no names"
        raise ValueError(
            f"it has {width} columns, {known}: give each its own name with --columns, "
            "x, y and z among them"
        )
    names = [name or f"column_{index}" for index, name in enumerate(names)]
    return from_columns(dict(zip(names, values.T, strict=True)))


def _last_digit(records: Array) -> float:
    """What the last decimal of the coordinates is worth."""
    axes = [records[name] for name in records.dtype.names or () if name.lower() in _XYZ]
    for decimals in range(_MOST_DECIMALS):
        if all(np.array_equal(axis.round(decimals), axis, equal_nan=True) for axis in axes):
            return 10.0**-decimals
    return 0.0
