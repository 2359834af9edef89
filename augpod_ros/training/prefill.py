"""Finding validation labels that are still a detector's own boxes, as `augpod unpack` wrote them.

A network that learns from such labels agrees with them far better than with the truth. Scores on
them flatter it, and a calibration on them is overconfident.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from augpod_ros.classes import COCO_CLASSES, class_key
from augpod_ros.detector import Detector
from augpod_ros.evaluation.copied_labels import BEARABLE_SHARE, FEWEST_BOXES, CopyCheck
from augpod_ros.frames import Frame
from augpod_ros.models.catalog import DETR_REPOSITORY
from augpod_ros.models.downloads import cached_hub_file
from augpod_ros.offline import detect_frames
from augpod_ros.training.dataset import truth_of
from augpod_ros.training.recipe import Recipe
from augpod_ros.training.start import starting_weights

logger = logging.getLogger(__name__)

_CHECKED_FRAMES = 40


def copied_labels(recipe: Recipe, frames: Sequence[Frame], device: str) -> str:
    """Says whose boxes the labels are. Empty if they are nobody's that we can run."""
    chosen = frames[:: max(len(frames) // _CHECKED_FRAMES, 1)]
    labels = [class_key(item.class_name) for frame in chosen for item in truth_of(frame).objects]
    for name, settings in _suspects(recipe, labels):
        logger.info("checking that the validation labels are not the boxes of %s", name)
        check = CopyCheck()
        with closing(Detector(device=device, **settings)) as detector:
            for frame, detections in detect_frames(detector, chosen):
                if detections:
                    check.add(truth_of(frame), detections)
        if (share := check.share()) > BEARABLE_SHARE:
            return f"about {share:.0%} of the validation labels are the boxes of {name}"
    return ""


def _suspects(recipe: Recipe, labels: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    if len(labels) >= FEWEST_BOXES and (start := starting_weights(recipe)):
        # Converting them for a faster runtime would take longer than these few frames.
        yield start.name, {"weights": start, "runtime": "torch"}
    # DETR is the usual source of a prefill, and then its weights have been downloaded.
    coco = set(map(class_key, COCO_CLASSES))
    if sum(label in coco for label in labels) >= FEWEST_BOXES and cached_hub_file(DETR_REPOSITORY):
        yield "DETR", {"model": "detr"}
