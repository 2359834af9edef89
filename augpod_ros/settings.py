"""Each setting, declared once. ROS parameters, flags and the docs table derive from this."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from augpod_ros.errors import InputError, suggestion
from augpod_ros.files import read_yaml_mapping

AUTO = "auto"
MODELS = (
    "maskrcnn", "fasterrcnn", "cascade", "htc", "fcos", "uadet", "detr",
    "maskrcnn-tiny", "uadet-tiny",
)  # fmt: skip
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Rule:
    """What a setting means and which values it takes."""

    kind: type  # bool, int, float, str, or tuple for a list of names
    description: str
    bounds: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # may change while a detector runs
    allows_auto: bool = False  # 'auto' is stored as None

    def parse(self, name: str, value: Any) -> Any:
        """The checked value, from Python, YAML, a ROS parameter or command-line text."""
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        word = value.strip().lower() if isinstance(value, str) else None
        if self.allows_auto and (value is None or word == AUTO):
            return None
        if self.kind is tuple:
            names = value.split(",") if isinstance(value, str) else value
            if isinstance(names, list | tuple) and all(isinstance(n, str | int) for n in names):
                return tuple(str(n).strip() for n in names if str(n).strip())
        elif self.kind is bool:
            if isinstance(value, bool) or word in _BOOLEANS:
                return _BOOLEANS[str(value).strip().lower()]
        elif self.kind is str and word is not None:
            if self.choices and word not in self.choices:
                raise InputError(f"unknown {name} '{value}'; {suggestion(word, self.choices)}")
            return word if self.choices else value
        elif self.kind in (int, float) and not isinstance(value, bool):
            try:
                number = float(value)
            except (TypeError, ValueError, OverflowError):
                number = math.nan
            low, high = self.bounds or (-math.inf, math.inf)
            if low <= number <= high and (self.kind is float or number.is_integer()):
                return self.kind(number)
        # A nested value can be enormous once its YAML aliases are spelt out.
        shown = f"a {type(value).__name__}" if isinstance(value, list | dict) else repr(value)
        raise InputError(f"{name} must be {self.expected}, not {shown}")

    @property
    def expected(self) -> str:
        wording = {
            bool: "true or false",
            int: "a whole number",
            float: "a number",
            str: ", ".join(self.choices) or "text",
            tuple: "a list of names",
        }[self.kind]
        if self.bounds:
            wording += f" from {self.bounds[0]:.10g} to {self.bounds[1]:.10g}"
        return f"{wording} or {AUTO}" if self.allows_auto else wording


def setting(default: Any, kind: type, description: str, **rule: Any) -> Any:
    """Declare a field of a `Declared` dataclass. A default of None means 'auto'."""
    metadata = {"rule": Rule(kind, description, allows_auto=default is None, **rule)}
    return field(default=default, metadata=metadata)


DeclaredT = TypeVar("DeclaredT", bound="Declared")


@dataclass(frozen=True)
class Declared:
    """A frozen dataclass of `setting` fields, which parses and checks its own values."""

    def __post_init__(self) -> None:
        for name, rule in self.rules().items():
            object.__setattr__(self, name, rule.parse(name, getattr(self, name)))

    @classmethod
    def rules(cls) -> dict[str, Rule]:
        return {item.name: item.metadata["rule"] for item in fields(cls) if item.metadata}

    def updated(self: DeclaredT, values: Mapping[str, Any]) -> DeclaredT:
        rules = self.rules()
        for name in values:
            if name not in rules:
                raise InputError(f"unknown setting '{name}'; {suggestion(name, rules)}")
        return replace(self, **values)


@dataclass(frozen=True)
class Settings(Declared):
    """How a Detector runs. None is 'auto': the model or its calibration decides."""

    model: str | None = setting(
        None, str, "The detector. auto: the one in `weights`, else maskrcnn.", choices=MODELS
    )
    weights: str = setting(
        "", str, "A .safetensors or torchvision .pth file. Empty: the model's default weights."
    )
    device: str | None = setting(None, str, "cpu, cuda or cuda:N. auto: CUDA where there is one.")
    precision: str | None = setting(
        None,
        str,
        "Number format of the network. auto: the fastest that the device has.",
        choices=("float32", "float16", "bfloat16"),
    )
    input_size: int | None = setting(
        None, int, "Shorter image side that the network sees, in pixels.", bounds=(32, 2048)
    )
    classes: tuple[str, ...] = setting(
        (), tuple, "Report only these classes. Empty: all.", live=True
    )
    samples: int = setting(20, int, "Dropout samples a frame (K).", bounds=(1, 100))
    dropout: float | None = setting(None, float, "Dropout rate when sampling.", bounds=(0, 0.9))
    seed: int = setting(0, int, "Seed of the dropout masks.", bounds=(0, 2**31 - 1))
    proposals: int | None = setting(
        None, int, "Region proposals that an R-CNN classifies.", bounds=(1, 2000)
    )
    candidates: int | None = setting(
        None,
        int,
        "Boxes that are sampled after one plain pass has ranked them. 0: all.",
        bounds=(0, 10_000),
    )
    score_threshold: float | None = setting(
        None, float, "Lowest merged score to report.", bounds=(0, 1), live=True
    )
    min_support: float = setting(
        0.75, float, "Share of samples that must see an object (alpha).", bounds=(0, 1), live=True
    )
    max_variance: float = setting(
        0.0,
        float,
        "Drop boxes whose dropout variance over size squared reaches this (beta). 0: off.",
        bounds=(0, 1),
        live=True,
    )
    covariance: str = setting(
        "calibrated",
        str,
        "Where corner covariances come from.",
        choices=("calibrated", "dropout", "fixed", "none"),
        live=True,
    )
    fixed_variance: float = setting(
        3.0,
        float,
        "Corner variance in pixels squared when `covariance` is fixed.",
        bounds=(0.0001, 1_000_000),
        live=True,
    )
    calibration: str = setting(
        "", str, "A file from `augpod calibrate`. Empty: the weights' own, else a generic one."
    )
    certain_labels: bool = setting(
        False, bool, "Report each detection's class with probability 1.", live=True
    )
    gamma: float | None = setting(
        None,
        float,
        "Exponent for dark frames; 0.4 is the paper's, 1 is off. auto: adapt to the brightness.",
        bounds=(0.05, 1),
        live=True,
    )
    dark_threshold: float = setting(
        60.0, float, "Mean V (0 to 255) under which a frame is dark.", bounds=(0, 255), live=True
    )
    masks: bool = setting(
        False, bool, "Also compute instance masks, if the model has them.", live=True
    )


@dataclass(frozen=True)
class NodeSettings(Declared):
    """What only the node reads. One YAML file holds these beside `Settings`."""

    cameras: tuple[str, ...] = setting(
        (), tuple, "Camera names; each gets its own topics, NAME/image and so on. Empty: one."
    )
    image_decoder: str = setting(
        "builtin", str, "What turns image messages into pixels.", choices=("builtin", "cv_bridge")
    )
    autostart: bool = setting(True, bool, "Configure and activate without a lifecycle manager.")
    marker_distance: float = setting(
        1.0, float, "Metres from the camera to the 2D markers.", bounds=(0.02, 100), live=True
    )
    depth_tolerance: float = setting(
        0.02,
        float,
        "Seconds by which the stamps of an image and its depth may differ.",
        bounds=(0, 10),
        live=True,
    )
    depth_noise: float = setting(
        0.005,
        float,
        "Standard deviation of depth at 1 m, in metres. It grows with the distance squared.",
        bounds=(0.00001, 1),
        live=True,
    )
    rectified: bool | None = setting(
        None,
        bool,
        "The images are free of distortion. auto: if their topic's name has `rect` in it.",
        live=True,
    )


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
