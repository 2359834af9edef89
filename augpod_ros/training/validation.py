"""Scoring a network in training through the same Detector that will run it."""

from dataclasses import asdict
from importlib.util import find_spec
from typing import NamedTuple

from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.frames import Frame
from augpod_ros.models.network import Network
from augpod_ros.offline import detect_frames
from augpod_ros.settings import Settings


class Validation(NamedTuple):
    pdq: float  # at the model's default score threshold
    map: float | None = None  # over all detections, as is usual; it needs pycocotools
    ap50: float | None = None


def validation_scores(network: Network, frames: list[Frame], settings: Settings) -> Validation:
    detector = Detector.from_network(network, **asdict(settings))
    threshold = detector.score_threshold
    detector.update(score_threshold=0)
    pairs = list(zip(frames, (found for _, found in detect_frames(detector, frames)), strict=True))
    reported = evaluate((frame, found[found.scores >= threshold]) for frame, found in pairs)
    if not find_spec("pycocotools"):
        return Validation(reported.pdq)
    ranked = evaluate(pairs).box_metrics
    return Validation(reported.pdq, ranked.map, ranked.ap50)
