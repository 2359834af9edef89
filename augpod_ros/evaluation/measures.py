"""Everything that is measured on one frame. Frames are independent, so workers share this out."""

from dataclasses import dataclass

import numpy as np

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.evaluation.box_metrics import BoxMatches, match_like_coco
from augpod_ros.evaluation.matching import Integers, match_boxes, without_distractors
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.evaluation.pdq.pairing import FramePairs, FrameScore, pair_frame
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.settings import Settings
from augpod_ros.truth import Truth

THRESHOLDS = (*(step / 20 for step in range(20)), 0.98, 0.99)
DARK_BELOW = Settings().dark_threshold  # mean V; fixed, so that every run splits frames alike


@dataclass(frozen=True)
class Extras:
    """Measures that take time, and so are made on request."""

    brightness: bool = False  # reads every picture
    thresholds: bool = False  # matches each frame again at each of THRESHOLDS


@dataclass(frozen=True, eq=False)
class FrameMeasures:
    frame: Frame
    answered: bool
    pairs: FramePairs
    score: FrameScore
    box_matches: BoxMatches
    matched: tuple[Integers, Integers]  # as match_boxes gives
    dark: bool | None
    threshold_scores: list[FrameScore]


def measure_frame(
    frame: Frame, truth: Truth, detections: Detections | None, options: PdqOptions, extras: Extras
) -> FrameMeasures:
    found = Detections.empty() if detections is None else without_distractors(truth, detections)
    try:
        pairs = pair_frame(truth, found, options)
    except InputError as error:
        raise InputError(f"frame {frame.name}: {error}") from error
    return FrameMeasures(
        frame=frame,
        answered=detections is not None,
        pairs=pairs,
        score=pairs.match(),
        box_matches=match_like_coco(pairs.truth, pairs.detections),
        matched=match_boxes(pairs.truth, pairs.detections),
        dark=_is_dark(frame) if extras.brightness else None,
        threshold_scores=_threshold_scores(pairs) if extras.thresholds else [],
    )


def picture_of(frame: Frame) -> RgbImage | None:
    """None if it is missing or damaged, which need not stop scoring."""
    try:
        return frame.read_image() if frame.read_image else None
    except (InputError, OSError):
        return None


def _is_dark(frame: Frame) -> bool | None:
    from augpod_ros.imaging.brightening import mean_value  # loads OpenCV

    picture = picture_of(frame)
    return None if picture is None else mean_value(picture) < DARK_BELOW


def _threshold_scores(pairs: FramePairs) -> list[FrameScore]:
    top = pairs.detections.label_probs.max(axis=1, initial=0)
    kept = top > np.array([-1, *THRESHOLDS[1:]])[:, None]
    counts = kept.sum(axis=1).tolist()
    by_count = {count: pairs.match(kept[counts.index(count)]) for count in set(counts)}
    return [by_count[count] for count in counts]
