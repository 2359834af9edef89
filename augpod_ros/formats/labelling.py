"""Giving the frames of one input the truth of another, and checking labels as a whole."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.frame_source import FrameSource, with_truth
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.formats.core.sheets import PendingTruth
from augpod_ros.formats.core.sizes import SharesCheck, picture_size, with_checked_streams
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth

logger = logging.getLogger(__name__)

_FEW_EMPTY = 10


def attach_truth(frames: FrameSource, labels: FrameSource, in_label_order: bool) -> FrameSource:
    """A frame that `labels` lacks has no truth. `in_label_order` puts such frames last."""
    entries = [entry for entry in labels if entry.truth]
    if not entries:
        raise InputError(f"{labels.path}: holds no labels")

    def matches() -> Iterator[tuple[int, Frame]]:
        index, example = frames.name_index(entry.name for entry in entries), ""
        empty = 0
        for frame in frames:
            example = example or frame.name
            with located(labels.path):
                found = index.take(frame)
            if found is None:
                unlisted = _unlisted(frame, labels)
                empty += unlisted.truth is not None
                yield len(entries), unlisted
            else:
                yield found, _labelled(frame, entries[found])
        left = index.left_over()
        if len(left) == len(entries):
            raise InputError(
                f"{labels.path}: none of its images, such as '{left[0]}', is a frame of "
                f"{frames.path}, such as '{example}'"
            )
        if empty:
            logger.warning(
                "%s: has no file for %d pictures of %s, which in YOLO means no objects",
                *(labels.path, empty, frames.path),
            )
        if left:
            logger.warning(
                "%s: %d labelled images, such as '%s', are not in %s and are left out",
                *(labels.path, len(left), left[0], frames.path),
            )

    def stream() -> Iterator[Frame]:
        ordered = sorted(matches(), key=lambda match: match[0]) if in_label_order else matches()
        return with_checked_streams(frame for _, frame in ordered)

    return replace(labels, path=frames.path, stream=stream, count=frames.count)


def with_checked_labels(frames: FrameSource, path: Path) -> FrameSource:
    """Labelling tools export a picture that nobody has opened just as one that shows nothing."""

    def stream() -> Iterator[Frame]:
        labelled, empty, shares = 0, 0, SharesCheck(path)
        for frame in frames:
            if frame.truth:
                labelled, empty = labelled + 1, empty + (not frame.truth.objects)
                if not shares.is_settled:
                    shares.add(frame.truth.boxes)
            yield frame
        shares.finish()
        if empty > max(_FEW_EMPTY, labelled // 2):
            logger.warning(
                "%s: %d of %d frames have no object, so anything found in them counts as wrong; "
                "remove those that nobody has labelled",
                *(path, empty, labelled),
            )

    return replace(frames, stream=stream)


def _unlisted(frame: Frame, labels: FrameSource) -> Frame:
    """Of a bag or a video, people label only some frames."""
    if (
        labels.omits_empty
        and isinstance(frame.read_image, ImageFile)
        and (size := picture_size(frame))
    ):
        return replace(frame, truth=Truth(*size, labels.class_names, ()))
    return replace(frame, truth=None)


def _labelled(frame: Frame, entry: Frame) -> Frame:
    stamp = entry.stamp_ns if frame.stamp_ns is None else frame.stamp_ns
    sequence = entry.sequence or frame.sequence
    frame = replace(frame, image_id=entry.image_id, sequence=sequence, stamp_ns=stamp)
    truth = entry.truth
    if isinstance(truth, PendingTruth):
        size = picture_size(frame)
        truth = truth.at_size(*size) if size else None
    return with_truth(frame, truth) if truth else replace(frame, truth=None)
