"""Finds coordinates and intensity among the fields of a structured array, whatever its source."""

from collections.abc import Iterable

import numpy as np

from pc_perception.arrays import Array
from pc_perception.errors import CloudError

AUTOMATIC = "auto"
NO_FIELD = "none"
# In order of preference. Ouster's native points have only the last two.
_INTENSITY_NAMES = ("intensity", "i", "remission", "reflectance", "signal", "reflectivity")


def find_field(records: Array, names: Iterable[str]) -> str | None:
    """The first of these fields that exists, ignoring case and CloudCompare's `scalar_` prefix."""
    present = records.dtype.names or ()
    plain = {name.lower().removeprefix("scalar_"): name for name in reversed(present)}
    for name in names:
        if found := (name if name in present else plain.get(name.lower())):
            return found
    return None


def column(records: Array, name: str) -> Array:
    """A field that holds one number per point."""
    found = find_field(records, [name])
    if found is None:
        present = ", ".join(records.dtype.names or ()) or "none"
        raise CloudError(f"the cloud has no {name!r} field; its fields are: {present}")
    if records.dtype[found].kind not in "fiu":
        raise CloudError(f"the {name!r} field must hold one number per point")
    return records[found]


def xyz_of(records: Array) -> Array:
    """(N, 3) coordinates of (N,) records: a view where the layout allows."""
    x, y, z = (column(records, axis) for axis in "xyz")
    step = y.ctypes.data - x.ctypes.data
    if x.dtype == y.dtype == z.dtype and z.ctypes.data - y.ctypes.data == step:
        return np.lib.stride_tricks.as_strided(
            x, (len(x), 3), (x.strides[0], step), writeable=False
        )
    return np.stack([x, y, z], axis=1)


def intensity_of(records: Array, field: str = AUTOMATIC) -> Array | None:
    """(N,) intensities from the named field, or from none.

    The automatic choice is the first known field that varies: low-data Ousters send zeros.
    """
    if field != AUTOMATIC:
        return None if field == NO_FIELD or not len(records) else column(records, field)
    for name in _INTENSITY_NAMES:
        found = find_field(records, [name])
        if found is not None and records.dtype[found].kind in "fiu" and len(records):
            values = records[found]
            for part in (values[:: len(values) // 64 + 1], values):
                if np.fmin.reduce(part) < np.fmax.reduce(part):
                    return values
    return None
