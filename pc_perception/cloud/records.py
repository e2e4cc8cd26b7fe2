"""Builds structured arrays: the labelled form of a cloud, and the columns that files want."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import DTypeLike

from pc_perception.arrays import Array, kernel
from pc_perception.classes import Classes

_ADDED = {"label": "<u4", "confidence": "<f4", "rgb": "<f4"}
# CloudCompare loads a PLY's property as a scalar field only under such a name.
SCALAR_COPIES = {"scalar_label": "label", "scalar_confidence": "confidence"}
_AXES = ("x", "y", "z")
_CHANNELS = {"red": 16, "green": 8, "blue": 0}
_FLOAT32_REACH_M = 8192


def layout_of(fields: Mapping[str, tuple[DTypeLike, int]], itemsize: int) -> np.dtype:
    """A dtype from each name's type and offset. Gaps, overlaps and any order are allowed."""
    formats, offsets = [f[0] for f in fields.values()], [f[1] for f in fields.values()]
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": itemsize}
    )


def fields_of(layout: np.dtype) -> dict[str, tuple[np.dtype, int]]:
    """Each name's type and offset."""
    return {name: (field[0], field[1]) for name, field in (layout.fields or {}).items()}


def set_aside(name: str, wanted: Collection[str], taken: Collection[str]) -> str:
    """An input field's name in the output: `input_<name>` if we want the name for ourselves."""
    if name not in wanted:
        return name
    while (name := f"input_{name}") in taken:
        pass
    return name


def before_labelling(records: Array) -> Array:
    """Records that we labelled, with only the fields that they had before. Others as they are."""
    fields = fields_of(records.dtype)
    if not {"label", "confidence"} <= fields.keys():
        return records
    ours = {*_ADDED, *SCALAR_COPIES}
    kept = {name: field for name, field in fields.items() if name not in ours}
    restored = {
        name.removeprefix("input_") if name.rpartition("input_")[2] in ours else name: field
        for name, field in kept.items()
    }
    return before_labelling(records.view(layout_of(restored, records.dtype.itemsize)))


def labelled_layout(layout: np.dtype) -> np.dtype:
    """The input's bytes as they are, then `label`, `confidence` and `rgb`, aligned to four."""
    fields = fields_of(layout)
    kept = {set_aside(name, _ADDED, fields): field for name, field in fields.items()}
    start = -(-layout.itemsize // 4) * 4
    added = {name: (np.dtype(kind), start + 4 * k) for k, (name, kind) in enumerate(_ADDED.items())}
    return layout_of(kept | added, start + 4 * len(added))


def label_records(
    records: Array, labels: Array, confidence: Array, classes: Classes, out: Array | None = None
) -> Array:
    """(N,) records in `labelled_layout`, written to the uint8 buffer `out` if there is one."""
    layout = labelled_layout(records.dtype)
    if out is None:
        out = np.zeros(len(records) * layout.itemsize, np.uint8)
    opaque = np.dtype((np.void, records.dtype.itemsize))
    out.view(layout_of({"input": (opaque, 0)}, layout.itemsize))["input"] = records.view(opaque)
    colours = np.full(256, 0xFF000000, np.uint32)
    colours[: len(classes.colours)] |= np.array(classes.colours, np.uint32) @ np.array(
        [1 << shift for shift in _CHANNELS.values()], np.uint32
    )
    words = out.view(np.uint32).reshape(len(records), layout.itemsize // 4)
    _append(words, labels, confidence.view(np.uint32), colours)
    return out.view(layout)


@kernel
def _append(words: Array, labels: Array, confidence: Array, colours: Array) -> None:
    start = words.shape[1] - 3
    for i in range(len(words)):
        words[i, start] = labels[i]
        words[i, start + 1] = confidence[i]
        words[i, start + 2] = colours[labels[i]]


def from_columns(columns: Mapping[str, Array]) -> Array:
    """Packed, native-endian records."""
    layout = [(name, v.dtype.newbyteorder("="), v.shape[1:]) for name, v in columns.items()]
    records = np.empty(len(next(iter(columns.values()), ())), layout)
    for name, values in columns.items():
        records[name] = values
    return records


def plain_columns(records: Array, channel_type: type[np.unsignedinteger]) -> dict[str, Array]:
    """Labelled records as one number a column, with `rgb` as full-range red, green and blue."""
    names, columns = records.dtype.names or (), {}
    for name in names:
        values, plain = records[name], "_".join(set_aside(name, _CHANNELS, names).split())
        if name == "rgb":
            for channel, shift in _CHANNELS.items():
                level = (values.view(np.uint32) >> shift & 255).astype(channel_type)
                columns[channel] = level * channel_type(np.iinfo(channel_type).max // 255)
        elif values.ndim > 1:
            columns.update({f"{plain}_{k}": values[:, k] for k in range(values.shape[1])})
        else:
            columns[plain] = values
    return columns


def needs_float64(axes: Iterable[Array]) -> bool:
    """Whether some coordinate is so large that float32 is coarser than a millimetre."""
    return any((np.abs(values) > _FLOAT32_REACH_M).any() for values in axes)


def with_narrow_xyz(records: Array, tolerance: float) -> Array:
    """With x, y and z as float32, which PCL and RViz need, unless a point would move further."""
    columns = {name: records[name] for name in records.dtype.names or ()}
    wide = {n: v for n, v in columns.items() if n.lower() in _AXES and v.dtype.str[1:] == "f8"}
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = {name: values.astype(np.float32) for name, values in wide.items()}
        moves = any((np.abs(narrow[name] - wide[name]) > tolerance).any() for name in wide)
    return records if moves or not wide else from_columns(columns | narrow)


def select(records: Array, mask: Array) -> Array:
    """The chosen records, padding included. NumPy's own way copies field by field."""
    rows = records.view(np.uint8).reshape(len(records), records.dtype.itemsize)
    return rows.take(np.flatnonzero(mask), axis=0).reshape(-1).view(records.dtype)
