"""The two parameter files that restore AugPOD."""

import numpy as np
import pytest
from support.drive import night_picture

from augpod_ros.common.paths import project_path
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.parameter_files import read_config

EXACT = {"model": "maskrcnn-tiny", "device": "cpu", "runtime": "torch", "precision": "float32"}
DROPOUT, FIXED = (read_config(project_path(f"config/paper_{n}.yaml")) for n in ("dropout", "fixed"))


@pytest.mark.parametrize("settings", [DROPOUT, FIXED])
def test_nothing_is_screened_out(settings):
    assert (settings.proposals, settings.candidates) == (1000, 0)


def test_a_sample_under_the_threshold_gives_no_support():
    loose = {"dropout": 0.1, "samples": 8, "proposals": 50, "min_support": 0, "max_variance": 0}
    found, after_merging = (
        Detector(DROPOUT, score_threshold=0, **EXACT, **loose, **change)(night_picture())
        for change in ({}, {"sample_threshold": 0})
    )
    assert found.scores.min() > 0.3 > after_merging.scores.min()
    passing = after_merging[after_merging.scores > 0.3]
    nearest = np.abs(passing.boxes[:, None] - found.boxes).sum(axis=2).argmin(axis=1)
    assert (found.support[nearest] < passing.support).any()


def test_a_calibration_is_not_applied_to_thresholded_samples():
    with pytest.raises(InputError, match="sample_threshold changes"):
        Detector(DROPOUT, covariance="calibrated", **EXACT)
