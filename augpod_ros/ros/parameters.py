"""ROS parameters, derived from the declared settings."""

import array
from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from augpod_ros.common.declared import Rule
from augpod_ros.common.terminal import printable
from augpod_ros.errors import InputError
from augpod_ros.node_settings import NodeSettings
from augpod_ros.parameter_files import RULES, is_foreign
from augpod_ros.ros.parameter_values import parameter_values, split_settings
from augpod_ros.settings import Settings


def start_up_overrides(node: Node) -> Mapping[str, Parameter]:
    """What files and arguments set, declared or not. rclpy has no public way to ask."""
    return node._parameter_overrides


class Parameters:
    """A node's current settings. Any may change until a detector is attached; then, live ones."""

    def __init__(self, node: Node) -> None:
        overrides = start_up_overrides(node)
        for name in overrides:
            if not node.has_parameter(name) and is_foreign(name):
                text = f"ignoring unknown parameter '{name}'; see docs/interfaces.md"
                node.get_logger().warning(printable(text))
        # An empty YAML list arrives with no value, and means the default.
        given = {n: _plain(p) for n, p in overrides.items() if n in RULES and p.value is not None}
        self.settings, self.node_settings = split_settings(given, Settings(), NodeSettings())
        self._attached: Callable[[dict[str, Any]], None] | None = None
        for name, value in parameter_values(self.settings, self.node_settings).items():
            node.declare_parameter(name, value, _descriptor(RULES[name]), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def attach(self, update_detector: Callable[[dict[str, Any]], None]) -> None:
        """The function gets the detector's settings that change, and may refuse them."""
        self._attached = update_detector

    def detach(self) -> None:
        self._attached = None

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._apply({p.name: _plain(p) for p in parameters if p.name in RULES})
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, values: dict[str, Any]) -> None:
        if None in values.values():
            raise InputError("the detector's parameters cannot be deleted")
        updated = split_settings(values, self.settings, self.node_settings)
        before = parameter_values(self.settings, self.node_settings)
        changed = {n: v for n, v in parameter_values(*updated).items() if v != before[n]}
        if self._attached and changed:
            for name in changed:
                if not RULES[name].live:
                    raise InputError(
                        f"{name} cannot change while the model is loaded: "
                        "deactivate and clean up the node, set it, then configure and activate"
                    )
            self._attached({n: v for n, v in changed.items() if n in Settings.rules()})
        self.settings, self.node_settings = updated


def _plain(parameter: Parameter) -> Any:
    value = parameter.value
    return value.tolist() if isinstance(value, array.array) else value


def _descriptor(rule: Rule) -> ParameterDescriptor:
    # The rule checks the type: ROS would refuse 1 for a float, and "auto" for a number.
    descriptor = ParameterDescriptor(
        description=rule.description,
        dynamic_typing=True,
        additional_constraints=rule.expected + ("" if rule.live else "; read when configuring"),
    )
    if rule.bounds:
        low, high = (rule.kind(bound) for bound in rule.bounds)
        if rule.kind is int:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
