"""One cloud from a file, with all that the file held."""

from dataclasses import dataclass
from typing import Any

from pc_perception.arrays import Array


@dataclass(frozen=True)
class Scan:
    """`records` is (N,) structured, row by row if `height` is above one.

    `original` is the reading library's own header, which the same format's writer carries over.
    """

    records: Array
    height: int = 1
    original: Any = None
    metres_per_unit: tuple[float, float, float] = (1.0, 1.0, 1.0)
