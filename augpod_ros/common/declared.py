"""Settings that are declared once, and parse and check their own values."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from augpod_ros.errors import InputError, suggestion

AUTO = "auto"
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


Value = TypeVar("Value")


def given_or(value: Value | None, default: Value) -> Value:
    """What an 'auto' setting comes to. Unlike `or`, it keeps a zero."""
    return default if value is None else value
