"""COCO result lists, with the PDQ evaluator's `all_scores` and `covars`."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import COCO_SLOTS, class_key
from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.coco.identities import Entry
from augpod_ros.formats.coco.numbering import by_file_name, read_numbering, stem_id
from augpod_ros.formats.core.class_numbers import Categories, NumberedClasses
from augpod_ros.formats.core.documents import (
    FORMAT_VERSION,
    VERSION_KEY,
    check_version,
    id_key,
    located,
    to_json,
)
from augpod_ros.formats.core.frame_source import FrameSource, Pair
from augpod_ros.formats.core.sizes import check_stated_size, picture_size
from augpod_ros.formats.core.tracks import TrackNumbers, with_track_keys
from augpod_ros.formats.rvc1.submissions import NO_COVARIANCES
from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)

_EMPTY_KEY = "empty_frames"


def result_pairs(
    frames: FrameSource,
    entries: list[Entry],
    path: Path,
    box_plus_one: bool,
    class_names: Categories,
) -> Iterator[Pair]:
    """A frame without results is empty, except that a file of ours lists its empty ones."""
    with located(path):
        check_version(entries[0] if entries else None)
        # Ours hold names, and so do not depend on the ids of the dataset that they were made for.
        are_ours = all("class_probs" in entry for entry in entries)
        if are_ours:
            numbering, categories = by_file_name(frames, entries), frames.categories
        else:
            numbering, categories = read_numbering(frames, entries, class_names)
        usual = tuple(entries[0]["class_probs"]) if entries and are_ours else None
        last = entries[-1] if entries else {}
        empty = frames.name_index(map(str, last[_EMPTY_KEY])) if _EMPTY_KEY in last else None
        tracks = TrackNumbers() if any("track_id" in entry for entry in entries) else None
    classes, groups, find = NumberedClasses(categories), dict(numbering.groups), numbering.finder()
    for frame in frames:
        with located(f"{path}: {frame.name}"):
            group = groups.pop(find(frame) or "", [])
            if usual is None:
                detections = _numbered_detections(group, classes, box_plus_one)
            else:
                detections = _named_detections(group, usual, box_plus_one)
                check_stated_size(frame, group[0].get("image_size") if group else None)
            if tracks:
                detections = tracks.given_to(detections, group)
            # The index must be offered every frame, since it may go by position.
            is_answered = empty is None or empty.take(frame) is not None or bool(group)
        yield frame, detections if is_answered else None
    if left := sum(map(len, groups.values())):
        example = next(iter(groups))
        if left == len(entries):
            raise InputError(f"{path}: none of its images, such as '{example}', is in the input")
        logger.warning(
            "%s: %d results are for images that the input lacks, such as '%s'", path, left, example
        )


def results_in_dataset(document: Entry, path: Path) -> tuple[list[Entry], Categories]:
    """Some tools write detections as a dataset whose annotations have scores."""
    with located(path):
        if not all("score" in entry for entry in document["annotations"]):
            raise InputError("its annotations have no scores; give labels with --truth")
        names = {id_key(image["id"]): image["file_name"] for image in document["images"]}
        entries = [
            entry | {"file_name": names[id_key(entry["image_id"])]}
            for entry in document["annotations"]
        ]
        return entries, {entry["id"]: str(entry["name"]) for entry in document["categories"]}


def write_results(pairs: Iterable[Pair], path: Path, categories: Categories) -> None:
    """A list has no head, so its last entry names the frames in which nothing was found."""
    empty: list[str] = []
    held: Entry = {}
    with path.open("w") as stream:
        stream.write("[\n")
        for frame, detections in pairs:
            if detections is not None and not len(detections):
                empty.append(frame.name)
            elif detections:
                known = categories or _own_categories(detections.class_names)
                for entry in with_track_keys(_entries(frame, detections, known), detections):
                    stream.write(to_json(held) + ",\n" if held else "")
                    held = entry
        if held:
            stream.write(to_json(held | {_EMPTY_KEY: empty}) + "\n")
        stream.write("]\n")


def _geometry(group: list[Entry], box_plus_one: bool) -> tuple[NDArray[np.float64], list[Any]]:
    if any(len(entry["bbox"]) != 4 for entry in group):
        raise InputError("a bbox is not x, y, width, height")
    boxes = np.array([entry["bbox"] for entry in group], np.float64).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2] + box_plus_one
    return boxes, [entry.get("covars") or NO_COVARIANCES for entry in group]


def _named_detections(group: list[Entry], usual: tuple[str, ...], box_plus_one: bool) -> Detections:
    names = tuple({name: None for entry in group for name in entry["class_probs"]}) or usual
    label_probs = [[entry["class_probs"].get(name, 0) for name in names] for entry in group]
    return Detections(*_geometry(group, box_plus_one), label_probs, names)


def _numbered_detections(
    group: list[Entry], classes: NumberedClasses, box_plus_one: bool
) -> Detections:
    columns = classes.columns([id_key(entry["category_id"]) for entry in group])
    scores = np.array([float(entry["score"]) for entry in group])
    label_probs = classes.shared_out(columns, scores)
    for row, entry in zip(label_probs, group, strict=True):
        if entry.get("all_scores") is not None:
            row[:] = classes.gathered(entry["all_scores"])
    return Detections(*_geometry(group, box_plus_one), label_probs, classes.names, columns, scores)


def _own_categories(class_names: Sequence[str]) -> Categories:
    """For an input that has no categories: COCO's ids if the classes are COCO's."""
    coco_ids = {class_key(name): number for number, name in enumerate(COCO_SLOTS) if name}
    if all(class_key(name) in coco_ids for name in class_names):
        return {number: COCO_SLOTS[number] for number in coco_ids.values()}
    return dict(enumerate(class_names, start=1))


def _entries(frame: Frame, detections: Detections, categories: Categories) -> Iterator[Entry]:
    ids = list(categories)
    column_of = {class_key(name): column for column, name in enumerate(categories.values())}
    all_scores = np.zeros((len(detections), len(ids)))
    for source, name in enumerate(detections.class_names):
        if class_key(name) in column_of:
            all_scores[:, column_of[class_key(name)]] = detections.label_probs[:, source]
    known = {"image_size": picture_size(frame), "stamp_ns": frame.stamp_ns}
    for row, (x1, y1, x2, y2) in enumerate(detections.boxes.tolist()):
        top = int(all_scores[row].argmax())
        label_probs = detections.label_probs[row].tolist()
        yield {
            VERSION_KEY: FORMAT_VERSION,
            "image_id": stem_id(frame.name) if frame.image_id is None else frame.image_id,
            "file_name": frame.name,
            "category_id": ids[top],
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "score": float(all_scores[row, top]),
            "all_scores": all_scores[row].tolist(),
            "covars": detections.covariances[row].tolist(),
            "class_probs": dict(zip(detections.class_names, label_probs, strict=True)),
            **{key: value for key, value in known.items() if value is not None},
        }
