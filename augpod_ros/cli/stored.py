"""What the detector's flags mean for stored detections."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from augpod_ros.cli.flags import detector_settings, given_flags
from augpod_ros.errors import InputError
from augpod_ros.settings import Settings

if TYPE_CHECKING:
    from augpod_ros.formats.core.frame_source import Pair
    from augpod_ros.uncertainty.stored import StoredCalibrator

# The settings that act after the network. The first two ask for new covariances.
_EFFECTIVE = (
    "calibration", "covariance",
    "tuned_for", "score_threshold", "classes", "fixed_variance", "certain_labels",
)  # fmt: skip


def stored_calibrator(
    arguments: argparse.Namespace, keep_weak: bool = False
) -> "StoredCalibrator | None":
    """None if the flags leave the detections as they are. A flag without effect is refused."""
    given, settings = given_flags(arguments, Settings), detector_settings(arguments)
    if settings.model == "topic":
        given.pop("model", None)
    asked = settings.calibration or settings.model == "topic" or "covariance" in given
    idle = [name for name in given if not (asked and name in _EFFECTIVE)]
    if arguments.config and not asked:
        idle.append("config")
    if idle:
        hint = " without --calibration" if idle[0] in _EFFECTIVE else ""
        if idle[0] == "score_threshold":
            hint += "; to score only the confident ones, use --label-threshold"
        raise InputError(f"--{idle[0].replace('_', '-')} has no effect on stored detections{hint}")
    if not asked:
        return None
    from augpod_ros.uncertainty.stored import StoredCalibrator

    return StoredCalibrator(settings, keep_weak)


def calibrated(
    pairs: "Iterator[Pair]", arguments: argparse.Namespace, keep_weak: bool = False
) -> "Iterator[Pair]":
    calibrator = stored_calibrator(arguments, keep_weak)
    return calibrator.pairs(pairs) if calibrator else pairs
