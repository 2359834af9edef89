"""Calibrations as YAML, and finding the one that belongs to a detector."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import yaml

from augpod_ros.classes import class_key
from augpod_ros.common.declared import Declared, Rule
from augpod_ros.common.paths import PACKAGE_DATA
from augpod_ros.common.yaml_files import parse_yaml_mapping, read_yaml_mapping
from augpod_ros.errors import InputError, suggestion
from augpod_ros.tracking.motion import Motion
from augpod_ros.uncertainty.calibration import (
    STEADY_SAMPLES,
    STORED,
    UNRECORDED,
    Binding,
    Calibration,
    Fit,
)
from augpod_ros.uncertainty.tuning import Scope, Selection, Tuning

logger = logging.getLogger(__name__)

FORMAT_KEY, FORMAT_VERSION = "augpod_calibration", 2
SHIPPED = PACKAGE_DATA / "calibrations"
_TUNINGS = ("robot", "pdq")
_FORMAT_1_ADVICE = (
    "this calibration is of format 1, so it is tuned for PDQ and makes boxes a little small; "
    "run `augpod calibrate` again to get one for `tuned_for: robot`"
)
_NAMES = Rule(tuple, "")

Section = TypeVar("Section", bound=Declared)


def calibration_text(calibration: Calibration) -> str:
    lines = [f"{FORMAT_KEY}: {FORMAT_VERSION}"]
    lines += _section_lines("binding", calibration.binding or Binding(), 0)
    if calibration.motion:
        lines += _section_lines("motion", calibration.motion, 0)
    lines.append("fits:")
    for fit in calibration.fits:
        names = yaml.safe_dump(list(fit.classes), default_flow_style=True, width=2**20).strip()
        lines.append(f"  - classes: {names}  # none: every class that no other fit names")
        for name in _TUNINGS:
            lines.append(f"    {name}:")
            for part, section in vars(getattr(fit, name)).items():
                lines += _section_lines(part, section, 6)
    return "\n".join(lines) + "\n"


def is_calibration(start: bytes) -> bool:
    """From the first bytes of a file."""
    return f"{FORMAT_KEY}:".encode() in start.replace(b"\0", b"")


def read_calibration(path: Path) -> Calibration:
    if not path.is_file():
        raise InputError(f"{path}: no such calibration file")
    return _parsed(read_yaml_mapping(path), str(path))


def find_calibration(
    binding: Binding, usual: Selection, named: str = "", stored: str | None = None
) -> Calibration:
    """The file that the user named; else the weights' own or a shipped one; else the generic one.

    `usual` selects the objects of classes that have no fit.
    """
    for choice in _named(named, binding) if named else _own_and_shipped(stored):
        fitted = choice.binding or Binding()
        if fitted.other_network(binding):
            continue
        if doubt := fitted.other_sampling(binding):
            logger.warning("the calibration holds for %s, so `calibrated` is false", doubt)
            # Such a fit has learnt the errors of its own dropout masks, and would mislead.
            if UNRECORDED < fitted.samples < STEADY_SAMPLES:
                continue
        if fitted.samples == UNRECORDED:
            logger.info(_FORMAT_1_ADVICE)
        return replace(choice, usual=usual, holds=not doubt)
    return Calibration(usual=usual)


def _named(name: str, wanted: Binding) -> list[Calibration]:
    path = Path(name).expanduser()
    calibration = read_calibration(path)
    fitted = calibration.binding or Binding()
    if wanted.weights == STORED != fitted.weights:
        raise InputError(
            f"{path} was fitted for the weights {fitted.weights}, and stored detections do not say "
            "whose they are; fit one with `augpod calibrate DATA --detections D`"
        )
    if fitted.weights == STORED != wanted.weights:
        raise InputError(f"{path} was fitted for {STORED}; run `augpod calibrate` on this model")
    if differences := fitted.other_network(wanted):
        raise InputError(f"{path} was fitted for {differences}; run `augpod calibrate` again")
    return [calibration]


def _own_and_shipped(stored: str | None) -> Iterator[Calibration]:
    if stored:
        source = "the calibration inside the weights"
        yield _parsed(parse_yaml_mapping(stored.encode(), source), source)
    yield from map(read_calibration, sorted(SHIPPED.glob("*.yaml")))


def _section_lines(name: str, section: Declared, indent: int) -> Iterator[str]:
    yield f"{' ' * indent}{name}:"
    for key, rule in section.rules().items():
        entry = " " * indent + "  " + yaml.safe_dump({key: getattr(section, key)}).strip()
        yield f"{entry:<36}  # {rule.description}"


def _parsed(content: dict[str, Any], source: str) -> Calibration:
    try:
        version = content.pop(FORMAT_KEY, None)
        if not (isinstance(version, int | str) and str(version).isdecimal() and int(version)):
            raise InputError(f"not a calibration: it has no '{FORMAT_KEY}' version line")
        if int(version) > FORMAT_VERSION:
            raise InputError(
                f"format {version} needs a newer augpod_ros; this one reads up to {FORMAT_VERSION}"
            )
        return _version_1(content) if int(version) == 1 else _version_2(content)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _version_1(content: dict[str, Any]) -> Calibration:
    """One tuning for every class and purpose, whose left and right sides are alike."""
    added = ("samples", "seed", "proposals", "candidates", "min_support", "right")
    binding = _section(content, "binding", Binding(), added)
    del content["binding"]
    tuning = _tuning({"scope": vars(Scope()), **content}, added)
    tuning = replace(tuning, scope=Scope(tuning.selection.score_threshold))
    return Calibration(binding, (Fit(tuning, tuning),))


def _version_2(content: dict[str, Any]) -> Calibration:
    _check_known(content, ("binding", "motion", "fits"))
    binding, entries = _section(content, "binding", Binding()), content.get("fits")
    if not (isinstance(entries, list) and entries and all(isinstance(e, dict) for e in entries)):
        raise InputError("the list 'fits' is missing")
    fits = tuple(map(_fit, entries))
    claimed = [key for fit in fits for key in set(map(class_key, fit.classes)) or ("",)]
    if len(set(claimed)) < len(claimed):
        raise InputError("two fits are for the same class")
    motion = _section(content, "motion", Motion()) if "motion" in content else None
    return Calibration(binding, fits, motion)


def _fit(content: dict[Any, Any]) -> Fit:
    _check_known(content, ("classes", *_TUNINGS))
    robot, pdq = (_tuning(_mapping(content, name)) for name in _TUNINGS)
    return Fit(robot, pdq, _NAMES.parse("classes", content.get("classes")))


def _tuning(content: dict[Any, Any], optional: Iterable[str] = ()) -> Tuning:
    defaults = vars(Tuning())
    _check_known(content, defaults)
    return Tuning(**{k: _section(content, k, v, optional) for k, v in defaults.items()})


def _section(
    content: dict[Any, Any], name: str, default: Section, optional: Iterable[str] = ()
) -> Section:
    values = {str(key): value for key, value in _mapping(content, name).items()}
    section = default.updated(values)
    for key in default.rules().keys() - {*values, *optional}:
        raise InputError(f"'{key}' is missing from the section '{name}'")
    return section


def _mapping(content: dict[Any, Any], name: str) -> dict[Any, Any]:
    if not isinstance(content.get(name), dict):
        raise InputError(f"the section '{name}' is missing")
    return content[name]


def _check_known(content: dict[Any, Any], known: Iterable[str]) -> None:
    for name in content.keys() - set(known):
        raise InputError(f"unknown section '{name}'; {suggestion(str(name), known)}")
