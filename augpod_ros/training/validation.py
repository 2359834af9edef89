"""Scoring a network in training through the same Detector that will run it."""

from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.frames import Frame
from augpod_ros.models.network import Network
from augpod_ros.offline import detect_frames
from augpod_ros.training.recipe import Recipe


def validation_scores(
    network: Network, frames: list[Frame], recipe: Recipe, device: str
) -> dict[str, float]:
    """PDQ at the model's default score threshold; mAP, as is usual, over all detections."""
    detector = Detector.from_network(
        network,
        device=device,
        precision=recipe.precision,
        gamma=recipe.gamma,
        dark_threshold=recipe.dark_threshold,
    )
    threshold = detector.score_threshold
    detector.update(score_threshold=0)
    pairs = list(zip(frames, (found for _, found in detect_frames(detector, frames)), strict=True))
    ranked = evaluate(pairs).as_dict()
    reported = evaluate((frame, found[found.scores >= threshold]) for frame, found in pairs)
    return {"pdq": reported.as_dict()["pdq"], "map": ranked["map"], "ap50": ranked["ap50"]}
