"""What a rule and its options do to a frame before it is scored."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from augpod_ros.classes import BACKGROUND, CHALLENGE_CLASSES, class_key
from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.evaluation.labels import probabilities_for
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.truth import Truth

_CHALLENGE_NAMES = {class_key(name): name for name in (BACKGROUND, *CHALLENGE_CLASSES)} | {
    "stool": "chair"
}
_LEAST_LABEL_SUM = 0.5
_ROUNDING = 1e-3


def apply_rule(
    truth: Truth, detections: Detections, options: PdqOptions
) -> tuple[Truth, Detections]:
    if options.label_threshold:
        top = detections.label_probs.max(axis=1, initial=0)
        detections = detections[top > options.label_threshold]
    if options.set_cov is not None:
        covariances = np.tile(options.set_cov * np.eye(2), (len(detections), 2, 1, 1))
        detections = replace(detections, covariances=covariances)
    if options.is_challenge:
        return _challenge_truth(truth), _challenge_detections(detections)
    highest = detections.label_probs.max(initial=0)
    if highest > 1 + _ROUNDING:
        raise InputError(f"a label probability is {highest:g}, which is above 1")
    return truth, detections


@lru_cache(maxsize=1024)
def challenge_name(name: str) -> str:
    """The challenge's spelling of a class; empty for one that it does not have."""
    return _CHALLENGE_NAMES.get(class_key(name), "")


def _challenge_truth(truth: Truth) -> Truth:
    objects = tuple(
        replace(item, class_name=name)
        for item in truth.objects
        if (name := challenge_name(item.class_name)) in CHALLENGE_CLASSES
    )
    return replace(truth, class_names=CHALLENGE_CLASSES, objects=objects)


def _challenge_detections(detections: Detections) -> Detections:
    """Over the challenge's classes: those of little probability discarded, the rest normalised."""
    renamed = replace(detections, class_names=tuple(map(challenge_name, detections.class_names)))
    probabilities = probabilities_for((BACKGROUND, *CHALLENGE_CLASSES), renamed)
    sums = probabilities.sum(axis=1, keepdims=True)
    kept = sums[:, 0] > _LEAST_LABEL_SUM
    return Detections(
        detections.boxes[kept],
        detections.covariances[kept],
        (probabilities / np.maximum(sums, 1))[kept, 1:],
        CHALLENGE_CLASSES,
        track_ids=None if detections.track_ids is None else detections.track_ids[kept],
    )
