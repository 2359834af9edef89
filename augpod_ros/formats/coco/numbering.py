"""What the `image_id` and `category_id` of other people's COCO results refer to.

They should be the truth's. A detector that never saw the COCO file cannot know those: Ultralytics
writes each file's stem, and numbers the classes by position, from 0 or 1 according to its release.
"""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np

from augpod_ros.classes import COCO_CLASSES, COCO_SLOTS
from augpod_ros.errors import InputError
from augpod_ros.formats.coco.identities import Entry
from augpod_ros.formats.core.class_numbers import (
    Categories,
    NumberedBoxes,
    Overlaps,
    choose_classes,
    clearly_best,
    count_overlaps,
    numbered,
)
from augpod_ros.formats.core.documents import id_key
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.names import without_suffix
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth

logger = logging.getLogger(__name__)

Finder = Callable[[Frame], str | None]  # the key of a frame's group of results


@dataclass(frozen=True)
class Numbering:
    groups: dict[str, list[Entry]]  # the results of each image
    finder: Callable[[], Finder]  # a fresh one for each pass over the frames
    meaning: str


def stem_id(name: str) -> int | str:
    """A file's stem, as a number if it is one. COCO's own ids are."""
    stem = without_suffix(PurePosixPath(name.replace("\\", "/")).name)
    return int(stem) if stem.isdecimal() else stem


def by_file_name(frames: FrameSource, entries: list[Entry]) -> Numbering:
    return _by_name(frames, _grouped(entries, "file_name"))


def read_numbering(
    frames: FrameSource, entries: list[Entry], given: Categories
) -> tuple[Numbering, Categories]:
    """How to find each frame's results, and the class of each category id unless it is `given`."""
    numberings, by_truth_ids = _image_numberings(frames, entries)
    numbering = numberings[0]
    if len(numberings) > 1:
        counts = [_overlaps(frames, other).total() for other in numberings]
        numbering = numberings[clearly_best(counts)]
    if numbering is not numberings[0]:
        logger.info("going by the boxes, the results' image ids are %s", numbering.meaning)
    elif by_truth_ids and frames.categories and not given:
        return numbering, frames.categories
    # Roboflow's first category is no class, and is left out of its YOLO exports.
    lists = [given.values()] if given else [frames.categories.values(), frames.class_names]
    guesses = [numbered(names, start) for names in lists for start in (1, 0)]
    if not given:
        guesses += [numbered(COCO_SLOTS), numbered(COCO_CLASSES, 1), numbered(COCO_CLASSES)]
    used = {id_key(entry["category_id"]) for entry in entries}
    stated = given or frames.categories
    return numbering, choose_classes(used, stated, guesses, lambda: _overlaps(frames, numbering))


def _image_numberings(frames: FrameSource, entries: list[Entry]) -> tuple[list[Numbering], bool]:
    """The readings that could hold, the likeliest first, and whether that is COCO's own."""
    names = frames.image_names or {
        id_key(frame.image_id): frame.name for frame in frames if frame.image_id is not None
    }
    if all(entry.get("file_name") for entry in entries):
        stated = {(id_key(entry.get("image_id")), str(entry["file_name"])) for entry in entries}
        if any(stem_id(names.get(key, "")) != stem_id(name) for key, name in stated):
            return [by_file_name(frames, entries)], False
    groups = _grouped(entries, "image_id")
    by_stem = _by_stem(frames, groups)
    if not names:
        return [by_stem, *(_by_position(groups, start) for start in (0, 1))], False
    by_id = Numbering(groups, lambda: lambda frame: id_key(frame.image_id), "COCO ids")
    known = groups.keys() & names.keys()
    if len(known) == len(groups) and all(key == str(stem_id(names[key])) for key in known):
        return [by_id], True
    find = by_stem.finder()
    try:
        stems = {find(Frame(name)) for name in names.values()} & groups.keys()
    except InputError:  # two folders hold files of one name
        stems = set()
    if len(stems) > len(known):
        return [by_stem, by_id], False
    return [by_id, by_stem] if stems else [by_id], True


def _overlaps(frames: FrameSource, numbering: Numbering) -> Overlaps:
    def compared() -> Iterator[tuple[Truth, NumberedBoxes]]:
        find = numbering.finder()
        for frame in frames:
            group = numbering.groups.get(find(frame) or "", [])
            if frame.truth and frame.truth.objects:
                boxes = np.array([entry["bbox"] for entry in group], float).reshape(len(group), 4)
                boxes[:, 2:] += boxes[:, :2]
                scores = np.array([entry["score"] for entry in group], float)
                numbers = [id_key(entry["category_id"]) for entry in group]
                yield frame.truth, NumberedBoxes(boxes, scores, numbers)

    return count_overlaps(compared())


def _grouped(entries: list[Entry], key: str) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(id_key(entry[key]), []).append(entry)
    return groups


def _by_name(frames: FrameSource, groups: dict[str, list[Entry]]) -> Numbering:
    def finder() -> Finder:
        names = list(groups)
        index = frames.name_index(names)
        return lambda frame: None if (found := index.take(frame)) is None else names[found]

    return Numbering(groups, finder, "file names")


def _by_stem(frames: FrameSource, groups: dict[str, list[Entry]]) -> Numbering:
    """A stem that is a number has lost its leading zeros."""

    def finder() -> Finder:
        by_name = _by_name(frames, groups).finder()
        return lambda frame: key if (key := str(stem_id(frame.name))) in groups else by_name(frame)

    return Numbering(groups, finder, "the stems of file names")


def _by_position(groups: dict[str, list[Entry]], start: int) -> Numbering:
    """For labels without ids, whose conversion to COCO numbered the pictures in order."""

    def finder() -> Finder:
        numbers: dict[str, int] = {}
        return lambda frame: str(numbers.setdefault(frame.name, start + len(numbers)))

    return Numbering(groups, finder, f"positions from {start}")
