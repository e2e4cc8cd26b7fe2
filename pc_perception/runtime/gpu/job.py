"""The host's view of `struct Job`: all that differs from one scan to the next, but its points."""

from enum import IntEnum

import numpy as np

from pc_perception.runtime.geometry import BLOCK_LEVEL


class Form(IntEnum):
    """What the input memory holds."""

    ENCODED = 0
    FLOAT32 = 1
    FLOAT64 = 2


JOB = np.dtype(
    [
        ("scale", "f8", (3, 3)),
        ("body", "f8", 6),
        ("range", "f8", 2),
        ("count", "i4"),
        ("form", "i4"),
        ("has_intensity", "i4"),
        ("drops_piles", "i4"),
        ("returns_points", "i4"),
        ("piles", "i4"),
        ("room", "i4", BLOCK_LEVEL + 1),
        ("sizes", "i4", BLOCK_LEVEL + 1),
        ("rows", "i4", BLOCK_LEVEL + 1),
    ]
)


def rows_address(job_address: int, level: int) -> int:
    """Where kernels read how many rows a level has."""
    assert JOB.fields is not None
    return job_address + JOB.fields["rows"][1] + 4 * level
