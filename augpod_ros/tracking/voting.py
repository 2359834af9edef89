"""Finding how far the whole image has shifted, from the detections alone.

Each track names the shifts that would take it to a detection of its size and class. No pairing is
needed first, so a sudden turn is found even where it is many boxes wide.
"""

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.averages import agreement
from augpod_ros.tracking.kalman import innovation
from augpod_ros.tracking.records import Floats, Integers, PerAxis, Record, Records, Table

_VOTERS, _VOTES_EACH = 32, 4
_LEAST_IN_VIEW = 0.3  # the chance from which a track has a say
# Votes are kept as (slot, _VOTES_EACH, voter). A shift and its precision take a slot for each axis.
_SHIFT, _PRECISION, _ODDS, _SLOTS = 0, 2, 4, 5


def common_shift(
    tracks: Table, seen: Table, area: float, prior: PerAxis
) -> tuple[PerAxis, PerAxis]:
    """The shift that lays the most tracks on detections, and its variance."""
    in_view = tracks.records["in_view"]
    voters = (-in_view).argsort(kind="stable")[:_VOTERS]
    voters = voters[in_view[voters] > _LEAST_IN_VIEW]
    if not len(voters):
        return (0.0, 0.0), prior
    votes = _votes(*tracks, voters, *seen, area, prior)
    return _refined(votes, _winner(votes, prior), prior)


@compiled(cache=True, error_model="numpy")
def _votes(
    tracks: Records,
    track_labels: Floats,
    voters: Integers,
    seen: Records,
    labels: Floats,
    area: float,
    prior: PerAxis,
) -> Floats:
    """Each voter's best few; the odds of an unused one are 0."""
    votes, ranks = (
        np.zeros((_SLOTS, _VOTES_EACH, len(voters))),
        np.zeros((len(voters), _VOTES_EACH)),
    )
    for i in range(len(voters)):
        n, worst = voters[i], 0
        for d in range(len(seen)):
            x, x_variance, x_misfit = _offset(tracks[n], seen[d], 0)
            y, y_variance, y_misfit = _offset(tracks[n], seen[d], 1)
            odds = area / np.sqrt(x_variance * y_variance) / len(seen) * _bell(x_misfit + y_misfit)
            far = 1 + x**2 / (x_variance + prior[0]) + y**2 / (y_variance + prior[1])
            if odds > far * ranks[i, worst]:
                odds *= agreement(track_labels, n, labels, d)
            if odds > far * ranks[i, worst]:
                ranks[i, worst] = odds / far
                for slot, value in enumerate((x, y, 1 / x_variance, 1 / y_variance, odds)):
                    votes[slot, worst, i] = value
                for j in range(_VOTES_EACH):
                    worst = j if ranks[i, j] < ranks[i, worst] else worst
    return votes


@compiled(cache=True, error_model="numpy")
def _offset(track: Record, sighting: Record, k: int) -> tuple[float, float, float]:
    """On one axis: the distance of the centres, its variance, and the sizes' squared misfit."""
    u, v, aa, ab, bb = innovation(track, sighting, k)
    return (u + v) / 2, (aa + 2 * ab + bb) / 4, (v - u) ** 2 / (aa - 2 * ab + bb)


@compiled(cache=True, error_model="numpy")
def _bell(distance: float) -> float:
    """Student's t in two dimensions with four degrees of freedom, over its peak."""
    return 1 / (1 + distance / 4) ** 3


@compiled(cache=True, inline="always")
def _distance(votes: Floats, j: int, i: int, x: float, y: float) -> float:
    along_x = (votes[_SHIFT, j, i] - x) ** 2 * votes[_PRECISION, j, i]
    return along_x + (votes[_SHIFT + 1, j, i] - y) ** 2 * votes[_PRECISION + 1, j, i]


@compiled(cache=True, error_model="numpy")
def _support(votes: Floats, x: float, y: float, odds: Floats) -> float:
    """The odds of the detections if the image shifted by x, y. Each voter's go into `odds`."""
    for i in range(len(odds)):
        odds[i] = 1.0
    for j in range(_VOTES_EACH):
        for i in range(len(odds)):
            odds[i] += votes[_ODDS, j, i] * _bell(_distance(votes, j, i, x, y))
    support = 1.0
    for i in range(len(odds)):
        support *= odds[i]
    return support


@compiled(cache=True, error_model="numpy")
def _winner(votes: Floats, prior: PerAxis) -> PerAxis:
    odds = np.empty(votes.shape[2])
    best, best_support = (0.0, 0.0), _support(votes, 0.0, 0.0, odds)
    for i in range(len(odds)):
        for j in range(_VOTES_EACH):
            if votes[_ODDS, j, i] > 0:
                far = 0.0
                for k in range(2):
                    variance = 1 / votes[_PRECISION + k, j, i] + prior[k]
                    far += votes[_SHIFT + k, j, i] ** 2 / variance
                x, y = votes[_SHIFT, j, i], votes[_SHIFT + 1, j, i]
                support = _support(votes, x, y, odds) * _bell(far)
                if support > best_support:
                    best, best_support = (x, y), support
    return best


@compiled(cache=True, error_model="numpy")
def _refined(votes: Floats, best: PerAxis, prior: PerAxis) -> tuple[PerAxis, PerAxis]:
    """Reweighted least squares from `best` to the nearest peak."""
    odds, precision, pull = np.empty(votes.shape[2]), np.empty(2), np.empty(2)
    for _ in range(4):
        _support(votes, best[0], best[1], odds)
        for k in range(2):
            precision[k], pull[k] = 5 / (4 * prior[k] + best[k] ** 2), 0.0
        for j in range(_VOTES_EACH):
            for i in range(len(odds)):
                distance = _distance(votes, j, i, best[0], best[1])
                weight = votes[_ODDS, j, i] * _bell(distance) / odds[i] * 6 / (4 + distance)
                for k in range(2):
                    precision[k] += weight * votes[_PRECISION + k, j, i]
                    pull[k] += weight * votes[_PRECISION + k, j, i] * votes[_SHIFT + k, j, i]
        best = pull[0] / precision[0], pull[1] / precision[1]
    return best, (min(1 / precision[0], prior[0]), min(1 / precision[1], prior[1]))
