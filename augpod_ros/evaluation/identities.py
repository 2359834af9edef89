"""Whether objects keep their ids: HOTA (Luiten et al., IJCV 2021) and IDF1, from TrackEval."""

import contextlib
import io
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from augpod_ros.detections import NO_TRACK, Detections, box_iou
from augpod_ros.evaluation.labels import ABSENT, stated_classes, truth_classes
from augpod_ros.evaluation.matching import Integers, matched_or_nowhere
from augpod_ros.truth import Truth

_MOST_IDS = 5000  # of one class in one sequence; TrackEval's memory grows with their square


class _Step(NamedTuple):
    """One class in one frame."""

    true_ids: Integers
    true_boxes: NDArray[np.float64]
    ids: Integers
    boxes: NDArray[np.float64]


@dataclass(frozen=True)
class IdentityScores:
    """`values` is empty unless truth and results both have ids, or if `obstacle` says why."""

    values: dict[str, float] = field(default_factory=dict)
    obstacle: str = ""


class IdentityTotals:
    """Classes and sequences are matched apart and then pooled. Keeps 40 bytes for each box."""

    def __init__(self) -> None:
        self._steps: defaultdict[tuple[str, str], list[_Step]] = defaultdict(list)
        self._has_true_ids = self._has_ids = False
        self._repeated_in = ""

    def add(self, sequence: str, name: str, truth: Truth, detections: Detections) -> None:
        true_ids = np.array(
            [NO_TRACK if o.track_id is None or o.is_crowd else o.track_id for o in truth.objects],
            np.int64,
        )
        ids = detections.track_ids
        ids = np.full(len(detections), NO_TRACK) if ids is None else ids
        has_true_ids, has_ids = (true_ids != NO_TRACK).any(), (ids != NO_TRACK).any()
        if not (has_true_ids or has_ids):
            return
        self._has_true_ids |= has_true_ids
        self._has_ids |= has_ids

        class_names, true_classes = truth_classes(truth)
        classes, true_boxes = stated_classes(class_names, detections), truth.boxes
        for index in {*true_classes.tolist(), *classes.tolist()} - {ABSENT}:
            objects = (true_classes == index) & (true_ids != NO_TRACK)
            rows = np.flatnonzero((classes == index) & (ids != NO_TRACK))
            # A crowd, or an object that was given no id, can judge no track.
            regions = true_boxes[(true_classes == index) & ~objects]
            if len(regions):
                rows = rows[
                    matched_or_nowhere(detections.boxes[rows], true_boxes[objects], regions)
                ]
            step = _Step(true_ids[objects], true_boxes[objects], ids[rows], detections.boxes[rows])
            if any(len(set(each.tolist())) < len(each) for each in (step.true_ids, step.ids)):
                self._repeated_in = self._repeated_in or name
            if objects.any() or len(rows):
                self._steps[sequence, class_names[index]].append(step)

    def scores(self) -> IdentityScores:
        if not (self._has_true_ids and self._has_ids):
            return IdentityScores()
        if self._repeated_in:
            return IdentityScores(obstacle=f"an id occurs twice in frame '{self._repeated_in}'")
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # it prints what it cannot import
                from trackeval.metrics import HOTA, Identity
        except ImportError as error:
            return IdentityScores(
                obstacle=f"TrackEval cannot be imported ({error}); docs/evaluating.md says how "
                "to install it"
            )
        hota, identity = HOTA(), Identity({"PRINT_CONFIG": False})
        hotas, identities = {}, {}
        for key, steps in self._steps.items():
            data = _as_trackeval_takes(steps)
            if data["num_gt_ids"] + data["num_tracker_ids"] > _MOST_IDS:
                return IdentityScores(obstacle=f"a sequence has over {_MOST_IDS} ids of one class")
            hotas[key], identities[key] = hota.eval_sequence(data), identity.eval_sequence(data)
        pooled = hota.combine_sequences(hotas) | identity.combine_sequences(identities)
        names = "HOTA", "DetA", "AssA", "IDF1"
        return IdentityScores({name.lower(): float(np.mean(pooled[name])) for name in names})


def _as_trackeval_takes(steps: list[_Step]) -> dict[str, Any]:
    data: dict[str, Any] = {"similarity_scores": [box_iou(s.true_boxes, s.boxes) for s in steps]}
    sides = {"gt": [step.true_ids for step in steps], "tracker": [step.ids for step in steps]}
    for side, ids in sides.items():
        known = np.unique(np.concatenate(ids))
        data[f"{side}_ids"] = [known.searchsorted(each) for each in ids]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(known), sum(map(len, ids))
    return data
