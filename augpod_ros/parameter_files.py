"""Reading the detector's settings from ROS parameter files."""

import difflib
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from augpod_ros.common.yaml_files import MAX_YAML_BYTES, parse_yaml_mapping
from augpod_ros.errors import InputError
from augpod_ros.node_settings import NodeSettings
from augpod_ros.parameter_syntax import Sections, absolute, applies, compose, parse_sections
from augpod_ros.settings import Settings

logger = logging.getLogger(__name__)

NODE_NAME = "detector"
RULES = Settings.rules() | NodeSettings.rules()
_READ_BY_ROS = ("use_sim_time", "qos_overrides")


def full_name(namespace: str) -> str:
    return absolute(f"{namespace.strip('/')}/{NODE_NAME}")


def read_parameters(path: Path, namespace: str | None = None) -> dict[str, Any]:
    """The unchecked values that ROS would give the detector in a namespace.

    With no namespace, the file must leave no doubt. Plain 'name: value' lines are read too.
    """
    with path.open("rb") as file:
        text = file.read(MAX_YAML_BYTES + 1)
    documents = []
    with suppress(yaml.YAMLError, RecursionError):
        documents = compose(text) if len(text) <= MAX_YAML_BYTES else []
    if not any(map(_has_sections, documents)):
        return parse_yaml_mapping(text, str(path))  # which also says what is wrong with bad YAML
    try:
        sections = parse_sections(documents)
        name = _only_detector(sections) if namespace is None else full_name(namespace)
        if not any(applies(section, name) for section in sections):
            # ROS would start the node with its defaults, and say nothing.
            raise InputError(f"no section is for {name}; it has {', '.join(sections)}")
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return _values(sections, name)


def read_config(path: Path, namespace: str | None = None) -> Settings:
    """The Detector's settings from the file that the node reads."""
    values = read_parameters(path, namespace)
    try:
        for name in values:
            if is_foreign(name):
                logger.warning("%s: ignoring unknown parameter '%s'", path, name)
        return Settings().updated({k: v for k, v in values.items() if k in Settings.rules()})
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def is_foreign(name: str) -> bool:
    """Whether a parameter may be meant for another node, through `/**`. A near miss is a typo."""
    first = name.split(".")[0]
    if name in RULES or first in _READ_BY_ROS:
        return False
    if first in (*RULES, NODE_NAME) and name.rpartition(".")[2] in RULES:
        raise InputError(f"unknown parameter '{name}'; check its indentation")
    if nearest := difflib.get_close_matches(name.lower(), RULES, n=1, cutoff=0.8):
        raise InputError(f"unknown parameter '{name}'; did you mean '{nearest[0]}'?")
    return True


def _has_sections(document: yaml.Node) -> bool:
    return isinstance(document, yaml.MappingNode) and any(
        isinstance(value, yaml.MappingNode) and key.value not in _READ_BY_ROS
        for key, value in document.value
    )


def _values(sections: Sections, node_name: str) -> dict[str, Any]:
    ours = (values for section, values in sections.items() if applies(section, node_name))
    return {name: value for values in ours for name, value in values.items()}


def _only_detector(sections: Sections) -> str:
    """The full name of the one detector that a file describes."""
    root = full_name("")
    if root in map(absolute, sections):
        return root
    names: dict[str, None] = {}
    for section in sections:
        *namespace, last = absolute(section).split("/")
        if last in (NODE_NAME, "*", "**"):
            names[full_name("/".join(part for part in namespace if part != "**"))] = None
    first, *others = names or [root]
    expected = _values(sections, first)
    if any(_values(sections, name) != expected for name in others):
        raise InputError(f"it differs for {', '.join(names)}; choose one with --namespace")
    return first
