"""LAS and LAZ. Labels go into extra dimensions, so `classification` stays as it was."""

import copy
import multiprocessing
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import laspy
import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.fields import find_field, intensity_of, xyz_of
from pc_perception.cloud.records import from_columns, plain_columns, set_aside
from pc_perception.cloud.scan import Scan

_CHUNK_POINTS = 1_000_000
_ADDED = {"label": "u1", "confidence": "f4"}
# GeoTIFF's keys for the horizontal and vertical unit, and EPSG's codes for those in use.
_UNIT_KEYS = {3076: "horizontal", 4099: "vertical"}
# A file that uses a reserved class has numbered its own way, and its 7 and 18 are not noise.
_NOISE_CLASSES = [7, 18]
_RESERVED_CLASSES = slice(23, 64)
_POINTWISE = b"\x01\x00"  # the first field of LASzip's record
_UNITS_M = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}


def read(path: Path) -> Scan:
    """Coordinates come as float64, in the file's own unit."""
    # A forked loader process lacks the decompressor's threads, and would wait for them for ever.
    backend = laspy.LazBackend.Lazrs if multiprocessing.parent_process() else None
    read_header(path)
    las = laspy.read(path, laz_backend=backend)
    _check_whole(len(las.points), las.header)
    return _scan(las.points, las.header, las.point_format.dimension_names)


def read_parts(path: Path) -> Iterator[Scan]:
    """A large file, a million points at a time, with only the fields that labelling needs."""
    header = read_header(path)
    fields = ("X", "Y", "Z", "intensity", *header.point_format.extra_dimension_names)
    for points in chunks(path):
        yield _scan(points, header, fields)


def _scan(points: Any, header: Any, fields: Iterable[str]) -> Scan:
    names = [name.lower() if name in ("X", "Y", "Z") else name for name in fields]
    records = from_columns({name: np.asarray(points[name]) for name in names})
    classes = np.asarray(points["classification"])
    counts = np.bincount(classes, minlength=256)
    excluded = np.asarray(points["withheld"]) != 0
    if counts[_NOISE_CLASSES].any() and not counts[_RESERVED_CLASSES].any():
        excluded |= np.isin(classes, _NOISE_CLASSES)
    return Scan(
        records,
        original=header,
        metres_per_unit=metres_per_unit(header),
        excluded=excluded,
        step=float(header.scales.min()),
    )


def read_header(path: Path) -> Any:
    """The header alone, of a file whose points can be read."""
    with laspy.open(path) as reader:
        header = reader.header
    if any(record.record_data[:2] == _POINTWISE for record in header.vlrs.get("LasZipVlr")):
        raise ValueError("it has LASzip 1's compression: unpack it with laszip or PDAL")
    return header


def chunks(path: Path) -> Iterator[Any]:
    """A large file's points, a million at a time."""
    with laspy.open(path) as reader:
        count = 0
        for points in reader.chunk_iterator(_CHUNK_POINTS):
            count += len(points)
            yield points
        _check_whole(count, reader.header)


def _check_whole(count: int, header: Any) -> None:
    if count != header.point_count:
        raise ValueError(f"its header promises {header.point_count} points, but it holds {count}")


def metres_per_unit(header: Any) -> tuple[float, float, float] | None:
    """Surveys are often in feet, and say so in their coordinate system."""
    units = {}
    if any(record.user_id == "LASF_Projection" for record in (*header.vlrs, *(header.evlrs or ()))):
        from pyproj.exceptions import CRSError

        try:
            system = header.parse_crs()
        except CRSError:  # a local system: its unit may still be among the keys
            system = None
        if system is not None and (system.is_geographic or system.is_geocentric):
            raise ValueError(f"its coordinates are in {system.name}: project them, as to UTM")
        for axis in system.axis_info if system is not None else ():
            units["vertical" if axis.direction == "up" else "horizontal"] = (
                axis.unit_conversion_factor
            )
    for directory in header.vlrs.get("GeoKeyDirectoryVlr"):
        for key in directory.geo_keys:
            if key.id in _UNIT_KEYS and key.value_offset in _UNITS_M:
                units[_UNIT_KEYS[key.id]] = _UNITS_M[key.value_offset]
    if not units:
        return None
    horizontal = units.get("horizontal", 1.0)
    return horizontal, horizontal, units.get("vertical", horizontal)


def copy_with_labels(
    source: Path, path: Path, labels: Array, confidence: Array, kept: Array | None = None
) -> None:
    """Write `source` again, or its `kept` points, with all that it holds plus two dimensions."""
    original = read_header(source)
    if original.global_encoding.waveform_data_packets_internal:
        raise ValueError(f"{source.name} holds waveforms, which would be lost: write a .label file")
    header = copy.deepcopy(original)
    if header.version.minor == 0:  # laspy writes no 1.0, and 1.1 has the same layout
        header.version = laspy.header.Version(1, 1)
    # A COPC index describes the source's own byte layout.
    header.vlrs[:] = [record for record in header.vlrs if record.user_id != "copc"]
    extra = list(original.point_format.extra_dimensions)
    taken = [dimension.name for dimension in extra]
    header.remove_extra_dims(taken)
    header.add_extra_dims(
        [
            laspy.ExtraBytesParams(
                set_aside(d.name, _ADDED, taken),
                d.type_str(),
                d.description,
                d.offsets,
                d.scales,
                d.no_data,
            )
            for d in extra
        ]
        + [laspy.ExtraBytesParams(name, kind) for name, kind in _ADDED.items()]
    )
    with laspy.open(path, "w", header=header) as writer:
        start = 0
        for points in chunks(source):
            out = laspy.ScaleAwarePointRecord.zeros(len(points), header=header)
            rows = out.array.view(np.uint8).reshape(len(points), -1)
            rows[:, : points.array.itemsize] = points.array.view(np.uint8).reshape(len(points), -1)
            part = slice(start, start + len(points))
            out["label"] = labels[part]
            out["confidence"] = confidence[part]
            writer.write_points(out if kept is None else out[kept[part]])
            start = part.stop
        if extended := [record for record in original.evlrs or () if record.user_id != "copc"]:
            writer.write_evlrs(laspy.vlrs.vlrlist.VLRList(extended))


def write(path: Path, scan: Scan) -> None:
    """LAS 1.4 from another format. A point that is not finite is kept, and marked as withheld."""
    xyz = xyz_of(scan.records).astype(np.float64)
    finite = np.asarray(np.isfinite(xyz).all(axis=1))
    header = laspy.LasHeader(point_format=7, version="1.4")
    header.global_encoding.wkt = True  # these point formats must say so, even with no system
    low, high = (
        (xyz[finite].min(axis=0), xyz[finite].max(axis=0)) if finite.any() else np.zeros((2, 3))
    )
    if (high - low).max() > 4e7:
        raise ValueError(f"LAS cannot hold points that lie {(high - low).max():.3g} m apart")
    header.offsets = np.where(
        (low <= 0) & (high >= 0) & (high - low < 2e5), 0, ((low + high) / 2).round()
    )
    header.scales = 10.0 ** np.ceil(np.log10(np.maximum((high - low) / 4e9, 1e-4)) - 1e-9)
    columns = plain_columns(scan.records, np.uint16)
    for axis in "xyz":
        del columns[find_field(scan.records, [axis]) or axis]
    standard = {"x", "y", "z", *header.point_format.dimension_names}
    own = {name: columns.pop(name) for name in ("red", "green", "blue")}
    intensity = intensity_of(scan.records)
    intensity = columns.get("intensity") if intensity is None else intensity
    if intensity is not None and np.isin(intensity, np.arange(1 << 16)).all():
        own["intensity"] = intensity.astype(np.uint16)
        if np.array_equal(columns.get("intensity", ()), intensity):
            del columns["intensity"]
    elif intensity is not None:  # stretched to LAS's integers, and kept exactly beside them
        level = np.nan_to_num(intensity, posinf=0, neginf=0).astype(np.float64)
        own["intensity"] = (
            ((level - level.min()) / (np.ptp(level) or 1) * 65535).round().astype(np.uint16)
        )
    columns = {set_aside(name, standard, columns)[:32]: values for name, values in columns.items()}
    header.add_extra_dims([laspy.ExtraBytesParams(name, v.dtype) for name, v in columns.items()])
    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(xyz), header=header))
    las.x, las.y, las.z = np.where(finite[:, None], xyz, header.offsets).T
    for name, values in (own | columns | {"withheld": ~finite}).items():
        las[name] = values
    las.write(path)
