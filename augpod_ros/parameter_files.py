"""Reading settings from ROS parameter files."""

from pathlib import Path
from typing import Any

from augpod_ros.common.yaml_files import read_yaml_mapping
from augpod_ros.errors import InputError
from augpod_ros.node_settings import NodeSettings
from augpod_ros.settings import Settings


def read_parameters(path: Path) -> dict[str, Any]:
    """The detector's unchecked values in a ROS parameter file, or in plain 'name: value' lines."""
    content = read_yaml_mapping(path)
    sections = _parameter_sections(content)
    if len(sections) > 1:
        # As in ROS, the wildcard applies first, and other nodes' sections do not apply.
        ours = [n for n in sections if n.endswith(("*", "detector", "detector_node"))]
        if sum(not name.endswith("*") for name in ours) > 1 or not ours:
            raise InputError(f"{path}: cannot tell which is the detector: {', '.join(sections)}")
        sections = {name: sections[name] for name in sorted(ours, key=lambda n: n[-1] != "*")}
    return {str(k): v for section in sections.values() for k, v in section.items()} or content


def read_config(path: Path) -> Settings:
    """The Detector's settings from the file that the node reads."""
    values = read_parameters(path)
    node_only = {*NodeSettings.rules(), "use_sim_time", "qos_overrides"}
    try:
        return Settings().updated(
            {str(k): v for k, v in values.items() if str(k).split(".")[0] not in node_only}
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _parameter_sections(tree: dict[Any, Any]) -> dict[str, dict[str, Any]]:
    """The `ros__parameters` of each node, which may sit under one namespace key."""
    nodes = {str(name): node for name, node in tree.items() if isinstance(node, dict)}
    for namespace, children in list(nodes.items()):
        nodes |= {
            f"{namespace}/{n}": node for n, node in children.items() if isinstance(node, dict)
        }
    return {
        name: node["ros__parameters"]
        for name, node in nodes.items()
        if isinstance(node.get("ros__parameters"), dict)
    }
