"""Which class a number means, in results that were written without a look at the labels."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import class_key
from augpod_ros.detections import box_iou
from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import id_key
from augpod_ros.truth import Truth

logger = logging.getLogger(__name__)

Categories = Mapping[int | str, str]
# How many objects of a class (by its key) have as their best box one with a class number.
Overlaps = Counter[tuple[str, str]]

_FRAMES_COMPARED = 200
_SAME_OBJECT_IOU = 0.5


class NumberedBoxes(NamedTuple):
    boxes: NDArray[np.float64]
    scores: NDArray[np.float64]
    numbers: list[str]


def count_overlaps(frames: Iterable[tuple[Truth, NumberedBoxes]]) -> Overlaps:
    counts: Overlaps = Counter()
    for truth, (boxes, scores, numbers) in islice(frames, _FRAMES_COMPARED):
        near = box_iou(truth.boxes, boxes) >= _SAME_OBJECT_IOU
        for item, row in zip(truth.objects, near, strict=True):
            if row.any():
                best = np.where(row, scores, -np.inf).argmax()
                counts[numbers[best], class_key(item.class_name)] += 1
    return counts


def clearly_best(counts: Sequence[int]) -> int:
    """The first, unless another explains over twice as much: chance must not raise a score."""
    return counts.index(max(counts)) if max(counts) > 2 * counts[0] else 0


def numbered(names: Iterable[str], start: int = 0) -> Categories:
    return {number: name for number, name in enumerate(names, start) if name}


def choose_classes(
    used: set[str],
    stated: Categories,
    guesses: Sequence[Categories],
    overlaps: Callable[[], Overlaps],
) -> Categories:
    """The `stated` meaning of the `used` numbers, unless the boxes clearly bear out a guess."""
    readings = [one for one in (stated, *guesses) if one and used <= set(map(id_key, one))]
    found = overlaps() if readings else Counter()
    counts = [
        sum(found[id_key(number), class_key(name)] for number, name in reading.items())
        for reading in readings
    ]
    if readings and readings[0] is stated and clearly_best(counts) == 0:
        return stated
    if 2 * max(counts, default=0) > found.total():
        chosen = readings[counts.index(max(counts))]
        shown = [f"{number} is {name}" for number, name in chosen.items() if str(number) in used]
        logger.info("going by the boxes, in the results class %s", ", ".join(shown[:5]))
        return chosen
    if stated:
        return stated
    raise InputError(
        "its class numbers mean nothing without their COCO file or list of names; give --truth "
        "or --detections-classes"
    )
