"""Detections and tracks in MOTChallenge's text files: one for each sequence, and for one class."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

import numpy as np

from augpod_ros.classes import class_key
from augpod_ros.detections import NO_TRACK, Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.frame_source import FrameSource, Pair
from augpod_ros.formats.mot.rows import Row, read_rows
from augpod_ros.formats.mot.sequences import DETECTIONS_FILE, PERSON, sequence_folders
from augpod_ros.formats.outputs import check_new_folder, output_file, replacing
from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)

SUFFIX = ".txt"
_NO_SCORE = -1


def is_mot_results(frames: FrameSource, path: Path) -> bool:
    """A .txt file, a sequence's folder, or a folder with a file named after a sequence."""
    if not path.is_dir():
        return path.suffix.lower() == SUFFIX
    named = (path / _file_name(each.resolve().name) for each in sequence_folders(frames.path))
    return bool(sequence_folders(path)) or any(file.is_file() for file in named)


def mot_pairs(
    frames: FrameSource, path: Path, class_names: Mapping[int, str] | None = None
) -> Iterator[Pair]:
    """Rows are paired with the frames of their sequence by position."""
    names = tuple((class_names or {}).values()) or frames.class_names or (PERSON,)
    if len(names) > 1:
        raise InputError(
            f"{path}: a MOTChallenge file names no class; say which it holds, as with "
            "--detections-classes person"
        )
    folders = {folder.resolve().name: folder for folder in sequence_folders(path)}
    is_single = not path.is_dir() or path in folders.values()
    for index, (sequence, group) in enumerate(groupby(frames, lambda frame: frame.sequence)):
        if is_single and index:
            raise InputError(f"{path}: is for one sequence, but {frames.path} has several")
        if is_single:
            file = path / DETECTIONS_FILE if path.is_dir() else path
        elif sequence in folders and not (path / _file_name(sequence)).is_file():
            file = folders[sequence] / DETECTIONS_FILE
        else:
            file = path / _file_name(sequence)
        if is_single or file.is_file():
            yield from _sequence_pairs(group, file, names)
        else:
            yield from ((frame, None) for frame in group)


def write_mot(pairs: Iterable[Pair], path: Path, overwrite: bool) -> None:
    """A .txt path takes one sequence. Any other becomes a folder with a file for each.

    The format has no room for a mark that a file is ours, so replacing one takes `overwrite`.
    """
    sequences = groupby(pairs, lambda pair: pair[0].sequence)
    if path.suffix.lower() == SUFFIX:
        with output_file(path, overwrite, is_ours=lambda start: False) as staged:
            for index, (_, group) in enumerate(sequences):
                if index:
                    raise InputError(
                        f"{path}: a .txt file holds one sequence; give a folder and --format mot"
                    )
                _write_sequence(group, staged)
        return
    if not (overwrite and path.is_dir() and all(f.suffix == SUFFIX for f in path.iterdir())):
        check_new_folder(path)
    with replacing(path) as staged:
        staged.mkdir()
        for sequence, group in sequences:
            if (staged / _file_name(sequence)).exists():
                raise InputError(f"the frames of sequence '{sequence}' are not together")
            _write_sequence(group, staged / _file_name(sequence))


def _file_name(sequence: str) -> str:
    return (sequence.replace("/", "_") or "000000") + SUFFIX


def _sequence_pairs(frames: Iterable[Frame], path: Path, names: tuple[str, ...]) -> Iterator[Pair]:
    rows = read_rows(path)
    stated = [row.score for group in rows.values() for row in group]
    has_ids = any(row.track_id >= 0 for group in rows.values() for row in group)
    has_scores = any(score != _NO_SCORE for score in stated)
    are_odds = has_scores and not all(0 <= score <= 1 for score in stated)
    if are_odds:
        logger.warning("%s: scores lie outside 0 to 1, so they are read as log odds", path)

    def detections(group: list[Row]) -> Detections:
        scores = np.array([row.score if has_scores else 1.0 for row in group])
        return Detections(
            [row.box for row in group],
            np.zeros((len(group), 2, 2, 2)),
            ((1 + np.tanh(scores / 2)) / 2 if are_odds else scores)[:, None],
            names,
            track_ids=[max(row.track_id, NO_TRACK) for row in group] if has_ids else None,
        )

    number = 0
    for number, frame in enumerate(frames, start=1):
        with located(f"{path}, frame {number}"):
            found = detections(rows.get(number, []))
        yield frame, found
    if rows and max(rows) > number:
        raise InputError(f"{path}: has boxes in frame {max(rows)}, but the input has {number}")


def _write_sequence(pairs: Iterable[Pair], path: Path) -> None:
    """Read back, every box would count as of the labelled class, so others are left out."""
    left_out: Counter[str] = Counter()
    with path.open("w", newline="") as stream:
        for number, (frame, found) in enumerate(pairs, start=1):
            if not found:
                continue
            labelled = [class_key(name) for name in frame.truth.class_names] if frame.truth else []
            ids = np.full(len(found), NO_TRACK) if found.track_ids is None else found.track_ids
            for row, (x1, y1, x2, y2) in enumerate(found.boxes.tolist()):
                name = found.class_names[found.class_ids[row]]
                if len(labelled) == 1 and class_key(name) not in labelled:
                    left_out[name] += 1
                    continue
                box = f"{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f}"
                stream.write(f"{number},{ids[row]},{box},{found.scores[row]:.4f},-1,-1,-1\n")
    if left_out:
        logger.info(
            "left out %d boxes of classes that are not labelled, such as '%s'",
            *(left_out.total(), left_out.most_common(1)[0][0]),
        )
