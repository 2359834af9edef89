"""Preparing recorded frames for a labelling tool."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace

from augpod_ros.classes import BACKGROUND, class_key
from augpod_ros.detections import NO_TRACK, Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.formats.core.names import stamp_in_name, stamp_name
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth, TruthObject, runs_from_mask

logger = logging.getLogger(__name__)


def named_by_stamp(frames: Iterable[Frame]) -> Iterator[Frame]:
    """A stamp in the file name is the one thing that every labelling tool gives back."""
    for frame in frames:
        if frame.stamp_ns is None or (
            stamp_in_name(frame.name) == frame.stamp_ns and frame.name.endswith(".png")
        ):
            yield frame
        else:
            yield replace(frame, name=stamp_name(frame.stamp_ns))


def answered(pairs: Iterable[Pair]) -> Iterator[Pair]:
    """Without the frames that a detector skipped, which a COCO file would call empty."""
    total = kept = 0
    for frame, detections in pairs:
        total += 1
        if detections is not None:
            kept += 1
            yield frame, detections
    advice = "for every frame, give a detector flag such as --model, or --no-prefill"
    if not kept:
        raise InputError(f"the detections answer none of the {total} frames; {advice}")
    if kept < total:
        logger.warning(
            "%d of %d frames were never answered and are left out; %s", total - kept, total, advice
        )


def prefilled(pairs: Iterable[Pair]) -> Iterator[Frame]:
    """Frames whose labels are the detections: model-labelled, and waiting to be corrected."""
    for frame, detections in pairs:
        yield replace(frame, truth=None if detections is None else _as_labels(detections))


def _as_labels(detections: Detections) -> Truth:
    names = tuple(name for name in detections.class_names if class_key(name) != BACKGROUND)
    objects = []
    for row, (x1, y1, x2, y2) in enumerate(detections.boxes.round(1).tolist()):
        name = detections.class_names[detections.class_ids[row]]
        runs = None if detections.masks is None else runs_from_mask(detections.masks[row])
        track = NO_TRACK if detections.track_ids is None else int(detections.track_ids[row])
        if name in names:
            track_id = None if track == NO_TRACK else track
            objects.append(TruthObject(name, (x1, y1, x2, y2), runs, track_id=track_id))
    # A COCO file takes each image's size from the picture, which need not be decoded twice.
    return Truth(0, 0, names, tuple(objects))
