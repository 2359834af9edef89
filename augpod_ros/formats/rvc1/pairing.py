"""Finding each frame's detections in RVC1 submissions: one file, or one for each sequence."""

import logging
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located, read_json
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.formats.core.names import NameIndex, natural_key
from augpod_ros.formats.rvc1.submissions import Submission
from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)


def sequence_file(sequence: str) -> str:
    return f"{sequence.replace('/', '_') or '000000'}.json"


def submission_pairs(frames: Iterable[Frame], submission: Submission) -> Iterator[Pair]:
    if submission.frame_names:
        return _by_name(frames, submission)
    return _by_position(frames, submission)


def folder_pairs(frames: Iterable[Frame], folder: Path) -> Iterator[Pair]:
    """A sequence that has no file is unanswered."""
    files = {path.name: path for path in sorted(folder.glob("*.json"), key=natural_key)}
    if not files:
        raise InputError(f"{folder}: holds no bag, RVC1 submission (.json) or YOLO predictions")
    total = len(files)
    for sequence, group in groupby(frames, lambda frame: frame.sequence):
        name = next(iter(files)) if not sequence and len(files) == 1 else sequence_file(sequence)
        if path := files.pop(name, None):
            yield from submission_pairs(group, Submission(read_json(path), path))
        else:
            yield from ((frame, None) for frame in group)
    if len(files) == total:
        raise InputError(f"{folder}: no file is named after a sequence of the input")
    if files:
        logger.warning("%s: the input has no sequence for %s", folder, ", ".join(files))


def _by_name(frames: Iterable[Frame], submission: Submission) -> Iterator[Pair]:
    index = NameIndex(submission.frame_names)
    for frame in frames:
        with located(submission.path):
            found = index.take(frame)
        yield (frame, None) if found is None else submission.pair(frame, found)
    if left := index.left_over():
        if len(left) == len(submission):
            raise InputError(
                f"{submission.path}: none of its frames, such as '{left[0]}', is in the input"
            )
        logger.warning(
            "%s: %d frames, such as '%s', are not in the input and are left out",
            *(submission.path, len(left), left[0]),
        )


def _by_position(frames: Iterable[Frame], submission: Submission) -> Iterator[Pair]:
    """If the counts differ there is no telling where frames are missing, so that is refused."""
    count, labelled_past_end = 0, False
    for count, frame in enumerate(frames, start=1):
        if count <= len(submission):
            yield submission.pair(frame, count - 1)
        elif frame.truth:
            labelled_past_end = True
        else:
            yield frame, None
    if labelled_past_end or count < len(submission):
        raise InputError(
            f"{submission.path}: has detections for {len(submission)} frames but the input has "
            f"{count}; RVC1 pairs them by order"
        )
