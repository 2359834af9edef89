"""Detections' label probabilities, read in terms of the truth's classes."""

from collections import Counter, defaultdict
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import class_key, spelling_key
from augpod_ros.detections import Detections
from augpod_ros.truth import Truth

ABSENT = -1


@lru_cache(maxsize=64)
def class_columns(wanted: tuple[str, ...], available: tuple[str, ...]) -> NDArray[np.int64]:
    """The index in `available` of each wanted class, or ABSENT. Of two synonyms the later wins."""
    by_key = {class_key(name): index for index, name in enumerate(available)}
    by_name = {name: index for index, name in enumerate(available)}
    uses = Counter(map(class_key, wanted))
    # Labels that tell a 'sofa' from a 'couch' are taken at their word.
    columns = [
        by_key.get(class_key(name)) if uses[class_key(name)] == 1 else by_name.get(name)
        for name in wanted
    ]
    return np.array([ABSENT if column is None else column for column in columns], np.int64)


def probabilities_for(class_names: tuple[str, ...], detections: Detections) -> NDArray[np.float64]:
    """(detections, classes); 0 for a class that the detector does not know."""
    padded = np.zeros((len(detections), len(detections.class_names) + 1))
    padded[:, :ABSENT] = detections.label_probs
    for twins in _twins(detections.class_names):
        padded[:, twins] = padded[:, twins].sum(axis=1, keepdims=True).clip(max=1)
    return padded[:, class_columns(class_names, detections.class_names)]


@lru_cache(maxsize=64)
def _twins(names: tuple[str, ...]) -> list[list[int]]:
    """The columns of each class that is listed more than once, however it is spelt."""
    columns = defaultdict(list)
    for index, name in enumerate(names):
        columns[spelling_key(name)].append(index)
    return [twins for twins in columns.values() if len(twins) > 1]


def truth_classes(truth: Truth) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    """The labelled classes, with any that only an object names, and each object's index in them."""
    names = truth.class_names
    for item in truth.objects:
        if item.class_name not in names:
            names = (*names, item.class_name)
    return names, np.array([names.index(item.class_name) for item in truth.objects], np.int64)


def stated_classes(class_names: tuple[str, ...], detections: Detections) -> NDArray[np.int64]:
    """The index in `class_names` of each detection's own class, or ABSENT."""
    return class_columns(detections.class_names, class_names)[detections.class_ids]


def stated_probabilities(detections: Detections) -> NDArray[np.float64]:
    """Each detection's probability for its own class. Unlike `scores`, every format keeps this."""
    return detections.label_probs[np.arange(len(detections)), detections.class_ids]
