"""Scoring a network in training through the same Detector that will run it."""

from dataclasses import asdict
from typing import NamedTuple

from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.frames import Frame
from augpod_ros.models.network import Network
from augpod_ros.offline import detect_frames
from augpod_ros.settings import Settings


class Validation(NamedTuple):
    pdq: float  # at the model's default score threshold
    map: float  # over all detections, as is usual
    ap50: float


def validation_scores(network: Network, frames: list[Frame], settings: Settings) -> Validation:
    detector = Detector.from_network(network, **asdict(settings))
    threshold = detector.score_threshold
    detector.update(score_threshold=0)
    pairs = list(zip(frames, (found for _, found in detect_frames(detector, frames)), strict=True))
    ranked = evaluate(pairs).box_metrics
    reported = evaluate((frame, found[found.scores >= threshold]) for frame, found in pairs)
    return Validation(reported.pdq, ranked.map or 0.0, ranked.ap50 or 0.0)
