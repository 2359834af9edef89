"""Calibrations as YAML, and finding the one that belongs to a network."""

from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import yaml

from augpod_ros.common.declared import Declared
from augpod_ros.common.paths import PACKAGE_DATA
from augpod_ros.common.yaml_files import parse_yaml_mapping, read_yaml_mapping
from augpod_ros.errors import InputError, suggestion
from augpod_ros.uncertainty.calibration import Binding, Calibration

FORMAT_KEY, FORMAT_VERSION = "augpod_calibration", 1
SHIPPED = PACKAGE_DATA / "calibrations"


def calibration_text(calibration: Calibration) -> str:
    lines = [f"{FORMAT_KEY}: {FORMAT_VERSION}"]
    for name, section in _sections(calibration):
        lines.append(f"{name}:")
        for key, rule in section.rules().items():
            entry = yaml.safe_dump({key: getattr(section, key)}).strip()
            lines.append(f"  {entry:<34}  # {rule.description}")
    return "\n".join(lines) + "\n"


def read_calibration(path: Path) -> Calibration:
    if not path.is_file():
        raise InputError(f"{path}: no such calibration file")
    return _parsed(read_yaml_mapping(path), str(path))


def find_calibration(binding: Binding, named: str, stored: str | None) -> Calibration | None:
    """The file that the user named; else the weights' own or a shipped one, if it fits."""
    if named:
        path = Path(named).expanduser()
        calibration = read_calibration(path)
        if differences := _differences(calibration, binding):
            raise InputError(f"{path} was fitted for {differences}; run `augpod calibrate` again")
        return calibration
    choices = [read_calibration(path) for path in sorted(SHIPPED.glob("*.yaml"))]
    if stored:
        source = "the calibration inside the weights"
        choices.insert(0, _parsed(parse_yaml_mapping(stored.encode(), source), source))
    return next((choice for choice in choices if choice.binding == binding), None)


def _differences(calibration: Calibration, wanted: Binding) -> str:
    return " and ".join(
        f"{name} {getattr(calibration.binding, name)} (this detector has {value})"
        for name, value in asdict(wanted).items()
        if getattr(calibration.binding, name) != value
    )


def _sections(calibration: Calibration) -> Iterator[tuple[str, Declared]]:
    for item in fields(calibration):
        yield item.name, getattr(calibration, item.name) or Binding()


def _parsed(content: dict[str, Any], source: str) -> Calibration:
    try:
        return _from_mapping(content)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _from_mapping(content: dict[str, Any]) -> Calibration:
    version = str(content.pop(FORMAT_KEY, ""))
    if not version.isdecimal():
        raise InputError(f"not a calibration: it has no '{FORMAT_KEY}' version line")
    if int(version) != FORMAT_VERSION:
        raise InputError(
            f"format {version} needs a newer augpod_ros; this one reads {FORMAT_VERSION}"
        )
    defaults = dict(_sections(Calibration()))
    for name in content.keys() - defaults.keys():
        raise InputError(f"unknown section '{name}'; {suggestion(name, defaults)}")
    sections: dict[str, Any] = {}
    for name, default in defaults.items():
        values = content.get(name)
        if not isinstance(values, dict):
            raise InputError(f"the section '{name}' is missing")
        sections[name] = default.updated({str(key): value for key, value in values.items()})
        for key in default.rules().keys() - values.keys():
            raise InputError(f"'{key}' is missing from the section '{name}'")
    return replace(Calibration(), **sections)
