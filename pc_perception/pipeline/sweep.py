"""A cloud as the pipeline takes it, whatever it came from."""

from dataclasses import dataclass, replace

import numpy as np

from pc_perception.arrays import Array
from pc_perception.cloud.fields import intensity_of, xyz_of
from pc_perception.cloud.location import UNKNOWN, Location
from pc_perception.cloud.mount import Mount
from pc_perception.cloud.raw_cloud import RawCloud
from pc_perception.cloud.scan import Cloud
from pc_perception.pipeline.levelling import Up, stated_up
from pc_perception.pipeline.settings import METRES_PER_UNIT, InputSettings


@dataclass(frozen=True)
class Sweep:
    """(N, 3) points in their own frame and units, with what is known about them."""

    settings: InputSettings
    xyz: Array
    intensity: Array | None
    stamp_s: float | None = None
    frame_id: str = ""
    location: Location = UNKNOWN
    declared_units: tuple[float, float, float] | None = None
    excluded: Array | None = None
    viewpoint: Array | None = None

    @classmethod
    def of_cloud(cls, cloud: Cloud, settings: InputSettings) -> "Sweep":
        """With views of its records' fields."""
        scan = cloud.scan
        return cls(
            settings,
            xyz_of(scan.records),
            intensity_of(scan.records, settings.intensity_field),
            cloud.stamp_ns / 1e9,
            cloud.frame_id,
            cloud.location,
            scan.metres_per_unit,
            scan.excluded,
            scan.viewpoint,
        )

    @property
    def has_stated_units(self) -> bool:
        """By the user or by its file."""
        return self.settings.units in METRES_PER_UNIT or self.declared_units is not None

    @property
    def metres_per_unit(self) -> Array:
        """(3,) The user's word comes before the file's."""
        if self.settings.units in METRES_PER_UNIT:
            return np.full(3, METRES_PER_UNIT[self.settings.units])
        return np.array(self.declared_units or (1.0, 1.0, 1.0))

    @property
    def stated_up(self) -> Up:
        """Which way is up, before any look at the points."""
        return stated_up(self.location, self.frame_id, self.viewpoint, self.settings.mount_rpy_deg)

    def to_level_m(self, up: Up) -> Array:
        """(3, 3): turns the points so that z is up, and scales them to metres."""
        return up.rotation * self.metres_per_unit

    def raw(self, up: Up) -> RawCloud:
        """Ready to be levelled and encoded, with all that marks its false returns."""
        settings = self.settings
        box = settings.body_box_m
        own_box = box and (box / np.tile(self.metres_per_unit, 2)).tolist()
        return replace(
            RawCloud.of(self.xyz, self.intensity, Mount(self.to_level_m(up), own_box)),
            range_m=(settings.min_range_m, settings.max_range_m),
            excluded=self.excluded,
            drops_piles=True,
        )
