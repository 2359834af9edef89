"""The parts that both launch files are made of."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, Shutdown
from launch_ros.actions import Node

from augpod_ros.common.paths import project_path
from augpod_ros.errors import InputError, suggestion
from augpod_ros.ros.environment import large_image_profile
from augpod_ros.ros.launch.plan import is_on, plan_launch
from augpod_ros.ros.main import MISCONFIGURED
from augpod_ros.ros.parameter_values import RULES
from launch import Action, LaunchContext

COMMON_ARGUMENTS = {
    "config": "A YAML file of parameters. Arguments override it.",
    "rviz": "true: also start RViz.",
    "fixed_frame": "RViz's fixed frame: the images' frame_id, or one that TF links to it.",
    **{name: f"{rule.description} ({rule.expected})" for name, rule in RULES.items()},
}


def declare(descriptions: Mapping[str, str]) -> list[Action]:
    return [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in descriptions.items()
    ]


def read_arguments(context: LaunchContext, names: Iterable[str], file: str) -> dict[str, str]:
    arguments = {name: context.launch_configurations[name] for name in names}
    if is_outermost(file):  # an including file's arguments are its own affair
        for name, separator, _ in (word.partition(":=") for word in context.argv):
            if separator and name not in arguments:
                raise InputError(f"unknown argument '{name}'; {suggestion(name, arguments)}")
    return arguments


def is_outermost(file: str) -> bool:
    return any(Path(word).name == Path(file).name for word in sys.argv)


def detector_actions(
    context: LaunchContext, arguments: Mapping[str, str], namespace: str, **process: Any
) -> list[Action]:
    """The node, and RViz if it is asked for."""
    plan = plan_launch(arguments)
    shared = {
        "namespace": namespace or None,
        "additional_env": large_image_profile(context.environment),
    }
    actions = [
        Node(
            package="augpod_ros",
            executable="detector_node",
            name="detector",
            parameters=[plan.parameters] if plan.parameters else None,
            remappings=plan.remappings,
            output="screen",
            sigterm_timeout="30",  # it finishes the frame that it is working on
            **shared,
            **process,
        )
    ]
    if is_on(arguments, "rviz"):
        frame = ["-f", arguments["fixed_frame"]] if arguments["fixed_frame"] else []
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(project_path("config/detector.rviz")), *frame],
                parameters=[{"use_sim_time": plan.parameters.get("use_sim_time", False)}],
                remappings=plan.rviz_remappings,
                **shared,
            )
        )
    return actions


def stop_if_misconfigured(event: Any, context: LaunchContext) -> Action | None:
    if event.returncode == MISCONFIGURED:
        return Shutdown(reason="the detector cannot start with these settings")
    return None
