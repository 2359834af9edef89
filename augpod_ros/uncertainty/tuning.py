"""A tuning: how a network's raw spread and scores become true uncertainty."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from augpod_ros.common.declared import Declared, setting
from augpod_ros.uncertainty.merging import Clusters, Floats, distinct

OUTWARD = np.array([-1.0, -1.0, 1.0, 1.0])  # the direction in which each side grows a box
_MAX_LOG_GAIN = 4.0
_LARGEST_SHIFT = 0.25  # of the box's size, so that no box turns inside out
_PRIOR_SAMPLES = 2  # how many samples the typical spread is worth beside the measured one


def _weight(description: str, default: float = 0.0, least: float = -100.0) -> Any:
    return setting(default, float, description, bounds=(least, 10_000))


@dataclass(frozen=True)
class Selection(Declared):
    """Which objects are reported."""

    score_threshold: float = setting(0.5, float, "lowest merged score", bounds=(0, 1))
    duplicate_iou: float = setting(0.7, float, "with a better box of the class", bounds=(0, 1))
    rival_iou: float = setting(1.0, float, "with a better box of any class", bounds=(0, 1))

    def distinct(self, clusters: Clusters) -> NDArray[np.bool_]:
        limits = np.tile([self.duplicate_iou, self.rival_iou], (len(clusters), 1))
        return distinct(clusters.boxes, clusters.class_ids, np.arange(len(clusters)), limits)


EVERYTHING = Selection(0, duplicate_iou=1, rival_iou=1)


@dataclass(frozen=True)
class VarianceWeights(Declared):
    """A side's variance is the weighted sum of these terms."""

    floor: float = _weight("one pixel of the network's input, squared", 20.0, least=1e-6)
    along: float = _weight("the box's size along the side's axis, squared", 0.007, least=0)
    across: float = _weight("its other size, squared", 0.0005, least=0)
    dropout: float = _weight("the variance between dropout samples", 4.0, least=0)
    learned: float = _weight("the network's own variance", 1.0, least=0)


_DROPOUT = list(VarianceWeights.rules()).index("dropout")


@dataclass(frozen=True)
class SideWeights(Declared):
    """Weights of what is known about one side of a box."""

    constant: float = _weight("1")
    size: float = _weight("log of the box's size over 100 input pixels")
    score: float = _weight("logit of the merged score")
    at_border: float = _weight("1 on the image's border, fading within a few pixels")
    near_border: float = _weight("the same, fading more slowly")
    top: float = _weight("1 for the top side")
    bottom: float = _weight("1 for the bottom side")
    right: float = _weight("1 for the right side")


@dataclass(frozen=True)
class LabelWeights(Declared):
    """The logit of the chance that an object of the class is there. By default, the network's."""

    constant: float = _weight("1")
    probability: float = _weight("logit of the network's probability", 1.0)
    score: float = _weight("logit of the merged score")
    size: float = _weight("log of the box's size over 100 input pixels")
    support: float = _weight("share of the samples that missed the object")


@dataclass(frozen=True)
class Scaling(Declared):
    conformal: float = _weight("on every covariance, so that 90% ellipses hold 90%", 1.0, 1e-6)
    typical_spread: float = _weight(
        "dropout variance over size squared; steadies few samples", 0, 0
    )


@dataclass(frozen=True)
class Scope(Declared):
    """Where the fit was seen to hold."""

    lowest_score: float = setting(0.0, float, "down to which ellipses held", bounds=(0, 1))
    inside_image: bool = setting(True, bool, "labels end at the image's border, so boxes do")


class Corners(NamedTuple):
    boxes: Floats  # (M, 4)
    covariances: Floats  # (M, 2, 2, 2)


@dataclass(frozen=True)
class Tuning:
    """The defaults are the cautious, generic one: it widens, and moves nothing."""

    selection: Selection = field(default_factory=Selection)
    variance: VarianceWeights = field(default_factory=VarianceWeights)
    log_sigma_gain: SideWeights = field(default_factory=SideWeights)
    outward_bias: SideWeights = field(default_factory=SideWeights)  # in sigmas
    scaling: Scaling = field(default_factory=Scaling)
    labels: LabelWeights = field(default_factory=LabelWeights)
    scope: Scope = field(default_factory=Scope)

    def corners(self, clusters: Clusters, mask_noise: float = 0.0) -> Corners:
        """`mask_noise` times the variance between samples is added to each side's."""
        if self.scope.inside_image:
            clusters = clipped(clusters)
        features = side_features(clusters)
        gains = sigma_gains(features, vector(self.log_sigma_gain))
        terms = variance_terms(clusters, self.scaling.typical_spread)
        variances = terms @ vector(self.variance)
        shifts = gains * np.sqrt(variances) * (features @ vector(self.outward_bias))
        limit = _LARGEST_SHIFT * (clusters.boxes[:, [2, 3, 2, 3]] - clusters.boxes[:, [0, 1, 0, 1]])
        boxes = clusters.boxes + OUTWARD * shifts.clip(-limit, limit)
        if self.scope.inside_image:
            boxes = boxes.clip(0, clusters.image_size * 2)

        weights = self.variance.dropout * _trust(clusters)
        covariances = clusters.spreads * weights[:, None, None, None]
        covariances[..., [0, 1], [0, 1]] = variances.reshape(-1, 2, 2)
        covariances *= gains.reshape(-1, 2, 2, 1) * gains.reshape(-1, 2, 1, 2)
        covariances *= self.scaling.conformal
        if mask_noise:
            covariances[..., [0, 1], [0, 1]] += mask_noise * terms[..., _DROPOUT].reshape(-1, 2, 2)
        return Corners(boxes, covariances)

    def label_probs(self, clusters: Clusters) -> Floats:
        """The object's own class is recalibrated; the others follow as far as there is room."""
        own = np.arange(len(clusters)), clusters.class_ids
        before = clusters.label_probs[own]
        after = expit(label_features(clusters) @ vector(self.labels))
        others = clusters.label_probs.sum(axis=1) - before
        tiny = np.finfo(np.float32).tiny
        factors = np.minimum(
            after / np.maximum(before, tiny), (1 - after) / np.maximum(others, tiny)
        )
        probs = clusters.label_probs * factors[:, None]
        probs[own] = after
        return probs


def vector(weights: Declared) -> Floats:
    return np.array(list(vars(weights).values()))


def clipped(clusters: Clusters) -> Clusters:
    return replace(clusters, boxes=clusters.boxes.clip(0, clusters.image_size * 2))


def sigma_gains(features: Floats, weights: Floats) -> Floats:
    return np.exp((features @ weights).clip(-_MAX_LOG_GAIN, _MAX_LOG_GAIN))


def variance_terms(clusters: Clusters, typical_spread: float) -> Floats:
    """(M, 4, VarianceWeights), in source pixels squared."""
    squares = clusters.sides**2
    trust = _trust(clusters)[:, None]
    dropout = trust * clusters.dropout_variances + (1 - trust) * typical_spread * squares
    floor, learned = clusters.pixel**2, clusters.learned_variances
    return _stacked(squares.shape, floor, squares, squares[:, ::-1], dropout, learned)


def side_features(clusters: Clusters) -> Floats:
    """(M, 4, SideWeights). Lengths are in input pixels, so the camera's resolution is no matter."""
    sides = clusters.sides / clusters.pixel
    margins = border_distances(clusters.boxes, clusters.image_size) / clusters.pixel
    return _stacked(
        sides.shape,
        1.0,
        _log_size(clusters)[:, None],
        _logit(clusters.scores, 1e-4)[:, None],
        np.exp(-margins / (2 + 0.01 * sides)),
        np.exp(-margins / (4 + 0.05 * sides)),
        np.array([0.0, 1, 0, 0]),
        np.array([0.0, 0, 0, 1]),
        np.array([0.0, 0, 1, 0]),
    )


def label_features(clusters: Clusters) -> Floats:
    """(M, LabelWeights)."""
    return _stacked(
        clusters.scores.shape,
        1.0,
        _logit(clusters.label_probs[np.arange(len(clusters)), clusters.class_ids], 1e-6),
        _logit(clusters.scores, 1e-4),
        _log_size(clusters),
        1 - clusters.support,
    )


def border_distances(boxes: Floats, image_size: tuple[int, int]) -> Floats:
    """(M, 4): from each side outward to the image's border."""
    return np.maximum(OUTWARD * (np.array([0, 0, *image_size]) - boxes), 0)


def _stacked(shape: tuple[int, ...], *columns: Floats | float) -> Floats:
    """Along a new last axis. It is several times quicker than broadcasting and np.stack."""
    stacked = np.empty((*shape, len(columns)))
    for index, column in enumerate(columns):
        stacked[..., index] = column
    return stacked


def _trust(clusters: Clusters) -> Floats:
    """(M,): how far the spread that was measured is believed. One sample measures none."""
    degrees = clusters.support * clusters.samples - 1
    return degrees / (degrees + _PRIOR_SAMPLES)


def _log_size(clusters: Clusters) -> Floats:
    return np.log(np.sqrt(clusters.sides[:, :2].prod(axis=1)) / (100 * clusters.pixel))


def _logit(probabilities: Floats, margin: float) -> Floats:
    return logit(probabilities.clip(margin, 1 - margin))
