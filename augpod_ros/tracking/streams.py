"""Tracking stored frames, sequence by sequence."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import DamagedFrame, FrameSource, Pair
from augpod_ros.frames import Frame
from augpod_ros.imaging.view_quality import View, ViewJudge
from augpod_ros.tracking.tracker import Tracker
from augpod_ros.tracking.tracks import Tracks
from augpod_ros.uncertainty.stored import frame_size

if TYPE_CHECKING:
    from augpod_ros.detector import Detector

logger = logging.getLogger(__name__)

STORED_THRESHOLD = 0.5  # the score from which a stored detection starts a track


class Tracked(NamedTuple):
    frame: Frame
    tracks: Tracks
    detections: Detections | None  # with their ids; None where the tracks are predictions
    view: View


def track_frames(
    pairs: Iterable[Pair], tracker: Tracker, frame_rate: float | None = None
) -> Iterator[Tracked]:
    """A `frame_rate` replaces the frames' own stamps.

    Pictures, if there are any, show the camera's motion and whether the view is clear.
    """
    judge, view = None, View()
    for position, (frame, detections) in _with_positions(pairs):
        if not position:
            tracker.reset()
            judge, view = None, View()
        stamp = position / frame_rate if frame_rate else _stamp(frame)
        if frame.read_image:
            try:
                rgb = frame.read_image()
            except DamagedFrame as error:
                logger.warning("%s; the tracks of this frame are predictions", error)
                frame, detections = replace(frame, read_image=None), None
            else:
                tracker.see(rgb, stamp)
                judge = judge or ViewJudge()
                view = view if detections is None else judge.judge(rgb, stamp)
                frame = replace(frame, read_image=rgb.view, size=(rgb.shape[1], rgb.shape[0]))
        if detections is not None:
            detections = tracker.update(detections, stamp, frame_size(frame), view.clear)
        yield Tracked(frame, tracker.predict(stamp), detections, view)


def used_every(pairs: Iterable[Pair], step: int) -> Iterator[Pair]:
    """Keeps the detections of each sequence's first frame, and of every `step`th after it."""
    for position, (frame, detections) in _with_positions(pairs):
        yield frame, None if position % step else detections


def detected_every(detector: "Detector", frames: FrameSource, step: int) -> Iterator[Pair]:
    """The same, but the detector does no work on the other frames."""
    from augpod_ros.offline import detect_frames

    def numbered() -> Iterator[tuple[int, Pair]]:
        return _with_positions((frame, None) for frame in frames)

    # The detector reads ahead on its own thread, so it gets a pass of its own.
    answers = detect_frames(detector, (f for position, (f, _) in numbered() if not position % step))
    if step > 1:
        yield from (pair if position % step else next(answers) for position, pair in numbered())
    yield from answers


def _with_positions(pairs: Iterable[Pair]) -> Iterator[tuple[int, Pair]]:
    for _, sequence in groupby(pairs, lambda pair: pair[0].sequence):
        yield from enumerate(sequence)


def _stamp(frame: Frame) -> float:
    if frame.stamp_ns is None:
        raise InputError(f"frame '{frame.name}' has no time; give --frame-rate")
    return frame.stamp_ns / 1e9
