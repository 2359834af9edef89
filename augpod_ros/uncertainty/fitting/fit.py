"""The whole fit, and how well it does on frames that it has not seen."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from augpod_ros.detections import WEAKEST_SCORE
from augpod_ros.errors import InputError
from augpod_ros.evaluation.copied_labels import CopyCheck
from augpod_ros.tracking.motion import Motion
from augpod_ros.uncertainty.calibration import STORED, Binding, Calibration, Fit
from augpod_ros.uncertainty.fitting.classes import joined, labelled_classes
from augpod_ros.uncertainty.fitting.corners import fit_corners
from augpod_ros.uncertainty.fitting.labels import fit_labels
from augpod_ros.uncertainty.fitting.observations import (
    Observation,
    objects_found,
    on_classes,
    rounded,
)
from augpod_ros.uncertainty.fitting.scale import centre_sides, fit_scale
from augpod_ros.uncertainty.fitting.selection import SelectionSearch, rough_threshold
from augpod_ros.uncertainty.tuning import Scope, Selection, Tuning, clipped, vector

MIN_FRAMES = 20
MIN_OBJECTS = 50
FOLDS = 5
_ENOUGH_OBJECTS, _ENOUGH_FRAMES = 4000, 100
_OVERHANG, _OVERHANGING_SHARE = 2, 0.01  # pixels; labelling tools leave less by accident


class TooLittleData(InputError):
    """The frames cannot support a fit."""


def fit_calibration(
    observations: Sequence[Observation], binding: Binding, in_use: Calibration
) -> Calibration:
    """A Detector has both the `binding` and, as its `calibration`, the one `in_use`."""
    return Fitter(observations, binding, in_use).fit()


class Fitter:
    """Fits the classes that were labelled. The others keep what they have `in_use`."""

    def __init__(
        self, observations: Sequence[Observation], binding: Binding, in_use: Calibration
    ) -> None:
        if len(observations) < MIN_FRAMES:
            raise TooLittleData(
                f"too little data to calibrate: {len(observations)} labelled frames; "
                f"{MIN_FRAMES} are the least, and about 100 are better"
            )
        self.binding, self.in_use = binding, in_use
        self.classes = labelled_classes(observations, in_use)
        self._all = observations
        observations = _thinned(observations)
        _refuse_copies(observations, in_use)
        self._scope = Scope(inside_image=_labels_end_at_the_border(observations))
        if self._scope.inside_image:
            observations = [replace(o, clusters=clipped(o.clusters)) for o in observations]
        self.observations = on_classes(observations, self.classes)

        tunings, owners = in_use.for_classes(tuple(self.classes), "robot")
        earlier = [in_use.usual, *(tunings[owner].selection for owner in set(owners))]
        self._highest = min(selection.score_threshold for selection in earlier)
        self._floor = min(WEAKEST_SCORE, self._highest)
        if binding.weights == STORED:
            # They were cut at a threshold of their own, and nothing is known of what lay under it.
            lowest = min(item.clusters.scores.min(initial=1) for item in observations)
            self._floor = math.floor(10 * lowest + 1e-4) / 10

    def fit(self) -> Calibration:
        fitted = self._fit(self.observations, MIN_OBJECTS)
        if not any(thing.track_id is not None for o in self._all for thing in o.truth.objects):
            return fitted
        from augpod_ros.tracking.fitting import fit_motion  # it compiles the tracker

        everything = on_classes(self._all, self.classes)
        motion = fit_motion((o.frame, o.detections(fitted, keep_weak=True)) for o in everything)
        return replace(fitted, motion=Motion(*rounded(vector(motion)))) if motion else fitted

    def held_out(self) -> Iterator[Calibration]:
        """For each of the `observations`, a calibration that was fitted without it.

        Folds are runs of frames, since neighbours in a recording are nearly the same picture.
        """
        items = self.observations
        for fold in range(FOLDS):
            start, stop = (len(items) * edge // FOLDS for edge in (fold, fold + 1))
            calibration = self._fit([*items[:start], *items[stop:]], MIN_OBJECTS // 2)
            yield from [calibration] * (stop - start)

    def _fit(self, observations: Sequence[Observation], min_objects: int) -> Calibration:
        def started(selection: Selection) -> Tuning:
            _require_objects(observations, selection, min_objects)
            return Tuning(selection, scope=self._scope)

        started(Selection(0))
        # Corners are fitted to what is reported, and what is worth reporting depends on them.
        rough = started(Selection(rough_threshold(observations)))
        rough = fit_labels(observations, fit_corners(observations, rough))
        search = SelectionSearch(observations, rough, self._floor)
        best = search.for_pdq(rough.selection.score_threshold)
        pdq = replace(rough, selection=started(best).selection)

        threshold = min(pdq.selection.score_threshold, self._highest)
        robot = started(search.for_robot(threshold))
        robot = fit_labels(observations, fit_corners(observations, robot, unbiased=True))
        robot = centre_sides(observations, robot)

        robot, pdq = (fit_scale(observations, tuning, self._floor) for tuning in (robot, pdq))
        fit = Fit(robot, pdq)
        fits = joined(
            fit, self.classes, self._all, self.in_use if self.in_use.holds else Calibration()
        )
        return Calibration(self.binding, fits, self.in_use.motion, self.in_use.usual)


def _thinned(observations: Sequence[Observation]) -> Sequence[Observation]:
    """A long video's frames repeat each other, and would only make the fit slow."""
    objects = sum(len(item.truth.objects) for item in observations)
    stride = min(math.ceil(objects / _ENOUGH_OBJECTS), len(observations) // _ENOUGH_FRAMES)
    return observations[:: max(stride, 1)]


def _refuse_copies(observations: Sequence[Observation], in_use: Calibration) -> None:
    check = CopyCheck()
    for item in observations:
        check.add(item.truth, item.detections(in_use))
    check.refuse()


def _labels_end_at_the_border(observations: Sequence[Observation]) -> bool:
    """Tracking datasets label the hidden parts of an object too, even outside the image."""
    overhangs = [
        np.abs(item.truth.boxes - item.truth.boxes.clip(0, item.clusters.image_size * 2)).max(1)
        for item in observations
    ]
    outside = np.concatenate(overhangs) > _OVERHANG
    return bool(outside.sum() <= _OVERHANGING_SHARE * len(outside))


def _require_objects(observations: Sequence[Observation], selection: Selection, least: int) -> None:
    found = objects_found(observations, selection)
    if found < least:
        raise TooLittleData(
            f"too little data to calibrate: the detector finds {found} of the labelled objects in "
            f"{len(observations)} frames, and {least} are the least; label more frames, and check "
            "that their class names are the model's"
        )
