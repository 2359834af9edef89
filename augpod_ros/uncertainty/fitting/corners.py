"""Fitting each side's variance and bias."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from augpod_ros.uncertainty.fitting.observations import Observation, rounded
from augpod_ros.uncertainty.fitting.spatial_quality import SpatialQuality, mask_profile
from augpod_ros.uncertainty.merging import Floats
from augpod_ros.uncertainty.tuning import (
    OUTWARD,
    SideWeights,
    Tuning,
    VarianceWeights,
    border_distances,
    side_features,
    sigma_gains,
    variance_terms,
)

COVERAGE = 0.9
ELLIPSE = -2 * math.log(1 - COVERAGE)  # its squared Mahalanobis radius
_SIZE_BOUNDS = (32**2, 96**2)  # COCO's small, medium and large
_GROUP_SLACK = 0.01  # how far under COVERAGE a group of objects may fall at no cost
_STEPS = 100
_MOST_MATCHES = 3000  # twenty weights learn nothing from more
# PDQ alone would give up on hard objects; the likelihood keeps their ellipses honest too.
_LIKELIHOOD_WEIGHT = 0.03
_UNBIASED = 3  # the weight of the mean errors, squared, beside PDQ
_WILD = 0.01  # and of the squared errors, so that no side is ever wrong by tens of sigmas
_CENTRED = np.array([name in ("size", "score") for name in SideWeights.rules()])
_TERMS, _FEATURES = len(VarianceWeights.rules()), len(SideWeights.rules())


class Matches(NamedTuple):
    """Detections beside their objects. Most are (N, 4, ...), a row for each side."""

    scores: Floats  # (N,)
    terms: Floats
    features: Floats
    errors: Floats  # how far the true side lies outside the detected one
    sides: Floats
    room: Floats
    profiles: Floats

    def picked(self, rows: NDArray[np.bool_] | slice) -> "Matches":
        return Matches(*(column[rows] for column in self))


def fit_corners(
    observations: Sequence[Observation], tuning: Tuning, unbiased: bool = False
) -> Tuning:
    """The corners with the best PDQ whose ellipses hold 90%, for easy and hard objects alike.

    PDQ rewards a shift inward. `unbiased` moves each side only to where it truly lies on average.
    """
    spreads = [item.clusters.dropout_variances / item.clusters.sides**2 for item in observations]
    threshold = tuning.selection.score_threshold
    reported = np.concatenate([item.clusters.scores for item in observations]) >= threshold
    typical_spread = rounded([np.median(np.concatenate(spreads)[reported])])[0]
    matches = _matches(observations, tuning, typical_spread)

    # Each term and feature is brought to about 1, so that one step size and one prior suit all.
    units = np.median(matches.terms / matches.terms[..., 1:2], axis=(0, 1))
    term_scales = np.where(units > 1e-12, 0.0004 / np.maximum(units, 1e-12), 0)
    centres = matches.features.mean(axis=(0, 1)) * _CENTRED
    scaled = matches._replace(
        terms=matches.terms * term_scales, features=matches.features - centres
    )
    log_weights, gain, bias = _Objective(scaled, threshold, unbiased).solved()
    for weights in (gain, bias):
        weights[0] -= weights @ centres
    return replace(
        tuning,
        variance=VarianceWeights(*rounded((np.exp(log_weights) * term_scales).clip(1e-6, 1e4))),
        log_sigma_gain=SideWeights(*rounded(gain)),
        outward_bias=SideWeights(*rounded(bias)),
        scaling=replace(tuning.scaling, typical_spread=typical_spread),
    )


_profile = lru_cache(maxsize=2 * _MOST_MATCHES)(mask_profile)  # every fold asks for the same ones


def _matches(observations: Sequence[Observation], tuning: Tuning, typical_spread: float) -> Matches:
    """Those under the threshold take part too, for trackers and for users who lower it."""
    everything = replace(tuning.selection, score_threshold=0)
    pairs = [(item, *item.matches(everything)) for item in observations]
    stride = math.ceil(sum(len(found) for _, found, _ in pairs) / _MOST_MATCHES)
    rows = []
    for item, found, objects in [pair for pair in pairs if len(pair[1])][::stride]:
        truth, clusters, boxes = item.truth, item.clusters[found], item.truth.boxes[objects]
        rows.append(
            (
                clusters.scores,
                variance_terms(clusters, typical_spread),
                side_features(clusters),
                OUTWARD * (boxes - clusters.boxes),
                np.tile(boxes[:, 2:] - boxes[:, :2], 2),
                border_distances(boxes, clusters.image_size),
                np.array([_profile(truth.objects[index], truth) for index in objects]),
            )
        )
    return Matches(*map(np.concatenate, zip(*rows, strict=True)))


class _Objective:
    """The loss of the weights of the variance terms, the gain and the bias."""

    def __init__(self, matches: Matches, threshold: float, unbiased: bool) -> None:
        self.matches, self.unbiased = matches, unbiased
        self.reported = matches.scores >= threshold
        self.weights = self.reported / self.reported.sum()
        scored = matches.picked(self.reported)
        self.quality = SpatialQuality(scored.sides, scored.room, scored.profiles)
        self.groups = _groups(matches, self.reported)
        # Twenty imagined objects at the right coverage keep a small group from steering the fit.
        self.groups /= self.groups.sum(axis=1, keepdims=True) + 20
        prior = [[0.1] * _TERMS, [0.0], [1.0] * (2 * _FEATURES - 1)]
        self.prior = 0.7 * np.concatenate(prior) / self.reported.sum()

    def solved(self) -> list[Floats]:
        options = {"maxiter": _STEPS, "maxcor": 30, "ftol": 1e-6}
        # From far too narrow a start, the first step can land where ellipses cover the picture.
        start = np.zeros(len(self.prior))
        squares = (self.matches.errors**2 / self.matches.terms.sum(axis=-1))[self.reported]
        radius = np.quantile(squares[:, ::2] + squares[:, 1::2], COVERAGE)
        start[_TERMS] = np.log(np.clip(radius / ELLIPSE, 0.01, 100)) / 2
        bounds = [(-12, 12)] * len(start)
        found = minimize(self, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        return np.split(found.x, [_TERMS, _TERMS + _FEATURES])

    def __call__(self, parameters: Floats) -> tuple[float, Floats]:
        log_weights, gain, bias = np.split(parameters, [_TERMS, _TERMS + _FEATURES])
        terms, features = (
            values.reshape(-1, values.shape[-1])
            for values in (self.matches.terms, self.matches.features)
        )
        variances = terms @ np.exp(log_weights)
        sigmas = (np.sqrt(variances) * sigma_gains(features, gain)).reshape(-1, 4)
        errors = self.matches.errors / sigmas
        overshoots = (features @ bias).reshape(-1, 4) - errors

        loss, by_overshoot, by_log_sigma = self._loss(overshoots, sigmas)
        by_log_sigma = (by_log_sigma + by_overshoot * errors).ravel()
        gradient = [
            (by_log_sigma / variances) @ terms * np.exp(log_weights) / 2,
            by_log_sigma @ features,
            by_overshoot.ravel() @ features,
        ]
        return (
            float(loss + self.prior @ parameters**2),
            np.concatenate(gradient) + 2 * self.prior * parameters,
        )

    def _loss(self, overshoots: Floats, sigmas: Floats) -> tuple[float, Floats, Floats]:
        """With its slopes by the overshoots, which are in sigmas, and by the log of the sigmas."""
        reported, squares = self.reported, overshoots**2
        # Student's t with three degrees of freedom, so that a few wild boxes do not set the scale.
        each = _LIKELIHOOD_WEIGHT / squares.size
        loss = each * (np.log(sigmas) + 2 * np.log1p(squares / 1.5)).sum()
        by_overshoot = each * 4 * overshoots / (1.5 + squares)
        by_log_sigma = np.full_like(sigmas, each)

        quality, by_centre, by_width = self.quality.root(overshoots[reported], sigmas[reported])
        loss -= quality.mean()
        by_overshoot[reported] -= by_centre / len(quality)
        by_log_sigma[reported] -= by_width / len(quality)

        distances = squares[:, ::2] + squares[:, 1::2] + 1e-6
        inside = expit(5 * np.log(ELLIPSE / distances))
        covered = inside.mean(axis=1)
        excess = self.weights @ covered - COVERAGE
        shortfalls = np.maximum(self.groups @ (COVERAGE - _GROUP_SLACK - covered), 0)
        loss += 100 * excess**2 + 20 * shortfalls @ shortfalls
        by_covered = 200 * excess * self.weights - 40 * shortfalls @ self.groups
        by_distance = by_covered[:, None] * -2.5 * inside * (1 - inside) / distances
        by_overshoot += by_distance.repeat(2, axis=1) * 2 * overshoots

        if self.unbiased:
            loss += _WILD * self.weights @ squares.mean(axis=1)
            by_overshoot += _WILD / 2 * self.weights[:, None] * overshoots
            features = self.matches.features * self.weights[:, None, None]
            means = np.einsum("nsf,ns->f", features, overshoots)
            loss += _UNBIASED * means @ means
            by_overshoot += 2 * _UNBIASED * features @ means
        return loss, by_overshoot, by_log_sigma


def _groups(matches: Matches, reported: NDArray[np.bool_]) -> Floats:
    """(10, N), 1 for members: by size, in thirds by score and by raw spread, and the unreported."""
    areas = matches.sides[:, :2].prod(axis=1)
    _, along, _, dropout, learned = np.moveaxis(matches.terms, -1, 0)
    spreads = np.log((dropout + learned) / along + 1e-12).mean(axis=1)
    thirds = [
        np.searchsorted(np.quantile(values[reported], [1 / 3, 2 / 3]), values)
        for values in (matches.scores, spreads)
    ]
    kinds = (np.searchsorted(_SIZE_BOUNDS, areas), *thirds)
    groups = [reported & (kind == value) for kind in kinds for value in range(3)]
    return np.array([*groups, ~reported], np.float64)
