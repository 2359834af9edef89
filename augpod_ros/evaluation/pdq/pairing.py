"""Probability-based Detection Quality (Hall et al., WACV 2020), equal to the official scores."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from augpod_ros.detections import Detections
from augpod_ros.evaluation.labels import probabilities_for, truth_classes
from augpod_ros.evaluation.options import CHALLENGE, PdqOptions
from augpod_ros.evaluation.pdq.qualities import QUALITIES, pair_qualities
from augpod_ros.evaluation.pdq.rules import apply_rule
from augpod_ros.evaluation.pdq.shapes import Integers, Shapes, shapes_of
from augpod_ros.truth import Truth

_DEFAULTS = PdqOptions()


@dataclass(frozen=True, eq=False)
class FrameScore:
    """Indices count the objects and detections that the rule kept; by default it keeps all."""

    found_objects: Integers  # (TP,)
    true_detections: Integers  # (TP,)
    qualities: NDArray[np.float64]  # (TP, QUALITIES)
    missed_objects: Integers  # (FN,)
    false_detections: Integers  # (FP,)
    false_costs: NDArray[np.float64]  # (FP,)

    @property
    def lost(self) -> float:
        """The frame's part of PDQ's denominator, less its part of the numerator."""
        objects = len(self.found_objects) + len(self.missed_objects)
        return objects + sum(self.false_costs.tolist()) - sum(self.qualities[:, 0].tolist())


@dataclass
class PdqTotals:
    tp: int = 0
    fp: int = 0
    fn: int = 0
    fp_cost: float = 0.0
    quality_sums: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(QUALITIES)))

    def add(self, score: FrameScore) -> None:
        self.tp += len(score.found_objects)
        self.fp += len(score.false_detections)
        self.fn += len(score.missed_objects)
        self.fp_cost += sum(score.false_costs.tolist())
        self.quality_sums += score.qualities.sum(axis=0)

    @property
    def pdq(self) -> float:
        """From 0 to 1; 0 when there is nothing to score."""
        return float(self.quality_sums[0]) / (self.tp + self.fn + self.fp_cost) if self.tp else 0.0

    @property
    def averages(self) -> dict[str, float]:
        """The mean of each of QUALITIES over the true positives; 0 without any."""
        return dict(zip(QUALITIES, (self.quality_sums / max(self.tp, 1)).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class FramePairs:
    """Every pair of a frame's objects and detections. Once known, they are cheap to match."""

    truth: Truth
    detections: Detections
    options: PdqOptions
    areas: Integers  # (objects,), in pixels
    counted: NDArray[np.bool_]  # (objects,)
    qualities: NDArray[np.float32]  # (objects, detections, QUALITIES)

    def match(self, kept: NDArray[np.bool_] | None = None) -> FrameScore:
        """The score with all the detections, or with those that are `kept` alone."""
        unmatched = np.ones(len(self.detections), bool) if kept is None else kept.copy()
        objects, partners = _assign(self.qualities[..., 0] * unmatched, self.options.greedy)
        missed = self.counted.copy()
        missed[objects] = unmatched[partners] = False
        false_detections = unmatched.nonzero()[0]
        if self.options.rule == CHALLENGE:
            false_costs = self.detections.label_probs[false_detections].max(axis=1)
        else:
            false_costs = np.ones(len(false_detections))
        # An object that does not count takes its detection with it.
        true = self.counted[objects]
        objects, partners = objects[true], partners[true]
        return FrameScore(
            found_objects=objects,
            true_detections=partners,
            qualities=self.qualities[objects, partners].astype(np.float64),
            missed_objects=missed.nonzero()[0],
            false_detections=false_detections,
            false_costs=false_costs,
        )


def pair_frame(truth: Truth, detections: Detections, options: PdqOptions = _DEFAULTS) -> FramePairs:
    truth, detections = apply_rule(truth, detections, options)
    shapes = shapes_of(truth, options)
    counted = shapes.large if options.filter_small or options.is_challenge else shapes.areas > 0
    qualities = _qualities(truth, shapes, detections, options.segment)
    return FramePairs(truth, detections, options, shapes.areas, counted, qualities)


def score_frame(
    truth: Truth, detections: Detections, options: PdqOptions = _DEFAULTS
) -> FrameScore:
    return pair_frame(truth, detections, options).match()


def pairwise_qualities(truth: Truth, detections: Detections) -> NDArray[np.float64]:
    """(objects, detections): the quality that each pair would have if it were matched."""
    return pair_frame(truth, detections).qualities[..., 0].astype(np.float64)


def _qualities(
    truth: Truth, shapes: Shapes, detections: Detections, segment: bool
) -> NDArray[np.float32]:
    class_names, object_classes = truth_classes(truth)
    labels = probabilities_for(class_names, detections).T[object_classes]
    # Fresh arrays have one layout, so the kernel is compiled only once.
    return pair_qualities(
        *shapes,
        np.minimum(labels, 1, order="C"),
        detections.boxes.copy(),
        detections.covariances.copy(),
        int(truth.width),
        int(truth.height),
        segment,
    )


def _assign(pairwise: NDArray[np.float32], greedy: bool) -> tuple[Integers, Integers]:
    """The objects and detections of the matched pairs whose quality is above zero."""
    if greedy:
        return _assign_greedily(pairwise)
    objects, partners = linear_sum_assignment(pairwise, maximize=True)
    positive = pairwise[objects, partners] > 0
    return objects[positive], partners[positive]


def _assign_greedily(pairwise: NDArray[np.float32]) -> tuple[Integers, Integers]:
    objects, partners = pairwise.nonzero()
    free_objects, free_partners = (np.ones(size, bool) for size in pairwise.shape)
    chosen = []
    for pair in np.argsort(-pairwise[objects, partners], kind="stable"):
        if free_objects[objects[pair]] and free_partners[partners[pair]]:
            free_objects[objects[pair]] = free_partners[partners[pair]] = False
            chosen.append(pair)
    return objects[chosen], partners[chosen]
