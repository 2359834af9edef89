"""Choosing the score threshold and the duplicate limits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from augpod_ros.detections import WEAKEST_SCORE
from augpod_ros.evaluation.pdq.pairing import pair_frame
from augpod_ros.uncertainty.fitting.observations import Observation, objects_found
from augpod_ros.uncertainty.tuning import EVERYTHING, Selection, Tuning

_THRESHOLDS = expit(np.arange(logit(WEAKEST_SCORE) + 0.01, logit(0.995), 0.2)).round(3)
_OVERLAPS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
# Removing more must earn this much PDQ: real objects overlap too, and noise must not hide them.
_WORTHWHILE = 0.001
_BEARABLE_LOSS = 0.002  # the share of found objects that a robot gives up to be rid of repeats


def rough_threshold(observations: Sequence[Observation]) -> float:
    """Near PDQ's best, before there are corners to score: it counts each match as perfect."""
    usual = Selection(0)
    scores = [item.clusters.scores[item.kept(usual)] for item in observations]
    hits = [item.clusters.scores[item.matches(usual)[0]] for item in observations]
    objects = sum(len(item.truth.objects) for item in observations)
    reported, found = (
        (np.concatenate(values) >= _THRESHOLDS[:, None]).sum(axis=1) for values in (scores, hits)
    )
    return float(_THRESHOLDS[np.argmax(found / (objects + reported - found))])


class SelectionSearch:
    """Scores every pair once, with the tuning's corners. Each selection is then cheap to try."""

    def __init__(self, observations: Sequence[Observation], tuning: Tuning, floor: float) -> None:
        everything = replace(tuning, selection=EVERYTHING)
        self.observations = observations
        self.pairs = [pair_frame(item.truth, item.tuned(everything)) for item in observations]
        self._totals: list[dict[bytes, tuple[float, float]]] = [{} for _ in observations]
        # Nothing is known of scores under the floor, where stored detections were cut.
        self.thresholds = np.unique(_THRESHOLDS.clip(min=floor)).tolist()

    def for_pdq(self, threshold: float) -> Selection:
        """The threshold is a first guess."""
        selection = self._with_best_limits(threshold, least_found=0)
        # The curve is flat and noisy near its top; its smoothed peak carries over to new frames.
        choices = [replace(selection, score_threshold=value) for value in self.thresholds]
        curve = gaussian_filter1d([self._pdq(choice) for choice in choices], 1.5, mode="nearest")
        return choices[curve.argmax()]

    def for_robot(self, threshold: float) -> Selection:
        """At this threshold, with limits that remove repeats and hardly any object."""
        most = objects_found(self.observations, replace(EVERYTHING, score_threshold=threshold))
        return self._with_best_limits(threshold, (1 - _BEARABLE_LOSS) * most)

    def _with_best_limits(self, threshold: float, least_found: float) -> Selection:
        selection = replace(EVERYTHING, score_threshold=threshold)
        for limit in ("duplicate_iou", "rival_iou"):
            choices = [selection]
            for choice in (selection.updated({limit: overlap}) for overlap in _OVERLAPS):
                if least_found and objects_found(self.observations, choice) < least_found:
                    break
                choices.append(choice)
            scores = np.array([self._pdq(choice) for choice in choices])
            selection = choices[np.argmax(scores >= scores.max() - _WORTHWHILE)]
        return selection

    def _pdq(self, selection: Selection) -> float:
        totals = []
        for item, frame, known in zip(self.observations, self.pairs, self._totals, strict=True):
            kept = item.kept(selection)
            if (key := kept.tobytes()) not in known:
                score = frame.match(kept)
                known[key] = score.qualities[:, 0].sum(), score.lost
            totals.append(known[key])
        won, lost = np.sum(totals, axis=0)
        return float(won / (won + lost))
