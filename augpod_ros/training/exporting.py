"""Exporting a detector with its calibration, and in int8 with what that costs."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from augpod_ros.backends.onnx import int8, processor
from augpod_ros.backends.onnx.exporting import Export, trace
from augpod_ros.backends.protocol import ModelFacts
from augpod_ros.common.cache import fingerprint
from augpod_ros.common.progress import with_progress
from augpod_ros.detections import Detections, box_iou
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.frames import Frame
from augpod_ros.imaging.brightening import correct_dark
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.calibration_files import calibration_text
from augpod_ros.uncertainty.fitting.fit import TooLittleData, fit_calibration
from augpod_ros.uncertainty.fitting.observing import observe
from augpod_ros.uncertainty.fitting.quality import Quality, measure

FEWEST_FRAMES, MOST_FRAMES = 8, 128
_RANGE_EVERY = 4  # the other frames measure the cost
# A calibration still holds if int8 loses no more coverage than this. Without labels, the same
# loss is that of corners which move by this many sigmas, as a root mean square.
_COVERAGE_LOSS, _SHIFT = 0.01, 0.2


@dataclass(frozen=True)
class Cost:
    """Of int8 against float32, on frames that set no ranges."""

    frames: int
    objects_kept: float  # the share of float32's detections that int8 has too
    corner_shift: float  # in sigmas, as a root mean square
    float32: Quality | None  # None without labels
    int8: Quality | None
    calibration: str  # kept, refitted, dropped or none


def export_detector(settings: Settings, path: Path) -> ModelFacts:
    """In float32, or in int8 if its ranges are shipped."""
    export, facts = _traced(settings)
    measured = settings.precision in (None, "int8") and settings.input_size is None
    ranges = int8.shipped_ranges(facts.identity.weights) if measured else {}
    if settings.precision == "int8" and not ranges:
        raise InputError("int8 needs frames from your camera: `augpod export FRAMES --out FILE`")
    export.save(path, facts, ranges)
    return replace(facts, precision="int8" if ranges else "float32")


def export_quantised(settings: Settings, path: Path, frames: Sequence[Frame]) -> Cost:
    if len(frames) < FEWEST_FRAMES:
        raise InputError(f"int8 needs {FEWEST_FRAMES} frames or more, not {len(frames)}")
    if not processor.has_int8():
        raise InputError("int8 needs an x86 processor with AVX2; leave the frames out for float32")
    export, facts = _traced(settings)
    pictures = (frame.read_image() for frame in frames[::_RANGE_EVERY] if frame.read_image)
    ranges = export.ranges_on(
        correct_dark(picture, settings.gamma, settings.dark_threshold)[0]
        for picture in with_progress(pictures, "Finding ranges")
    )
    others = [frame for index, frame in enumerate(frames) if index % _RANGE_EVERY]
    export.save(path, facts, ranges)
    exact = Detector(_plain(settings), export.backend)
    fast = Detector(_plain(settings), weights=path, precision="int8", runtime=None)
    kept, shift = _agreement(exact, fast, others)
    before = after = None
    holds = shift <= _SHIFT
    if seen := observe(fast, with_progress(others, "Scoring int8")):
        in_float32 = observe(exact, with_progress(others, "Scoring float32"))
        before, after = (measure(one, exact.calibration) for one in (in_float32, seen))
        holds = after.coverage >= before.coverage - _COVERAGE_LOSS
    if not (facts.calibration and not holds):
        return Cost(
            len(others), kept, shift, before, after, "kept" if facts.calibration else "none"
        )

    # Under a name of its own, no calibration of the float32 weights can be taken for it.
    weights = f"{facts.identity.weights}+int8:{fingerprint([json.dumps(ranges)])}"
    facts = replace(facts, identity=replace(facts.identity, weights=weights), calibration=None)
    try:
        unfitted = replace(exact.calibration, fits=())
        fitted = fit_calibration(seen, replace(fast.binding, weights=weights), unfitted)
        facts, after = replace(facts, calibration=calibration_text(fitted)), measure(seen, fitted)
    except TooLittleData:
        pass
    export.save(path, facts, ranges)
    outcome = "refitted" if facts.calibration else "dropped"
    return Cost(len(others), kept, shift, before, after, outcome)


def _traced(settings: Settings) -> tuple[Export, ModelFacts]:
    export = trace(settings)
    calibration = Detector(settings, export.backend).calibration
    text = calibration_text(calibration) if calibration.fits and calibration.holds else None
    return export, replace(export.backend.facts, calibration=text)


def _plain(settings: Settings) -> Settings:
    return replace(settings, device="cpu", covariance="calibrated", masks=False)


def _agreement(exact: Detector, fast: Detector, frames: Sequence[Frame]) -> tuple[float, float]:
    shifts, total = [np.zeros((0, 4))], 0
    for frame in with_progress(frames, "Comparing"):
        if frame.read_image:
            expected = exact(picture := frame.read_image())
            shifts.append(_shifts(expected, fast(picture)))
            total += len(expected)
    if not len(found := np.concatenate(shifts)):
        raise InputError("float32 and int8 share no detection in these frames; give other frames")
    return len(found) / total, float(np.sqrt(np.mean(found**2)))


def _shifts(expected: Detections, found: Detections) -> np.ndarray:
    """(N, 4) in sigmas, of those expected objects that were found."""
    overlaps = box_iou(expected.boxes, found.boxes) * (
        expected.class_ids[:, None] == found.class_ids
    )
    rows = overlaps.max(axis=1, initial=0) >= 0.5
    if not rows.any():
        return np.zeros((0, 4))
    sigmas = np.sqrt(expected.covariances.diagonal(axis1=2, axis2=3)).reshape(-1, 4)
    return (found.boxes[overlaps[rows].argmax(axis=1)] - expected.boxes[rows]) / sigmas[rows]
