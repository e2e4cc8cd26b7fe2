"""PLY, text or binary."""

import io
import re
from pathlib import Path

import numpy as np
import plyfile

from pc_perception.cloud.records import (
    SCALAR_COPIES,
    from_columns,
    needs_float64,
    plain_columns,
    set_aside,
    with_narrow_xyz,
)
from pc_perception.cloud.scan import Scan

_FLOAT_AXIS = re.compile(r"^property\s+float(?:32)?\s+([xyz])$", re.MULTILINE | re.IGNORECASE)


class _TidiedFile(io.BufferedReader):
    """plyfile refuses a header with trailing spaces, or with a comment that is not ASCII.

    Map coordinates in text often have more digits than their declared float: they are `widened`.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        found = re.match(rb".*?end_header[ \t]*(\r\n|\n|\r)", super().read(1 << 20), re.DOTALL)
        self.seek(found.end() if found else 0)
        lines = found[0].decode("utf-8-sig", errors="replace").splitlines() if found else []
        tidied = "".join(f"{line.strip()}\n" for line in lines)
        self.widened = _FLOAT_AXIS.findall(tidied) if "\nformat ascii" in tidied else []
        if self.widened:
            tidied = _FLOAT_AXIS.sub(r"property double \1", tidied)
        self._header = io.BytesIO(tidied.encode("ascii", errors="backslashreplace"))

    def read(self, size: int | None = -1) -> bytes:
        return self._header.read(size) or super().read(size)

    def readline(self, size: int | None = -1) -> bytes:
        return self._header.readline(size) or super().readline(size)


def read(path: Path) -> Scan:
    """The vertices. Faces and other elements are kept for `write`."""
    with _TidiedFile(path) as file:
        ply = plyfile.PlyData.read(file)
    if "vertex" not in ply:
        raise ValueError("it has no vertex element")
    vertices = np.asarray(ply["vertex"].data)
    numeric = [name for name in vertices.dtype.names or () if vertices.dtype[name].kind != "O"]
    columns = {name: vertices[name] for name in numeric}
    widened = {name: columns[name] for name in file.widened if name in columns}
    if not needs_float64(widened.values()):
        columns |= {name: values.astype(np.float32) for name, values in widened.items()}
    return Scan(from_columns(columns), original=ply)


def write(path: Path, scan: Scan) -> None:
    """Binary, with `rgb` as the `red`, `green` and `blue` that viewers show."""
    plain = plain_columns(with_narrow_xyz(scan.records, scan.step / 2), np.uint8)
    copies = {copy: name for copy, name in SCALAR_COPIES.items() if name in plain}
    columns = {set_aside(name, copies, plain): values for name, values in plain.items()}
    columns |= {copy: plain[name].astype(np.float32) for copy, name in copies.items()}
    for name, values in columns.items():
        if values.dtype.kind in "iu" and values.dtype.itemsize == 8:  # PLY has no such type
            columns[name] = values.astype(np.float64)
    vertices = plyfile.PlyElement.describe(from_columns(columns), "vertex")
    ply = scan.original if isinstance(scan.original, plyfile.PlyData) else plyfile.PlyData()
    others = [element for element in ply.elements if element.name != "vertex"]
    notes = {"comments": ply.comments, "obj_info": ply.obj_info}
    plyfile.PlyData([vertices, *others], byte_order="<", **notes).write(str(path))
