"""Fitting a Motion to labelled tracks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq, curve_fit

from augpod_ros.detections import Detections
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.frames import Frame
from augpod_ros.tracking.checking import Step, labelled_runs, misses_of
from augpod_ros.tracking.motion import SCALES, Motion
from augpod_ros.tracking.records import Floats

_LEAST_OBJECTS, _LEAST_BOXES = 5, 200  # one object's boxes largely repeat each other
_LAGS = (1, 2, 3, 5, 8, 13, 21, 34, 55)  # in an object's matched frames
_LAG_EDGES = np.geomspace(0.005, 5, 21)  # seconds
_LEAST_PAIRS = 50
_CLIP = 3.0  # sigmas; a few wild boxes would otherwise decide the correlation
_COVERAGE = 0.9


def fit_motion(pairs: Iterable[tuple[Frame, Detections | None]]) -> Motion | None:
    """From frames in order with their calibrated detections. None if too few have ids."""
    runs = list(labelled_runs(pairs))
    series = [errors for run in runs for errors in _error_series(run) if len(errors) > 1]
    if len(series) < _LEAST_OBJECTS or sum(map(len, series)) < _LEAST_BOXES:
        return None
    motion = _with_correlation(Motion(filtered_scale=1, predicted_scale=1), series)
    now, *ahead = misses_of(runs, motion).values()
    if len(now.errors) < _LEAST_BOXES:
        return None
    filtered = _scale_that_covers(lambda scale: now.coverage(scale) or 0)
    predicted = Motion().predicted_scale
    if ahead := [misses for misses in ahead if len(misses.errors) >= _LEAST_BOXES]:
        predicted = _scale_that_covers(
            lambda scale: float(np.mean([m.coverage(filtered, scale) or 0 for m in ahead]))
        )
    return replace(motion, filtered_scale=filtered, predicted_scale=predicted)


def _error_series(run: Sequence[Step]) -> list[Floats]:
    """For each object, a row for each detection: the stamp, and its sides' errors in sigmas."""
    series = defaultdict(list)
    for stamp, truth, detections in run:
        rows, objects = match_boxes(truth, detections)
        variances = detections.covariances[rows].diagonal(axis1=2, axis2=3).reshape(-1, 4)
        errors = (truth.boxes[objects] - detections.boxes[rows]) / np.sqrt(variances + 1e-6)
        for index, row in zip(objects, errors.clip(-_CLIP, _CLIP).tolist(), strict=True):
            series[truth.objects[index].track_id].append([stamp, *row])
    return [np.array(rows) for track_id, rows in series.items() if track_id is not None]


def _with_correlation(motion: Motion, series: list[Floats]) -> Motion:
    """Fits the correlation of one object's errors as a function of the time between them."""
    first = np.concatenate([rows[:-lag] for rows in series for lag in _LAGS])
    second = np.concatenate([rows[lag:] for rows in series for lag in _LAGS])
    gaps, a, b = second[:, 0] - first[:, 0], first[:, 1:], second[:, 1:]
    bins = _LAG_EDGES.searchsorted(gaps)
    counts, gap_sums, shared, whole = (
        np.bincount(bins, values)
        for values in (None, gaps, (a * b).sum(axis=1), (a * a + b * b).sum(axis=1) / 2)
    )
    used = (counts >= _LEAST_PAIRS) & (whole > 0)
    if used.sum() <= 3:
        return motion

    def correlation(gap: Floats, jitter: float, fading_share: float, time: float) -> Floats:
        return (1 - jitter) * (1 + fading_share * np.expm1(-gap / time))

    least, most = np.transpose(
        [Motion.rules()[n].bounds for n in ("jitter", "fading", "fading_time")]
    )
    (jitter, fading_share, time), _ = curve_fit(
        correlation,
        gap_sums[used] / counts[used],
        shared[used] / whole[used],
        (motion.jitter, 0.5, motion.fading_time),
        sigma=counts[used] ** -0.5,
        bounds=(least, most),
        max_nfev=10_000,
    )
    return replace(motion, jitter=jitter, fading=(1 - jitter) * fading_share, fading_time=time)


def _scale_that_covers(coverage: Callable[[float], float]) -> float:
    least, most = SCALES
    if coverage(least) >= _COVERAGE or coverage(most) <= _COVERAGE:
        return least if coverage(least) >= _COVERAGE else most
    ends = math.log(least), math.log(most)
    return math.exp(brentq(lambda log: coverage(math.exp(log)) - _COVERAGE, *ends, xtol=1e-3))
