"""The node's parameters: one schema, from which they are declared, described and validated."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import Field, StringConstraints
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from pc_perception.classes import Classes
from pc_perception.cloud.location import DEFAULT_BASE_FRAME
from pc_perception.errors import ConfigError
from pc_perception.pipeline import InputSettings
from pc_perception.pipeline.costmap import DEFAULT_COSTS, CostmapSettings, GridSettings
from pc_perception.pipeline.filters import Filter, make_filter, presets_for
from pc_perception.settings import Settings, validate

_Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
_DUMPED_UNSET = "null"  # `ros2 param dump` writes that, and ROS reads it back as a string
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
        DEFAULT_BASE_FRAME, description="The robot's frame, with z up; empty to leave TF unused"
    )
    fixed_frame: str = Field(
        "", description="A frame that stands still with z up; empty for odom, map or world"
    )
    inputs: list[_Name] = Field(["points"], min_length=1, description="Names of the inputs")
    input_topic: str = Field(
        "", description="Replaces the topic of the only input, or of `points`; launch sets it"
    )
    filters: list[_Name] | None = Field(
        None, description="Names of the filters; unset for the presets whose classes the model has"
    )
    time_budget_ms: float = Field(100.0, gt=0, description="Warn when a cloud takes longer")
    stall_timeout_s: float = Field(2.0, gt=0, description="Warn when an input is silent for longer")


class TopicSettings(InputSettings):
    """The parameters under `input.<name>`."""

    topic: str = Field(min_length=1, description="The clouds' topic; the input's name by default")


class SubscriptionQos(Settings):
    """The parameters under `qos_overrides.<topic>.subscription`."""

    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        "auto", description="auto is reliable when every publisher offers that"
    )
    durability: Literal["auto", "transient_local", "volatile"] = Field(
        "auto", description="auto is transient local when every publisher offers that"
    )
    depth: int = Field(5, ge=1, description="Length of the DDS queue")


def read(node: Node, kind: type[_Settings], prefix: str = "", **defaults: object) -> _Settings:
    """Declare a group's parameters, unless that is done, and validate their values."""
    values = _declared_values(node, kind, prefix, defaults)
    return validate(kind, values, f"parameters {prefix}".strip(" ."))


def _declared_values(
    node: Node, kind: type[Settings], prefix: str, defaults: Mapping[str, object]
) -> dict[str, object]:
    values = {}
    for name, field in kind.model_fields.items():
        default = defaults.get(name, None if field.is_required() else field.default)
        if (value := _declared(node, prefix + name, default, field.description or "")) is not None:
            values[name] = value
    return values


def _declared(node: Node, name: str, default: object, description: str) -> object:
    if not node.has_parameter(name):
        # Typed by the schema and not by ROS, for which `180` is not a valid angle.
        about = ParameterDescriptor(description=description, dynamic_typing=True)
        node.declare_parameter(name, default, about)
    value = plain_value(node.get_parameter(name))
    return None if value == _DUMPED_UNSET and not isinstance(default, str) else value


def plain_value(parameter: Parameter) -> object:
    """Its value, with a list for any array."""
    return list(parameter.value) if hasattr(parameter.value, "typecode") else parameter.value


def read_inputs(node: Node, settings: NodeSettings) -> dict[str, TopicSettings]:
    """Each input's settings, by its name."""
    if len(set(settings.inputs)) < len(settings.inputs):
        raise ConfigError(f"`inputs` names an input twice: {settings.inputs}")
    inputs = {n: read(node, TopicSettings, f"input.{n}.", topic=n) for n in settings.inputs}
    topics = [node.resolve_topic_name(own.topic) for own in inputs.values()]
    if not settings.input_topic or node.resolve_topic_name(settings.input_topic) in topics:
        return inputs
    name = settings.inputs[0] if len(inputs) == 1 else "points"
    if name not in inputs:
        raise ConfigError(
            f"none of the inputs {', '.join(inputs)} has the topic {settings.input_topic}: "
            f"give one of {', '.join(topics)} as `input`"
        )
    return inputs | {name: inputs[name].model_copy(update={"topic": settings.input_topic})}


def read_filters(node: Node, names: list[str] | None, classes: Classes) -> dict[str, Filter]:
    """Each filter, checked against the model's classes."""
    presets = presets_for(classes)
    filters = {}
    for name in presets if names is None else names:
        prefix = f"filter.{name}."
        is_preset = name in presets and f"{prefix}keep" not in node._parameter_overrides
        defaults = presets[name].model_dump() if is_preset else {}
        filters[name] = make_filter(name, _declared_values(node, Filter, prefix, defaults), classes)
    return filters


def read_costmap(node: Node, classes: Classes) -> CostmapSettings:
    """With a parameter for each class of the model, which matters only for ground."""
    costs = {}
    for name in classes.names:
        about = f"The cost of ground of the class {name}, from 0 to 100"
        costs[name] = _declared(node, f"costmap.cost.{name}", DEFAULT_COSTS.get(name, 0), about)
    values = _declared_values(node, GridSettings, "costmap.", {})
    return validate(CostmapSettings, values | {"cost": costs}, "parameters costmap")


def changed_filters(
    filters: Mapping[str, Filter], changes: list[Parameter], classes: Classes
) -> dict[str, Filter]:
    """The filters that those changes make. Nothing else may change while the node is configured."""
    values: dict[str, dict[str, object]] = {}
    for change in changes:
        match change.name.split("."):
            case ["filter", name, key] if name in filters:
                values.setdefault(name, filters[name].model_dump())[key] = plain_value(change)
            case ["use_sim_time"]:
                pass
            case _:
                raise ConfigError(
                    f"{change.name} is read on configuring: deactivate and clean up the node first"
                )
    return {name: make_filter(name, given, classes) for name, given in values.items()}


def check_all_used(node: Node) -> None:
    """A misspelt mount or filter would change results silently. Other keys may be a wildcard's."""
    unused = [name for name in node._parameter_overrides if not node.has_parameter(name)]
    if ours := [name for name in unused if name.startswith(("input.", "filter.", "costmap."))]:
        raise ConfigError(f"unknown parameters {', '.join(ours)}: check `inputs` and `filters` too")
    if unused:
        node.get_logger().warning(f"ignoring unknown parameters: {', '.join(unused)}")
