"""Scoring a network in training through the same Detector that will run it."""

import logging
from contextlib import closing
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any, NamedTuple

from augpod_ros.backends.torch.backend import network_backend
from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.frames import Frame
from augpod_ros.models.network import Network
from augpod_ros.offline import detect_frames
from augpod_ros.settings import Settings

logger = logging.getLogger(__name__)


class Validation(NamedTuple):
    pdq: float  # at the model's default score threshold
    map: float | None  # over all detections, as is usual
    ap50: float | None


def network_detector(network: Network, **settings: Any) -> Detector:
    """A detector on a copy of a network in memory, with the generic calibration."""
    checked = Settings().updated(settings)
    return Detector(checked, network_backend(deepcopy(network), checked))


def validation_scores(network: Network, frames: list[Frame], settings: Settings) -> Validation:
    try:
        return _scores(network, frames, settings)
    except FloatingPointError:  # one frame that overflows must not end a run
        logger.warning("the network overflowed on a validation image; scoring in float32")
        return _scores(network, frames, replace(settings, precision="float32"))


def _scores(network: Network, frames: list[Frame], settings: Settings) -> Validation:
    with closing(network_detector(network, **asdict(settings))) as detector:
        threshold = detector.score_threshold
        detector.update(score_threshold=0)
        answers = (found for _, found in detect_frames(detector, frames))
        pairs = list(zip(frames, answers, strict=True))
    reported = evaluate(
        (frame, found and found[found.scores >= threshold]) for frame, found in pairs
    )
    ranked = evaluate(pairs).box_metrics
    return Validation(reported.pdq, ranked.map, ranked.ap50)
