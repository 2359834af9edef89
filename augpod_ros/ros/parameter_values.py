"""Between settings and the plain values of ROS parameters. This module imports without ROS."""

from collections.abc import Mapping
from typing import Any

from augpod_ros.common.declared import AUTO, Declared
from augpod_ros.node_settings import NodeSettings
from augpod_ros.settings import Settings


def parameter_values(*declared: Declared) -> dict[str, Any]:
    return {name: _value(getattr(item, name)) for item in declared for name in item.rules()}


def split_settings(
    values: Mapping[str, Any], settings: Settings, node_settings: NodeSettings
) -> tuple[Settings, NodeSettings]:
    """Both kinds of settings, each updated with its share of `values`."""
    for_node = {name: value for name, value in values.items() if name in NodeSettings.rules()}
    for_detector = {name: value for name, value in values.items() if name not in for_node}
    return settings.updated(for_detector), node_settings.updated(for_node)


def _value(setting: Any) -> Any:
    if isinstance(setting, tuple):
        return list(setting) or ""  # an empty list has no ROS type
    return AUTO if setting is None else setting
