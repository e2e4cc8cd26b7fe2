"""A pipeline's settings, which are also the node's parameters and the command line's options."""

from typing import Literal

from pydantic import Field, model_validator

from pc_perception.cloud.fields import AUTOMATIC
from pc_perception.cloud.mount import Mount
from pc_perception.pipeline.costmap import CostmapSettings
from pc_perception.settings import Settings

METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "us-ft": 1200 / 3937}


class InputSettings(Settings):
    """What is particular to one sensor."""

    mount_rpy_deg: tuple[float, float, float] | None = Field(
        default=None,
        description="The sensor's roll, pitch and yaw on the robot; used instead of TF",
    )
    body_box_m: tuple[float, float, float, float, float, float] | None = Field(
        default=None,
        description="Min x, y, z and max x, y, z of the robot's body, in the cloud's frame",
    )
    min_range_m: float = Field(
        default=0.0, ge=0, description="Points nearer to the cloud's origin are invalid"
    )
    max_range_m: float = Field(
        default=0.0, ge=0, description="Points this far or farther are invalid; 0 for no limit"
    )
    intensity_field: str = Field(
        default=AUTOMATIC, min_length=1, description="The field to use as intensity, auto or none"
    )
    units: Literal["auto", "m", "cm", "mm", "ft", "us-ft"] = Field(
        default="auto", description="Of the coordinates; auto is what a file declares, or metres"
    )
    fuse: bool = Field(
        default=True, description="Steady the labels over time, where there are poses"
    )

    @model_validator(mode="after")
    def _check(self) -> "InputSettings":
        Mount(body_box_m=self.body_box_m)
        if 0 < self.max_range_m <= self.min_range_m:
            raise ValueError("max_range_m must be above min_range_m")
        return self


class PipelineSettings(InputSettings):
    """`filter` defines filters, or changes the presets. `filters` names those to offer."""

    filters: list[str] | None = None
    filter: dict[str, dict[str, object]] = Field(default_factory=dict)
    costmap: CostmapSettings = CostmapSettings()
