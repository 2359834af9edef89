"""What launch arguments mean for the node and RViz. This module imports without ROS."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from augpod_ros.common.declared import Rule
from augpod_ros.errors import InputError
from augpod_ros.node_settings import NodeSettings
from augpod_ros.parameter_files import read_parameters
from augpod_ros.ros.parameter_values import RULES, parameter_values, split_settings
from augpod_ros.settings import Settings

INPUT_TOPICS = {
    "image": "The camera's Image or CompressedImage topic; with `cameras`, one each: /a,/b.",
    "camera_info": "Its CameraInfo topic. Empty: the one beside the image.",
    "depth": "Its aligned depth topic, for 3D positions.",
}
_SWITCH = Rule(bool, "")


@dataclass(frozen=True)
class LaunchPlan:
    parameters: dict[str, Any]
    remappings: list[tuple[str, str]]
    rviz_remappings: list[tuple[str, str]]  # RViz shows the first camera


def is_on(arguments: Mapping[str, str], name: str) -> bool:
    return bool(arguments.get(name)) and _SWITCH.parse(name, arguments[name])


def plan_launch(arguments: Mapping[str, str]) -> LaunchPlan:
    """An empty argument is one that was not given. Arguments override the `config` file."""
    given = {name: text for name, text in arguments.items() if text}
    # Read here and not by ROS, which silently skips a file that names the node differently.
    values = read_parameters(Path(given["config"]).expanduser()) if "config" in given else {}
    values |= {name: text for name, text in given.items() if name in RULES}
    for name in {"weights", "calibration"} & values.keys():
        if isinstance(values[name], str) and values[name].startswith("~"):
            values[name] = str(Path(values[name]).expanduser())  # no shell expands name:=~/file
    if "use_sim_time" in given:
        values["use_sim_time"] = is_on(given, "use_sim_time")
    declared = {name: value for name, value in values.items() if name in RULES}
    settings, node_settings = split_settings(declared, Settings(), NodeSettings())
    parsed = parameter_values(settings, node_settings)

    prefixes = [f"{name}/" for name in node_settings.cameras] or [""]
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
        _rviz_remappings(prefixes[0], remappings),
    )


def _rviz_remappings(prefix: str, remappings: Mapping[str, str]) -> list[tuple[str, str]]:
    """From the absolute names in the .rviz file to the node's own, which may be relative."""
    image = remappings.get(f"{prefix}image", f"{prefix}image").removesuffix("/compressed")
    folder, slash, _ = image.rpartition("/")
    info = remappings.get(f"{prefix}camera_info", f"{folder}{slash}camera_info")
    outputs = [(f"/{name}", prefix + name) for name in ("annotated_image", "markers", "markers_3d")]
    return [("/image", image), ("/camera_info", info), *outputs]
