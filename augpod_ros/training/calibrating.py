"""Calibrating freshly trained weights, so that the one file is all that a user needs."""

import logging
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path

from augpod_ros.detector import Detector
from augpod_ros.evaluation.copied_labels import FEWEST_BOXES, CopiedLabels, refusing_copied_labels
from augpod_ros.frames import Frame
from augpod_ros.models.checkpoints import store_calibration
from augpod_ros.offline import detect_frames
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.calibration_files import calibration_text
from augpod_ros.uncertainty.fitting.fit import TooLittleData, fit_calibration
from augpod_ros.uncertainty.fitting.observing import observe

logger = logging.getLogger(__name__)

_CHECKED_FRAMES = 40


def check_labels_are_independent(start: Path, frames: Sequence[Frame], settings: Settings) -> None:
    """Refuses to judge a run by labels that are the boxes of the weights that it starts from."""
    chosen = frames[:: max(len(frames) // _CHECKED_FRAMES, 1)]
    if sum(len(frame.truth.objects) for frame in chosen if frame.truth) < FEWEST_BOXES:
        return
    detector = Detector(settings, weights=start, runtime="torch")
    try:
        deque(refusing_copied_labels(detect_frames(detector, chosen)), maxlen=0)
    except CopiedLabels as error:
        raise CopiedLabels(
            f"the labels cannot validate a run that starts from {start.name}: {error}. "
            "Such labels may still be learnt from, with others as --validation"
        ) from error
    finally:
        detector.close()


def calibrate_weights(path: Path, frames: Iterable[Frame], settings: Settings) -> None:
    """Stores the calibration inside the weights. With too little data they stay as they are."""
    detector = Detector(settings, weights=path, covariance="dropout")
    generic = Calibration(usual=detector.calibration.usual)
    try:
        calibration = fit_calibration(observe(detector, frames), detector.binding, generic)
    except (TooLittleData, CopiedLabels) as error:
        logger.warning("the weights are left uncalibrated: %s", error)
        return
    store_calibration(path, calibration_text(calibration))
    logger.info("calibrated on the validation set; the calibration is inside %s", path)
