"""Choosing the score threshold and the duplicate limits with the best PDQ."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from augpod_ros.evaluation.pdq.pairing import PdqTotals, pair_frame
from augpod_ros.uncertainty.calibration import Calibration, Selection
from augpod_ros.uncertainty.fitting.observations import LOWEST_THRESHOLD, Observation

_THRESHOLDS = expit(np.arange(logit(LOWEST_THRESHOLD) + 0.01, logit(0.995), 0.2)).round(3)
_OVERLAPS = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
# Removing more must earn this much PDQ: real objects overlap too, and noise must not hide them.
_WORTHWHILE = 0.001


def fit_selection(observations: Sequence[Observation], calibration: Calibration) -> Calibration:
    everything = replace(calibration, selection=Selection(0, duplicate_iou=1, rival_iou=1))
    pairs = [pair_frame(item.truth, item.detections(everything)) for item in observations]

    def pdq_curve(selection: Selection, thresholds: Sequence[float]) -> list[float]:
        totals = [PdqTotals() for _ in thresholds]
        for item, frame in zip(observations, pairs, strict=True):
            distinct, scores = selection.distinct(item.clusters), {}
            for total, threshold in zip(totals, thresholds, strict=True):
                kept = distinct & (item.clusters.scores >= threshold)
                if (count := int(kept.sum())) not in scores:
                    scores[count] = frame.match(kept)
                total.add(scores[count])
        return [total.pdq for total in totals]

    def with_best_threshold(selection: Selection) -> Selection:
        # The curve is flat and noisy near its top; its smoothed peak carries over to new frames.
        curve = gaussian_filter1d(pdq_curve(selection, _THRESHOLDS.tolist()), 1.5, mode="nearest")
        return replace(selection, score_threshold=_THRESHOLDS[curve.argmax()])

    selection = with_best_threshold(calibration.selection)
    for limit in ("duplicate_iou", "rival_iou"):
        choices = [selection.updated({limit: overlap}) for overlap in _OVERLAPS]
        scores = np.array([pdq_curve(choice, [choice.score_threshold])[0] for choice in choices])
        selection = choices[np.argmax(scores >= scores.max() - _WORTHWHILE)]
    return replace(calibration, selection=with_best_threshold(selection))
