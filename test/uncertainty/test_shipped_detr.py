"""DETR's published weights, which are downloaded, against the calibration that we ship for them."""

import ast
from pathlib import Path

import numpy as np
import pytest
from support.drive import day_picture

from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.formats.sources import open_frames
from augpod_ros.models.catalog import weights_path
from augpod_ros.uncertainty.fitting.observing import observe
from augpod_ros.uncertainty.fitting.quality import measure

EXAMPLE = Path(__file__).parents[2] / "examples/safe_boxes.py"


@pytest.fixture(scope="module")
def detr():
    try:
        weights_path("detr", "")
    except InputError as error:
        pytest.skip(str(error))
    return Detector(model="detr", runtime="torch")


def test_the_calibration_is_bound_to_the_published_weights(detr):
    found = detr(day_picture()[:, 40:280])
    assert detr.calibrated and found.calibrated and len(found)
    sigmas = np.sqrt(found.covariances.diagonal(axis1=2, axis2=3)).reshape(-1, 4)
    assert 0.01 < np.median(sigmas / np.tile(found.boxes[:, 2:] - found.boxes[:, :2], 2)) < 0.15


def test_it_holds_on_photos(shared, detr):
    """A few photos, for speed, so the bounds are wider than the benchmark's."""
    seen = observe(detr, list(open_frames(shared / "data/coco-val"))[::12])
    robot, pdq = (measure(seen, detr.calibration, purpose) for purpose in ("robot", "pdq"))
    assert 0.84 < robot.coverage < 0.97 and pdq.pdq > robot.pdq > 0.25
    assert abs(np.mean(robot.side_bias)) < 0.2 < np.mean(pdq.side_bias)
    margin = ast.literal_eval(EXAMPLE.read_text().partition("SIGMAS = ")[2].splitlines()[0])
    assert robot.overflow(margin) <= 0.05
