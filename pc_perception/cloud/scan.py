"""One cloud from a file, a bag or a topic, with all that came with it."""

from dataclasses import dataclass, replace
from typing import Any

from pc_perception.arrays import Array
from pc_perception.cloud.location import UNKNOWN, Location
from pc_perception.cloud.records import select


@dataclass(frozen=True)
class Scan:
    """`records` is (N,) structured, row by row if `height` is above one.

    `original` is the reading library's own header, which the same format's writer carries over.
    """

    records: Array
    height: int = 1
    original: Any = None
    metres_per_unit: tuple[float, float, float] | None = None  # where the file says
    excluded: Array | None = None  # (N,) bool: the points that the file marks as not real
    viewpoint: Array | None = None  # (3, 3): how the file says that its sensor was turned
    is_dense: bool = False  # as its message had it
    step: float = 0.0  # what the file has rounded its coordinates to

    def only(self, kept: Array) -> "Scan":
        """One row of the points that a filter has kept, all of which are valid."""
        return replace(
            self, records=select(self.records, kept), height=1, excluded=None, is_dense=True
        )


@dataclass(frozen=True)
class Cloud:
    """A scan with its header, and where its sensor was. `ids` are its true labels, if known."""

    scan: Scan
    frame_id: str = ""
    stamp_ns: int = 0
    location: Location = UNKNOWN
    name: str = ""
    time_ns: int = 0  # when it was recorded
    from_file: bool = False  # then it has no header of its own, and nothing to do with the last
    ids: Array | None = None
    instances: Array | None = None  # the true ones, with 0 for none
