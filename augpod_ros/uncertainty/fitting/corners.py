"""Fitting each side's variance and bias, and the conformal scale."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from augpod_ros.detections import Detections
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.uncertainty.calibration import (
    OUTWARD,
    Calibration,
    SideWeights,
    VarianceWeights,
    border_distances,
    side_features,
    variance_terms,
)
from augpod_ros.uncertainty.fitting.observations import Observation
from augpod_ros.uncertainty.fitting.spatial_quality import mask_profile, root_spatial_quality
from augpod_ros.uncertainty.merging import Floats

COVERAGE = 0.9
_ELLIPSE = -2 * math.log(1 - COVERAGE)  # its squared Mahalanobis radius
_SIZE_BOUNDS = (32**2, 96**2)  # COCO's small, medium and large
_GROUP_SLACK = 0.01  # how far under COVERAGE a group of objects may fall at no cost
_STEPS = 160
_MOST_MATCHES = 3000  # twenty weights learn nothing from more
# PDQ alone would give up on hard objects; the likelihood keeps their ellipses honest too.
_LIKELIHOOD_WEIGHT = 0.03


class _Matches(NamedTuple):
    """Detections beside their objects. Each is (N, 4, ...), a row for each side."""

    terms: Tensor
    features: Tensor
    errors: Tensor  # how far the true side lies outside the detected one
    sides: Tensor
    room: Tensor
    profiles: Tensor


def fit_corners(observations: Sequence[Observation], calibration: Calibration) -> Calibration:
    """The corners with the best PDQ whose ellipses hold 90%, for easy and hard objects alike."""
    observations = [item.selected(calibration) for item in observations]
    spreads = [item.clusters.dropout_variances / item.clusters.sides**2 for item in observations]
    typical_spread = float(np.median(np.concatenate(spreads)))
    matches = _matches(observations, typical_spread)

    # Each term and feature is brought to about 1, so that one step size and one prior suit all.
    size_squared = matches.terms[..., 1:2]
    units = (matches.terms / size_squared).flatten(0, 1).median(dim=0).values
    term_scales = torch.where(units > 1e-12, 0.0004 / units, 0)
    centres = matches.features.mean(dim=(0, 1)) * torch.tensor([0, 1, 1, 0, 0, 0, 0])
    log_weights, gain, bias = _optimised(
        matches._replace(terms=matches.terms * term_scales, features=matches.features - centres)
    )
    for weights in (gain, bias):
        weights[0] -= weights @ centres
    return replace(
        calibration,
        variance=VarianceWeights(*rounded((log_weights.exp() * term_scales).clamp(1e-6, 1e4))),
        log_sigma_gain=SideWeights(*rounded(gain)),
        outward_bias=SideWeights(*rounded(bias)),
        scaling=replace(calibration.scaling, typical_spread=rounded([typical_spread])[0]),
    )


def fit_scale(observations: Sequence[Observation], calibration: Calibration) -> Calibration:
    """Errors are heavy-tailed, so the scale comes from their quantile and not their variance."""
    distances = np.concatenate(
        [_squared_distances(item, item.detections(calibration)) for item in observations]
    )
    objects = len(distances)  # an object's two corners are not independent evidence
    level = min(math.ceil((objects + 1) * COVERAGE) / objects, 1)
    scale = calibration.scaling.conformal * np.quantile(distances, level) / _ELLIPSE
    conformal = rounded([np.clip(scale, 1e-3, 1e4)])[0]
    return replace(calibration, scaling=replace(calibration.scaling, conformal=conformal))


def rounded(values: Tensor | Floats | list[float]) -> list[float]:
    """To the digits that a person would want to read in the file."""
    return [float(f"{float(value):.4g}") for value in values]


def _squared_distances(observation: Observation, detections: Detections) -> Floats:
    found, objects = match_boxes(observation.truth, detections)
    errors = (observation.truth.boxes[objects] - detections.boxes[found]).reshape(-1, 2, 2, 1)
    return (errors * np.linalg.solve(detections.covariances[found], errors)).sum(axis=(2, 3))


def _matches(observations: Sequence[Observation], typical_spread: float) -> _Matches:
    pairs = [(item, *match_boxes(item.truth, item.unmoved())) for item in observations]
    stride = math.ceil(sum(len(found) for _, found, _ in pairs) / _MOST_MATCHES)
    rows = []
    for item, found, objects in [pair for pair in pairs if len(pair[1])][::stride]:
        truth, clusters, boxes = item.truth, item.clusters[found], item.truth.boxes[objects]
        rows.append(
            (
                variance_terms(clusters, typical_spread),
                side_features(clusters),
                OUTWARD * (boxes - clusters.boxes),
                np.tile(boxes[:, 2:] - boxes[:, :2], 2),
                border_distances(boxes, clusters.image_size),
                np.array([mask_profile(truth.objects[index], truth) for index in objects]),
            )
        )
    columns = zip(*rows, strict=True)
    return _Matches(*(torch.from_numpy(np.concatenate(column)).float() for column in columns))


def _optimised(matches: _Matches) -> list[Tensor]:
    sizes = (matches.terms.shape[-1], matches.features.shape[-1], matches.features.shape[-1])
    parameters = [torch.zeros(size, requires_grad=True) for size in sizes]
    groups = _groups(matches)
    # The coverage terms are stiff, so a first-order method stops far short of the optimum.
    optimiser = torch.optim.LBFGS(
        parameters, max_iter=_STEPS, tolerance_change=1e-7, line_search_fn="strong_wolfe"
    )

    def loss_with_gradient() -> Tensor:
        optimiser.zero_grad()
        loss = _loss(matches, groups, *parameters)
        loss.backward()
        return loss

    optimiser.step(loss_with_gradient)
    return [parameter.detach() for parameter in parameters]


def _groups(matches: _Matches) -> Tensor:
    """(9, N), 1 for members: the objects by size, and in thirds by score and by raw spread."""
    areas = matches.sides[:, :2].prod(dim=1)
    _, along, _, dropout, learned = matches.terms.unbind(-1)
    _, _, scores, *_ = matches.features[:, 0].unbind(-1)
    spreads = ((dropout + learned) / along).log().mean(dim=1)
    thirds = [values.argsort().argsort() * 3 // len(values) for values in (scores, spreads)]
    by_size = torch.bucketize(areas, torch.tensor(_SIZE_BOUNDS))
    return torch.cat([one_hot(group, 3).T for group in (by_size, *thirds)]).float()


def _loss(
    matches: _Matches, groups: Tensor, log_weights: Tensor, gain: Tensor, bias: Tensor
) -> Tensor:
    sigmas = (matches.terms @ log_weights.exp()).sqrt() * (matches.features @ gain).exp()
    overshoots = sigmas * (matches.features @ bias) - matches.errors
    quality = root_spatial_quality(
        overshoots, sigmas, matches.sides, matches.room, matches.profiles
    )

    squares = (overshoots / sigmas) ** 2
    # Student's t with three degrees of freedom, so that a few wild boxes do not set the scale.
    negative_log_likelihood = sigmas.log() + 2 * torch.log1p(squares / 1.5)
    distances = squares.view(-1, 2, 2).sum(dim=2) + 1e-6
    covered = torch.sigmoid(5 * (math.log(_ELLIPSE) - distances.log())).mean(dim=1)
    # Twenty imagined objects at the right coverage keep a small group from steering the fit.
    shortfalls = groups @ (COVERAGE - _GROUP_SLACK - covered) / (groups.sum(dim=1) + 20)
    prior = 0.1 * log_weights.square().sum() + gain[1:].square().sum() + bias.square().sum()
    return (
        -quality.mean()
        + _LIKELIHOOD_WEIGHT * negative_log_likelihood.mean()
        + 100 * (covered.mean() - COVERAGE) ** 2
        + 20 * shortfalls.relu().square().sum()
        + 0.7 * prior / len(sigmas)
    )
