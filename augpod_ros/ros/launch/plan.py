"""What launch arguments mean for the node and RViz. This module imports without ROS."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from augpod_ros.common.declared import Rule
from augpod_ros.errors import InputError
from augpod_ros.node_settings import NodeSettings
from augpod_ros.parameter_files import RULES, read_parameters
from augpod_ros.ros.names import camera_prefix, view_frame
from augpod_ros.ros.parameter_values import parameter_values, split_settings
from augpod_ros.settings import Settings

INPUT_TOPICS = {
    "image": "The camera's Image or CompressedImage topic; with `cameras`, one each: /a,/b.",
    "camera_info": "Its CameraInfo topic. Empty: the one beside the image.",
    "depth": "Its aligned depth topic, for 3D positions.",
    "input_detections": "With model:=topic, the other detector's Detection2DArray topic.",
}
_SHOWN = ("annotated_image", "view/image", "view/camera_info", "view/markers", "markers_3d")
_SWITCH = Rule(bool, "")


@dataclass(frozen=True)
class LaunchPlan:
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]]
    rviz_remappings: list[tuple[str, str]]  # RViz shows the first camera
    fixed_frame: str


def is_on(arguments: Mapping[str, str], name: str) -> bool:
    return bool(arguments.get(name)) and _SWITCH.parse(name, arguments[name])


def plan_launch(arguments: Mapping[str, str], namespace: str = "") -> LaunchPlan:
    """An empty argument is one that was not given. Arguments override the `config` file."""
    given = {name: text for name, text in arguments.items() if text}
    values = {}
    if "config" in given:  # read here, since topics and RViz depend on what it says
        values = read_parameters(Path(given["config"]).expanduser(), namespace)
        # An empty list sets nothing in ROS, and launch refuses to pass one on.
        values = {name: value for name, value in values.items() if value != []}
    values |= {name: text for name, text in given.items() if name in RULES}
    for name in {"weights", "calibration"} & values.keys():
        if isinstance(values[name], str) and values[name].startswith("~"):
            values[name] = str(Path(values[name]).expanduser())  # no shell expands name:=~/file
    if "use_sim_time" in given:
        values["use_sim_time"] = is_on(given, "use_sim_time")
    declared = {name: value for name, value in values.items() if name in RULES}
    settings, node_settings = split_settings(declared, Settings(), NodeSettings())
    parsed = parameter_values(settings, node_settings)

    prefixes = [camera_prefix(name) for name in node_settings.cameras or [""]]
    remappings: dict[str, str] = {}
    for kind in INPUT_TOPICS.keys() & given.keys():
        topics = [topic.strip() for topic in given[kind].split(",")]
        if len(topics) != len(prefixes):
            raise InputError(
                f"{kind} names {len(topics)} topics for {len(prefixes)} cameras; "
                "give as many of each, as in cameras:=left,right image:=/a,/b"
            )
        remappings |= {prefix + kind: topic for prefix, topic in zip(prefixes, topics, strict=True)}
    return LaunchPlan(
        values | {name: parsed[name] for name in declared},
        sorted(remappings.items()),
        [(f"/{name}", prefixes[0] + name) for name in _SHOWN],
        given.get("fixed_frame") or view_frame(namespace, prefixes[0]),
    )
