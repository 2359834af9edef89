"""The file that says which actors of a level are which class, and where the camera may stand."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from augpod_ros.classes import CHALLENGE_CLASSES, find_classes
from augpod_ros.common.declared import Rule
from augpod_ros.common.yaml_files import read_yaml_mapping
from augpod_ros.errors import InputError, suggestion

FORMAT_VERSION = 1
MAX_AREA_SIDE = 5000  # centimetres
_KEYS = ("version", "camera", "floor", "x", "y", "objects")
_WHOLE = Rule(int, "", bounds=(0, 1000))
_CENTIMETRES = Rule(float, "", bounds=(-1e7, 1e7))
_PATTERNS = Rule(tuple, "")


@dataclass(frozen=True)
class Level:
    """Lengths are Unreal's: centimetres, with z up."""

    path: Path
    camera: int
    floor: float
    x: tuple[float, float]
    y: tuple[float, float]
    patterns: tuple[tuple[str, str], ...]  # (class, pattern of actor names)

    def labels(self, actors: Sequence[str]) -> dict[str, str]:
        """The class of each actor that has one."""
        labels: dict[str, str] = {}
        for label, pattern in self.patterns:
            matches = [name for name in actors if fnmatchcase(name.lower(), pattern.lower())]
            if not matches:
                raise InputError(
                    f"{self.path}: no actor matches '{pattern}'; 'vget /objects' lists their names"
                )
            for name in matches:
                if labels.setdefault(name, label) != label:
                    raise InputError(f"{self.path}: {name} is both a {labels[name]} and a {label}")
        return labels


def read_level(path: Path) -> Level:
    values = read_yaml_mapping(path)
    try:
        if _WHOLE.parse("version", values.get("version", FORMAT_VERSION)) > FORMAT_VERSION:
            raise InputError(f"version {values['version']} needs a newer augpod_ros")
        for key in values:
            if key not in _KEYS:
                raise InputError(f"unknown key '{key}'; {suggestion(key, _KEYS)}")
        return Level(
            path,
            camera=_WHOLE.parse("camera", values.get("camera", 0)),
            floor=_CENTIMETRES.parse("floor", values.get("floor")),
            x=_span("x", values.get("x")),
            y=_span("y", values.get("y")),
            patterns=_patterns(values.get("objects")),
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _span(name: str, value: Any) -> tuple[float, float]:
    if isinstance(value, list) and len(value) == 2:
        low, high = sorted(_CENTIMETRES.parse(name, end) for end in value)
        if 100 <= high - low <= MAX_AREA_SIDE:
            return low, high
    raise InputError(f"{name} must be [from, to], 100 to {MAX_AREA_SIDE} centimetres apart")


def _patterns(objects: Any) -> tuple[tuple[str, str], ...]:
    classes = objects if isinstance(objects, dict) else {}
    patterns = tuple(
        (CHALLENGE_CLASSES[find_classes([str(name)], CHALLENGE_CLASSES)[0]], pattern)
        for name, listed in classes.items()
        for pattern in _PATTERNS.parse(f"objects: {name}", listed)
    )
    if not patterns:
        raise InputError("objects must list the actors of each class, such as 'cup: [Mug_*]'")
    return patterns
