"""Starts the segmenter. An argument that is given wins over the parameter file."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(get_package_share_directory("pc_perception")) / "config"
ARGUMENTS = {
    "input": ("", "the clouds' topic, `points` by default; of a bag's several, the one to play"),
    "model": ("", "model file; the shipped one by default"),
    "backend": ("", "auto, cpu or tensorrt"),
    "params_file": (str(CONFIG / "segmenter.yaml"), "the node's parameters"),
    "namespace": ("", "the node's namespace"),
    "bag": ("", "a ROS 2 or ROS 1 bag to play into the node, with sim time"),
    "rviz": ("false", "open RViz on the labelled cloud"),
    "fixed_frame": ("base_link", "RViz's fixed frame"),
    "respawn": ("false", "restart the node if it exits"),
}


def nodes(context: LaunchContext) -> list[Node]:
    """The node, and the player and RViz where asked for."""
    given = context.launch_configurations
    params_file = Path(given["params_file"]).expanduser()
    if not params_file.is_file():  # launch_ros would only warn, and start with the defaults
        raise FileNotFoundError(f"params_file {params_file} does not exist")
    respawn, rviz = (given[name].lower() in ("true", "1") for name in ("respawn", "rviz"))
    clock = {"use_sim_time": True} if given["bag"] else {}
    topic = given["input"] or ("points" if given["bag"] else "")
    texts = {"model": given["model"], "backend": given["backend"], "input_topic": topic}
    chosen = {name: ParameterValue(text, value_type=str) for name, text in texts.items() if text}
    shared = {"namespace": given["namespace"], "output": "screen"}
    actions = [
        Node(
            package="pc_perception",
            executable="segment_node",
            name="segmenter",
            parameters=[str(params_file), *filter(None, [chosen | clock])],
            respawn=respawn,
            respawn_delay=2.0,
            on_exit=None if respawn else Shutdown(),
            **shared,
        )
    ]
    if given["bag"]:
        arguments = [given["bag"], "--input", topic]
        actions.append(
            Node(package="pc_perception", executable="play_bag", arguments=arguments, **shared)
        )
    if rviz:
        arguments = ["-d", str(CONFIG / "segmenter.rviz"), "-f", given["fixed_frame"]]
        parameters = [{"use_sim_time": bool(clock)}]
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=arguments,
                parameters=parameters,
                **shared,
            )
        )
    return actions


def generate_launch_description() -> LaunchDescription:
    """Declare the arguments, and start the nodes once they are known."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])
