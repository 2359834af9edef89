"""How far tracks and their predictions are from the labelled objects that they follow."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.evaluation.reliability import CornerTotals
from augpod_ros.frames import Frame
from augpod_ros.tracking.motion import Motion
from augpod_ros.tracking.records import Floats
from augpod_ros.tracking.tracker import Tracker
from augpod_ros.truth import Truth

HORIZONS = (0.0, 0.1, 0.3, 1.0)  # seconds
_SLACK = 0.5  # share of a horizon by which the nearest labelled frame may miss it


class Step(NamedTuple):
    stamp: float
    truth: Truth
    detections: Detections


class Misses(NamedTuple):
    """Of the boxes that were predicted for one horizon."""

    errors: Floats  # (N, 4): the true box less the predicted one
    filtered: Floats  # (N, 2, 2, 2): the track's covariances when the prediction was made
    gained: Floats  # (N, 2, 2, 2): what predicting added to them

    @classmethod
    def joined(cls, parts: "Iterable[Misses]") -> "Misses":
        nothing = np.zeros((0, 4)), np.zeros((0, 2, 2, 2)), np.zeros((0, 2, 2, 2))
        return cls(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def coverage(self, filtered_scale: float = 1, predicted_scale: float = 1) -> float | None:
        """The share of true corners inside their 90% ellipse."""
        totals = CornerTotals()
        totals.add(self.errors, filtered_scale * self.filtered + predicted_scale * self.gained)
        return totals.coverage(0.9)


def labelled_runs(pairs: Iterable[tuple[Frame, Detections | None]]) -> Iterator[list[Step]]:
    """The stamped, labelled and answered frames of each sequence whose labels have ids."""
    for _, sequence in groupby(pairs, lambda pair: pair[0].sequence):
        steps = [
            Step(frame.stamp_ns / 1e9, frame.truth, detections)
            for frame, detections in sequence
            if frame.stamp_ns is not None and frame.truth and detections is not None
        ]
        if any(item.track_id is not None for step in steps for item in step.truth.objects):
            yield sorted(steps, key=lambda step: step.stamp)


def misses_of(runs: Iterable[Sequence[Step]], motion: Motion | None) -> dict[float, Misses]:
    """For each of the HORIZONS.

    A track's object is the one that it last lay on. Every prediction is held against that object's
    box, however far away it turns out to be.
    """
    parts: dict[float, list[Misses]] = {horizon: [] for horizon in HORIZONS}
    for run in runs:
        for horizon, misses in _run_misses(run, Tracker(motion)):
            parts[horizon].append(misses)
    return {horizon: Misses.joined(parts[horizon]) for horizon in HORIZONS}


def _run_misses(run: Sequence[Step], tracker: Tracker) -> Iterator[tuple[float, Misses]]:
    stamps = np.array([step.stamp for step in run])
    boxes: list[dict[int | None, tuple[float, ...]]] = [
        {item.track_id: item.box for item in step.truth.objects if item.track_id is not None}
        for step in run
    ]
    followed: dict[int, int | None] = {}
    for stamp, truth, detections in run:
        tracker.update(detections, stamp, (truth.width, truth.height))
        now = tracker.predict(stamp)
        for row, index in zip(*match_boxes(truth, now.as_detections()), strict=True):
            followed[now.ids[row]] = truth.objects[index].track_id
        for horizon in HORIZONS:
            later = min(int(stamps.searchsorted(stamp + horizon)), len(run) - 1)
            if later and stamps[later] + stamps[later - 1] > 2 * (stamp + horizon):
                later -= 1
            if abs(stamps[later] - stamp - horizon) > _SLACK * horizon:
                continue
            ahead = tracker.predict(stamps[later]) if horizon else now
            lasting = np.intersect1d(now.ids, ahead.ids).tolist()
            ids = [n for n in lasting if followed.get(n) in boxes[later]]
            true = np.reshape([boxes[later][followed[n]] for n in ids], (-1, 4))
            filtered, rows = now.covariances[now.ids.searchsorted(ids)], ahead.ids.searchsorted(ids)
            gained = ahead.covariances[rows] - filtered
            yield horizon, Misses(true - ahead.boxes[rows], filtered, gained)
