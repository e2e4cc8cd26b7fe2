"""PCD, in its three encodings."""

from io import BufferedReader
from pathlib import Path

import numpy as np
import pypcd4
from numpy.lib import recfunctions
from pypcd4.pypcd4 import NUMPY_TYPE_TO_PCD_TYPE

from pc_perception.arrays import Array
from pc_perception.cloud.mount import rotation_from_quaternion
from pc_perception.cloud.records import layout_of, needs_float64, with_narrow_xyz
from pc_perception.cloud.scan import Scan
from pc_perception.files.table import parse_rows

_PADDING_PREFIX = "#$%&~~"  # pypcd4's name for a `_` field


def read(path: Path) -> Scan:
    """Fields of several values stay whole, and padding fields are left out."""
    with path.open("rb") as file:
        # pypcd4's own loader splits text at single spaces, where PCL takes any white space, and
        # mixes up fields of several values when they are compressed.
        header = _read_header(file)
        flat = header.build_dtype()
        columns = _columns(header, flat)
        if not header.points:
            data = np.empty(0, flat)
        elif header.data == pypcd4.Encoding.ASCII:
            data = _read_text(file, flat)
            columns = _columns(header, data.dtype)
        elif header.data == pypcd4.Encoding.BINARY:
            data = np.frombuffer(file.read(), np.uint8)[: header.points * flat.itemsize]
            data = data[: len(data) - len(data) % flat.itemsize].view(flat)
        else:
            file.seek(0)
            data = _regroup(pypcd4.PointCloud.from_fileobj(file).pc_data, header, columns)
    if len(data) != header.points:
        raise ValueError(f"its header promises {header.points} points, but it holds {len(data)}")
    organised = header.points and header.width * header.height == header.points
    height = header.height if organised else 1
    return Scan(data.view(columns), height, header, viewpoint=_viewpoint(header))


def _viewpoint(header: pypcd4.MetaData) -> Array | None:
    """The sensor's orientation, unless it is the default."""
    w, x, y, z = header.viewpoint[3:]
    is_turned = np.isfinite([w, x, y, z]).all() and any((x, y, z))
    return rotation_from_quaternion(x, y, z, w) if is_turned else None


def _read_header(file: BufferedReader) -> pypcd4.MetaData:
    lines: list[str] = []
    while not lines or not lines[-1].startswith("DATA"):
        line = file.readline(65536)
        if not line or len(lines) > 1000:
            raise ValueError("it has no PCD header that ends in a DATA line")
        lines.append(line.decode("utf-8-sig", errors="replace").strip())
    if not any(line.startswith("COUNT") for line in lines):  # optional in the format
        fields = next((line.split()[1:] for line in lines if line.startswith("FIELDS")), [])
        lines.insert(0, "COUNT" + " 1" * len(fields))
    lines = _without_empty_fields([line for line in lines if not line.startswith("VERSION")])
    return pypcd4.MetaData.parse_header(lines)


def _without_empty_fields(lines: list[str]) -> list[str]:
    """PCL writes padding of COUNT 0, which pypcd4 refuses."""
    counts = next(line.split() for line in lines if line.startswith("COUNT"))
    empty = {place for place, count in enumerate(counts) if count == "0"}
    return [
        " ".join(word for place, word in enumerate(line.split()) if place not in empty)
        if line.startswith(("FIELDS", "SIZE", "TYPE", "COUNT"))
        else line
        for line in lines
    ]


def _columns(header: pypcd4.MetaData, flat: np.dtype) -> np.dtype:
    """The same bytes as `flat`, without padding, and with a field's values under one name."""
    layout, index, offset = {}, 0, 0
    for name, count in zip(header.fields, header.count, strict=True):
        if not name.startswith(_PADDING_PREFIX):
            layout[name] = (np.dtype((flat[index], count)) if count > 1 else flat[index], offset)
        index, offset = index + count, offset + count * flat[index].itemsize
    return layout_of(layout, flat.itemsize)


def _read_text(file: BufferedReader, flat: np.dtype) -> Array:
    # PCL prints a packed colour as the integer with the same bits, though its type says float.
    kinds = {name: flat[name].str for name in flat.names or ()}
    colours = [name for name in ("rgb", "rgba") if kinds.get(name) == "<f4"]
    wide = [(name, "<f8" if kind == "<f4" else kind) for name, kind in kinds.items()]
    rows = [line.partition("#")[0] for line in file.read().decode().splitlines()]
    text = parse_rows(rows, np.dtype(wide))
    # Map coordinates in text often have more digits than their declared float32 can hold.
    axes = [name for name in kinds if name.lower() in ("x", "y", "z")]
    far = needs_float64(text[name] for name in axes)
    with np.errstate(over="ignore"):
        data = text.astype([(n, "<f8" if far and n in axes else kind) for n, kind in kinds.items()])
    for name in colours:
        if ((text[name] % 1 == 0) & (text[name] >= 0) & (text[name] < 2**32)).all():
            data[name] = text[name].astype(np.uint32).view(np.float32)
    return data


def _regroup(data: Array, header: pypcd4.MetaData, columns: np.dtype) -> Array:
    """Compressed data runs field by field, with one point's values of a field side by side."""
    names, index = data.dtype.names or (), 0
    regrouped = np.zeros(len(data), columns)
    for name, count in zip(header.fields, header.count, strict=True):
        if name in (columns.names or ()):
            values = np.concatenate([data[part] for part in names[index : index + count]])
            regrouped[name] = values.reshape(regrouped[name].shape)
        index += count
    return regrouped


def write(path: Path, scan: Scan) -> None:
    """Binary, keeping the shape and the viewpoint."""
    names = scan.records.dtype.names or ()
    little = scan.records.astype(scan.records.dtype.newbyteorder("<"), copy=False)
    records = recfunctions.repack_fields(with_narrow_xyz(little, scan.step / 2))
    kinds, sizes = zip(*(NUMPY_TYPE_TO_PCD_TYPE[records.dtype[n].base] for n in names), strict=True)
    header = pypcd4.MetaData(
        fields=tuple("_".join(name.split()) for name in names),
        size=sizes,
        type=kinds,
        count=tuple(int(np.prod(records.dtype[name].shape)) for name in names),
        points=len(records),
        width=len(records) // scan.height,
        height=scan.height,
        viewpoint=getattr(scan.original, "viewpoint", (0, 0, 0, 1, 0, 0, 0)),
    )
    pypcd4.PointCloud(header, records).save(path, pypcd4.Encoding.BINARY)
