"""Fitting label probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from augpod_ros.evaluation.matching import objects_present
from augpod_ros.uncertainty.calibration import Calibration, LabelWeights, label_features, vector
from augpod_ros.uncertainty.fitting.corners import rounded
from augpod_ros.uncertainty.fitting.observations import Observation
from augpod_ros.uncertainty.merging import Floats


def fit_labels(observations: Sequence[Observation], calibration: Calibration) -> Calibration:
    """Logistic regression, drawn towards the network's own probabilities where data is thin."""
    # Some boxes under the threshold take part, for users who lower it.
    lowered = replace(
        calibration.selection, score_threshold=calibration.selection.score_threshold / 2
    )
    observations = [item.selected(replace(calibration, selection=lowered)) for item in observations]
    features = np.concatenate([label_features(item.clusters) for item in observations])
    present = np.concatenate([objects_present(item.truth, item.unmoved()) for item in observations])
    start = vector(LabelWeights())

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits, change = features @ weights, weights - start
        loss = (np.logaddexp(0, logits) - present * logits).sum() + change @ change / 2
        return loss, features.T @ (expit(logits) - present) + change

    weights = minimize(loss_and_gradient, start, jac=True).x
    return replace(calibration, labels=LabelWeights(*rounded(weights)))
