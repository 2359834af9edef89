"""YOLO's predictions: a text file for each picture in which it found something."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import COCO_CLASSES
from augpod_ros.common.name_lists import read_names
from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.class_numbers import (
    Categories,
    NumberedBoxes,
    NumberedClasses,
    choose_classes,
    count_overlaps,
    numbered,
)
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.frame_source import FrameSource, Pair
from augpod_ros.formats.core.shapes import box_around
from augpod_ros.formats.core.sizes import picture_size
from augpod_ros.formats.core.tree import Tree
from augpod_ros.formats.core.video_names import CVAT_FRAME, VIDEO_SUFFIXES
from augpod_ros.formats.yolo.classes import NAME_LISTS, names_file
from augpod_ros.formats.yolo.rows import (
    Row,
    class_number,
    first_row,
    read_rows,
    scaled_box,
    scaled_outline,
)
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth

logger = logging.getLogger(__name__)

_POSE_VALUES = 4 + 17 * 3  # a box, and COCO's keypoints
_TELLING_FRAMES = 20  # fewer end at such a fraction by chance


def prediction_files(folder: Path) -> dict[str, str]:
    """By the name of their picture. Ultralytics puts them in labels/ of a run's folder."""
    root = folder / "labels" if (folder / "labels").is_dir() else folder
    files = (file for file in Tree(root).files(".txt") if not file.lower().endswith(NAME_LISTS))
    return {os.path.relpath(file, root)[:-4]: file for file in files}


def holds_predictions(folder: Path) -> bool:
    return any(map(first_row, prediction_files(folder).values()))


def prediction_pairs(frames: FrameSource, folder: Path, given: Categories) -> Iterator[Pair]:
    """A frame without a file is one in which nothing was found."""
    predictions, own = _Predictions(folder, frames.path), names_file(folder, 0)
    stated = given or numbered(read_names(own) if own else ())
    with located(folder):
        classes = NumberedClasses(stated or predictions.classes_by(frames))
    _check_stride(folder, predictions.names, frames)
    index = frames.name_index(predictions.names)
    for frame in frames:
        with located(folder):
            found = index.take(frame)
        with located(folder if found is None else predictions.files[found]):
            detections = predictions.detections(frame, found, classes)
        yield frame, detections
    if len(left := index.left_over()) == len(predictions.names):
        raise InputError(f"{folder}: none of its files, such as '{left[0]}', is of the input")
    if left:
        logger.warning(
            "%s: %d files, such as '%s', are of no frame of the input", folder, len(left), left[0]
        )


class _Predictions:
    """A row has a class and coordinates, then maybe a score, then maybe a track."""

    def __init__(self, folder: Path, source: Path) -> None:
        by_name = prediction_files(folder)
        self.names, self.files = (
            [_frame_name(name, source) for name in by_name],
            list(by_name.values()),
        )
        self._numbers: set[str] = set()
        lengths, ends, total, outside = set(), set(), 0, np.zeros(2, np.int64)
        for file in self.files:  # read twice, since all their rows would not fit in memory
            rows = _rows(file)
            with located(file):
                self._numbers |= {str(class_number(row[0])) for row in rows}
                total, outside = total + len(rows), outside + _outside(rows)
            lengths |= {len(row) - 1 for row in rows}
            ends |= {min(row[-1], "2", key=float) if row[-1].isdecimal() else "" for row in rows}
        if outside[0] > max(2 * outside[1], total // 10):
            raise InputError(f"{folder}: its rows have the score before the box; YOLO puts it last")
        self._is_pose = len(lengths) == 1 and 0 <= min(lengths) - _POSE_VALUES <= 2
        self._has_tracks = min(lengths) > 4 and "" not in ends and ("2" in ends or lengths == {6})
        spare = {(length + self._is_pose + self._has_tracks) % 2 for length in lengths}
        if len(spare) > 1 or min(lengths) < 4:
            raise InputError(f"{folder}: its rows are not all a class, a shape and a score")
        self._has_scores = spare == {1}
        if not self._has_scores:
            logger.warning("%s: has no scores (save_conf), so each is taken as 1", folder)

    def classes_by(self, frames: FrameSource) -> Categories:
        """The model was trained on labels like these, or on COCO."""

        def compared() -> Iterator[tuple[Truth, NumberedBoxes]]:
            index = frames.name_index(self.names)
            for frame in frames:
                if (found := index.take(frame)) is not None and frame.truth:
                    with located(self.names[found]):
                        boxes = self._boxes(_rows(self.files[found]), frame)
                    yield frame.truth, boxes

        # Roboflow's first category is no class, and is left out of its YOLO exports.
        listed = [name for name in frames.categories.values() if name in frames.class_names]
        stated = numbered(listed) if self._numbers <= set(map(str, range(len(listed)))) else {}
        guesses = [
            numbered(names)
            for names in (frames.class_names, sorted(frames.class_names), COCO_CLASSES)
        ]
        return choose_classes(self._numbers, stated, guesses, lambda: count_overlaps(compared()))

    def detections(self, frame: Frame, found: int | None, classes: NumberedClasses) -> Detections:
        rows = [] if found is None else _rows(self.files[found])
        boxes, scores, numbers = self._boxes(rows, frame)
        if ((scores < 0) | (scores > 1)).any():
            raise InputError("a score lies outside 0 to 1")
        columns = classes.columns(numbers)
        return Detections(
            boxes,
            np.zeros((len(rows), 2, 2, 2)),
            classes.shared_out(columns, scores),
            classes.names,
            columns,
            scores,
            track_ids=[int(row[-1]) for row in rows] if self._has_tracks else None,
        )

    def _boxes(self, rows: list[Row], frame: Frame) -> NumberedBoxes:
        width, height = _size(frame) if rows else (0, 0)
        extra = self._has_scores + self._has_tracks
        shapes = [row[1:5] if self._is_pose else row[1 : len(row) - extra] for row in rows]
        boxes = [
            scaled_box(shape, width, height)
            if len(shape) == 4
            else box_around(scaled_outline(shape, width, height))
            for shape in shapes
        ]
        return NumberedBoxes(
            np.array(boxes, np.float64).reshape(-1, 4),
            np.array([float(row[-extra]) if self._has_scores else 1.0 for row in rows]),
            [str(class_number(row[0])) for row in rows],
        )


def _frame_name(name: str, source: Path) -> str:
    """Ultralytics numbers a video's frames from 1, after the video's name."""
    video, _, number = name.rpartition("_")
    if source.suffix.lower() in VIDEO_SUFFIXES and video == source.stem and number.isdecimal():
        return f"frame_{int(number) - 1:06d}"
    return name


def _check_stride(folder: Path, names: list[str], frames: FrameSource) -> None:
    """With vid_stride, Ultralytics still counts 1, 2, 3, and so ends at a share of the video."""
    if frames.path.suffix.lower() not in VIDEO_SUFFIXES or not frames.count:
        return
    numbers = [int(found[1]) for found in map(CVAT_FRAME.fullmatch, names) if found]
    last = max(numbers, default=0) + 1
    stride = round(frames.count / last)
    if last >= _TELLING_FRAMES and stride > 1 and abs(frames.count / stride - last) <= 1:
        raise InputError(
            f"{folder}: its files end at frame {last} of {frames.count}, as with vid_stride="
            f"{stride}; predict every frame, or if you did, add an empty file for the last one"
        )


def _outside(rows: list[Row]) -> NDArray[np.int64]:
    """How many boxes would leave the picture if the score came last, and if it came first."""
    values = np.array([row[1:] for row in rows if len(row) == 6], np.float64).reshape(-1, 5)
    boxes = np.stack([values[:, :4], values[:, 1:]]).clip(-9, 9)
    reach = np.abs(boxes[..., :2] - 0.5) + boxes[..., 2:] / 2
    return np.asarray((reach > 0.55).any(axis=2).sum(axis=1))


def _rows(file: str) -> list[Row]:
    return [row for _, row in read_rows(file)]


def _size(frame: Frame) -> tuple[int, int]:
    truth = frame.truth
    if truth and truth.objects:
        return truth.width, truth.height
    if size := picture_size(frame) or (truth and (truth.width, truth.height)):
        return size
    raise InputError(f"frame '{frame.name}' has no picture or labels to tell its size")
