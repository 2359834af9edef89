"""Fitting label probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from augpod_ros.uncertainty.fitting.observations import Observation, rounded
from augpod_ros.uncertainty.merging import Floats
from augpod_ros.uncertainty.tuning import LabelWeights, Tuning, label_features, vector


def fit_labels(observations: Sequence[Observation], tuning: Tuning) -> Tuning:
    """Logistic regression, drawn towards the network's own probabilities where data is thin."""
    # Some boxes under the threshold take part, for users who lower it.
    lowered = replace(tuning.selection, score_threshold=tuning.selection.score_threshold / 2)
    features = np.concatenate([label_features(o.clusters)[o.kept(lowered)] for o in observations])
    present = np.concatenate([item.present[item.kept(lowered)] for item in observations])
    start = vector(LabelWeights())

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits, change = features @ weights, weights - start
        loss = (np.logaddexp(0, logits) - present * logits).sum() + change @ change / 2
        return loss, features.T @ (expit(logits) - present) + change

    weights = minimize(loss_and_gradient, start, jac=True).x
    return replace(tuning, labels=LabelWeights(*rounded(weights)))
