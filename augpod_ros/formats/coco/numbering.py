"""What the `image_id` and `category_id` of other people's COCO results refer to.

They should be the truth's. A detector that never saw the COCO file cannot know those: Ultralytics
writes each file's stem, and numbers the classes by position, from 0 or 1 according to its release.
"""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath

import numpy as np

from augpod_ros.classes import class_key
from augpod_ros.detections import box_iou
from augpod_ros.errors import InputError
from augpod_ros.formats.coco.reader import Entry, id_key
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.names import NameIndex, without_suffix
from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)

Categories = Mapping[int | str, str]
Finder = Callable[[Frame], str | None]  # the key of a frame's group of results

_FRAMES_COMPARED = 200
_SAME_OBJECT_IOU = 0.5


@dataclass(frozen=True)
class Numbering:
    groups: dict[str, list[Entry]]  # the results of each image
    finder: Callable[[], Finder]  # a fresh one for each pass over the frames
    meaning: str


def stem_id(name: str) -> int | str:
    """A file's stem, as a number if it is one. COCO's own ids are."""
    stem = without_suffix(PurePosixPath(name.replace("\\", "/")).name)
    return int(stem) if stem.isdecimal() else stem


def by_file_name(entries: list[Entry]) -> Numbering:
    return _by_name(_grouped(entries, "file_name"), "file names")


def read_numbering(
    frames: FrameSource, entries: list[Entry], categories: Categories
) -> tuple[Numbering, Categories]:
    """How to find each frame's results, and the class of each category id."""
    numberings, by_truth_ids = _image_numberings(frames, entries)
    numbering = numberings[0]
    if len(numberings) > 1:
        counts = [sum(_overlaps(frames, other).values()) for other in numberings]
        numbering = numberings[_clearly_best(counts)]
    if numbering is not numberings[0]:
        logger.info("the results' image ids fit the labels only as %s", numbering.meaning)
    if by_truth_ids and numbering is numberings[0]:
        return numbering, categories
    return numbering, _category_numbering(frames, numbering, categories)


def _image_numberings(frames: FrameSource, entries: list[Entry]) -> tuple[list[Numbering], bool]:
    """The readings that could hold, the likeliest first, and whether that is COCO's own."""
    names = frames.image_names or {
        id_key(frame.image_id): frame.name for frame in frames if frame.image_id is not None
    }
    if all(entry.get("file_name") for entry in entries):
        stated = {(id_key(entry.get("image_id")), str(entry["file_name"])) for entry in entries}
        if any(stem_id(names.get(key, "")) != stem_id(name) for key, name in stated):
            return [by_file_name(entries)], False
    groups = _grouped(entries, "image_id")
    by_stem = _by_stem(groups)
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


def _category_numbering(
    frames: FrameSource, numbering: Numbering, categories: Categories
) -> Categories:
    used = {id_key(entry["category_id"]) for group in numbering.groups.values() for entry in group}
    # Roboflow's first category is no class, and is left out of its YOLO exports.
    listed = [name for name in categories.values() if name in frames.class_names]
    readings: list[Categories] = [categories]
    for names in dict.fromkeys((tuple(categories.values()), tuple(listed))):
        readings += [dict(enumerate(names, start)) for start in (1, 0)]
    possible = [reading for reading in readings if used <= set(map(id_key, reading))]
    if len(possible) < 2:
        return (possible or readings)[0]
    overlaps = _overlaps(frames, numbering)
    counts = [
        sum(overlaps[id_key(number), class_key(name)] for number, name in reading.items())
        for reading in possible
    ]
    chosen = possible[_clearly_best(counts)]
    if chosen != categories:
        logger.info("the results number their classes in order, from %s", next(iter(chosen)))
    return chosen


def _clearly_best(counts: list[int]) -> int:
    """The first, unless another explains over twice as much: chance must not raise a score."""
    return counts.index(max(counts)) if max(counts) > 2 * counts[0] else 0


def _overlaps(frames: FrameSource, numbering: Numbering) -> Counter[tuple[str, str]]:
    """How many objects of each class have a result of each category id as their best match."""
    counts: Counter[tuple[str, str]] = Counter()
    find = numbering.finder()
    for frame in islice((frame for frame in frames if frame.truth), _FRAMES_COMPARED):
        group = numbering.groups.get(find(frame) or "")
        if group and frame.truth:
            boxes = np.array([entry["bbox"] for entry in group], np.float64).reshape(len(group), 4)
            boxes[:, 2:] += boxes[:, :2]
            scores = np.array([entry["score"] for entry in group], np.float64)
            near = box_iou(frame.truth.boxes, boxes) >= _SAME_OBJECT_IOU
            for item, row in zip(frame.truth.objects, near, strict=True):
                if row.any():
                    best = group[np.where(row, scores, -np.inf).argmax()]
                    counts[id_key(best["category_id"]), class_key(item.class_name)] += 1
    return counts


def _grouped(entries: list[Entry], key: str) -> dict[str, list[Entry]]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(id_key(entry[key]), []).append(entry)
    return groups


def _by_name(groups: dict[str, list[Entry]], meaning: str) -> Numbering:
    def finder() -> Finder:
        names = list(groups)
        index = NameIndex(names)
        return lambda frame: None if (found := index.take(frame)) is None else names[found]

    return Numbering(groups, finder, meaning)


def _by_stem(groups: dict[str, list[Entry]]) -> Numbering:
    """A stem that is a number has lost its leading zeros."""

    def finder() -> Finder:
        by_name = _by_name(groups, "").finder()
        return lambda frame: key if (key := str(stem_id(frame.name))) in groups else by_name(frame)

    return Numbering(groups, finder, "the stems of file names")


def _by_position(groups: dict[str, list[Entry]], start: int) -> Numbering:
    """For labels without ids, whose conversion to COCO numbered the pictures in order."""

    def finder() -> Finder:
        numbers: dict[str, int] = {}
        return lambda frame: str(numbers.setdefault(frame.name, start + len(numbers)))

    return Numbering(groups, finder, f"positions from {start}")
