"""Calibrating freshly trained weights, so that the one file is all that a user needs."""

import logging
from collections.abc import Sequence
from pathlib import Path

from augpod_ros.detector import Detector
from augpod_ros.evaluation.copied_labels import CopiedLabels
from augpod_ros.frames import Frame
from augpod_ros.models.checkpoints import store_calibration
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.calibration_files import calibration_text
from augpod_ros.uncertainty.fitting.fit import MIN_FRAMES, TooLittleData, fit_calibration
from augpod_ros.uncertainty.fitting.observing import observe

logger = logging.getLogger(__name__)


def calibrate_weights(path: Path, frames: Sequence[Frame], settings: Settings) -> None:
    """Stores the calibration inside the weights. With too little data they stay as they are."""
    if len(frames) < MIN_FRAMES:  # before the weights are converted for nothing
        reason = f"{len(frames)} validation images are too few, and {MIN_FRAMES} are the least"
        logger.warning("the weights are left uncalibrated: %s", reason)
        return
    detector = Detector(settings, weights=path, covariance="dropout")
    generic = Calibration(usual=detector.calibration.usual)
    try:
        calibration = fit_calibration(observe(detector, frames), detector.binding, generic)
    except (TooLittleData, CopiedLabels) as error:
        logger.warning("the weights are left uncalibrated: %s", error)
        return
    store_calibration(path, calibration_text(calibration))
    logger.info("calibrated on the validation set; the calibration is inside %s", path)
