"""The whole fit, and how well it does on frames that it has not seen."""

from collections.abc import Sequence

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.uncertainty.calibration import Binding, Calibration, Selection
from augpod_ros.uncertainty.fitting.corners import fit_corners, fit_scale
from augpod_ros.uncertainty.fitting.labels import fit_labels
from augpod_ros.uncertainty.fitting.observations import LOWEST_THRESHOLD, Observation
from augpod_ros.uncertainty.fitting.selection import fit_selection

MIN_FRAMES = 20
MIN_OBJECTS = 50
FOLDS = 5


class TooLittleData(InputError):
    """The frames cannot support a fit."""


def fit_calibration(observations: Sequence[Observation], binding: Binding) -> Calibration:
    if len(observations) < MIN_FRAMES:
        raise TooLittleData(
            f"too little data to calibrate: {len(observations)} labelled frames; "
            f"{MIN_FRAMES} are the least, and about 100 are better"
        )
    return _fit(observations, binding, MIN_OBJECTS)


def held_out_detections(observations: Sequence[Observation], binding: Binding) -> list[Detections]:
    """Each frame's detections under a calibration that was fitted without it.

    Folds are runs of frames, since neighbours in a recording are nearly the same picture.
    """
    detections = []
    for fold in range(FOLDS):
        start, stop = (len(observations) * edge // FOLDS for edge in (fold, fold + 1))
        others = [*observations[:start], *observations[stop:]]
        calibration = _fit(others, binding, MIN_OBJECTS // 2)
        detections += [item.detections(calibration) for item in observations[start:stop]]
    return detections


def _fit(observations: Sequence[Observation], binding: Binding, min_objects: int) -> Calibration:
    calibration = Calibration(binding, Selection(LOWEST_THRESHOLD))
    _require_objects(observations, calibration, min_objects)
    # Corners are fitted to what is reported, and what is worth reporting depends on its corners.
    calibration = _selected(observations, calibration, min_objects)
    calibration = fit_labels(observations, fit_corners(observations, calibration))
    return fit_scale(observations, _selected(observations, calibration, min_objects))


def _selected(
    observations: Sequence[Observation], calibration: Calibration, min_objects: int
) -> Calibration:
    calibration = fit_selection(observations, calibration)
    _require_objects(observations, calibration, min_objects)
    return calibration


def _require_objects(
    observations: Sequence[Observation], calibration: Calibration, least: int
) -> None:
    found = sum(len(match_boxes(o.truth, o.detections(calibration))[0]) for o in observations)
    if found < least:
        raise TooLittleData(
            f"too little data to calibrate: the detector finds {found} of the labelled objects in "
            f"{len(observations)} frames, and {least} are the least; label more frames, and check "
            "that their class names are the model's"
        )
