"""Which class a number means, in results that were written without a look at the labels."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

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


class NumberedClasses:
    """The classes of some categories, of which two may be one class."""

    def __init__(self, categories: Categories) -> None:
        self.names = tuple(dict.fromkeys(categories.values()))
        column_of = {name: column for column, name in enumerate(self.names)}
        self._columns = {id_key(number): column_of[name] for number, name in categories.items()}

    def columns(self, numbers: Sequence[str]) -> list[int]:
        if unknown := [number for number in numbers if number not in self._columns]:
            raise InputError(f"category_id {unknown[0]} is not among the known categories")
        return [self._columns[number] for number in numbers]

    def shared_out(self, columns: list[int], scores: NDArray[np.float64]) -> NDArray[np.float64]:
        """As in the official evaluator, the other classes share what a score leaves."""
        rest = np.maximum(1 - scores, 0) / max(len(self.names) - 1, 1)
        label_probs = np.repeat(rest[:, None], len(self.names), axis=1)
        label_probs[np.arange(len(columns)), columns] = scores
        return label_probs

    def gathered(self, all_scores: Sequence[float]) -> NDArray[Any]:
        """From one score for each category to one for each class."""
        if len(all_scores) != len(self._columns):
            raise InputError(
                f"all_scores has {len(all_scores)} values for {len(self._columns)} categories"
            )
        return np.bincount(list(self._columns.values()), np.array(all_scores, np.float64))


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
