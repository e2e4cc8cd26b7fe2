"""PLY, text or binary."""

from pathlib import Path

import numpy as np
import plyfile

from pc_perception.cloud.records import from_columns, plain_columns
from pc_perception.files.scan import Scan


def read(path: Path) -> Scan:
    """The vertices. Faces and other elements are kept for `write`."""
    ply = plyfile.PlyData.read(str(path))
    if "vertex" not in ply:
        raise ValueError("it has no vertex element")
    vertices = np.asarray(ply["vertex"].data)
    numeric = [name for name in vertices.dtype.names or () if vertices.dtype[name].kind != "O"]
    return Scan(from_columns({name: vertices[name] for name in numeric}), original=ply)


def write(path: Path, scan: Scan) -> None:
    """Binary, with `rgb` as the `red`, `green` and `blue` that viewers show."""
    columns = plain_columns(scan.records, np.uint8)
    for name, values in columns.items():
        if values.dtype.kind in "iu" and values.dtype.itemsize == 8:  # PLY has no such type
            columns[name] = values.astype(np.float64)
    vertices = plyfile.PlyElement.describe(from_columns(columns), "vertex")
    ply = scan.original if isinstance(scan.original, plyfile.PlyData) else plyfile.PlyData()
    others = [element for element in ply.elements if element.name != "vertex"]
    notes = {"comments": ply.comments, "obj_info": ply.obj_info}
    plyfile.PlyData([vertices, *others], byte_order="<", **notes).write(str(path))
