"""The node's parameters: one schema, from which they are declared, described and validated."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, StringConstraints
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from pc_perception.classes import Classes
from pc_perception.errors import ConfigError
from pc_perception.filters import PRESETS, Filter
from pc_perception.settings import Settings, validate

_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
_Settings = TypeVar("_Settings", bound=Settings)


class NodeSettings(Settings):
    """The top-level parameters."""

    format_version: Literal[1] = Field(1, description="Version of the parameter file's format")
    model: str = Field("", description="Model file; empty for the shipped one")
    backend: Literal["auto", "cpu", "tensorrt"] = Field(
        "auto",
        description="auto takes TensorRT where it works, else the CPU; tensorrt never falls back",
    )
    precision: Literal["fp32", "fp16"] = Field("fp32", description="Of TensorRT's dense stages")
    threads: int = Field(
        0, ge=0, le=256, description="CPU threads; 0 for the cores at hand, up to 4"
    )
    autostart: bool = Field(True, description="Configure and activate without a lifecycle manager")
    base_frame: str = Field(
        "base_link", description="A frame with z up, to level into; empty for none"
    )
    inputs: list[_Name] = Field(["points"], min_length=1, description="Names of the inputs")
    filters: list[_Name] | None = Field(
        None, description="Names of the filters; unset for the presets whose classes the model has"
    )
    time_budget_ms: float = Field(100.0, gt=0, description="Warn when a cloud takes longer")
    stall_timeout_s: float = Field(2.0, gt=0, description="Warn when an input is silent for longer")


class InputSettings(Settings):
    """The parameters under `input.<name>`."""

    topic: str = Field(min_length=1, description="PointCloud2 topic; the input's name by default")
    mount_rpy_deg: tuple[float, float, float] | None = Field(
        None, description="The sensor's roll, pitch and yaw on the robot; used instead of TF"
    )
    body_box_m: tuple[float, float, float, float, float, float] | None = Field(
        None, description="Min x, y, z and max x, y, z of the robot's body, in the cloud's frame"
    )


class SubscriptionQos(Settings):
    """The parameters under `qos_overrides.<topic>.subscription`."""

    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        "auto", description="auto is reliable when every publisher offers that"
    )
    durability: Literal["auto", "transient_local", "volatile"] = Field(
        "auto", description="auto is transient local when every publisher offers that"
    )
    depth: int = Field(5, ge=1, description="Length of the DDS queue")


def read(node: Node, kind: type[_Settings], prefix: str = "", **defaults: Any) -> _Settings:
    """Declare a group's parameters, unless that is done, and validate their values."""
    values = {}
    for name, field in kind.model_fields.items():
        if not node.has_parameter(prefix + name):
            default = defaults.get(name, None if field.is_required() else field.default)
            # Typed by the schema and not by ROS, for which `180` is not a valid angle.
            about = ParameterDescriptor(description=field.description or "", dynamic_typing=True)
            node.declare_parameter(prefix + name, default, about)
        if (value := node.get_parameter(prefix + name).value) is not None:
            values[name] = list(value) if hasattr(value, "typecode") else value
    return validate(kind, values, f"parameters {prefix}".strip(" ."))


def read_filters(node: Node, names: list[str] | None, classes: Classes) -> dict[str, Filter]:
    """Each filter, checked against the model's classes."""
    if names is None:
        names = [name for name, preset in PRESETS.items() if set(preset.drop) <= set(classes.names)]
    filters = {}
    for name in names:
        preset = PRESETS[name].model_dump() if name in PRESETS else {}
        filters[name] = read(node, Filter, f"filter.{name}.", **preset)
        classes.ids(filters[name].drop)
    return filters


def check_all_used(node: Node) -> None:
    """A misspelt mount or filter would change results silently. Other keys may be a wildcard's."""
    unused = [name for name in node._parameter_overrides if not node.has_parameter(name)]
    if ours := [name for name in unused if name.startswith(("input.", "filter."))]:
        raise ConfigError(f"unknown parameters {', '.join(ours)}: check `inputs` and `filters` too")
    if unused:
        node.get_logger().warning(f"ignoring unknown parameters: {', '.join(unused)}")
