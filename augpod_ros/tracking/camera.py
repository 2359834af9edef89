"""The camera's own motion, as a shift of the whole image that all tracks share."""

from dataclasses import dataclass

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.kalman import Floats, Integers, innovation
from augpod_ros.tracking.pairing import agreement

_TURN_TIME = 0.5  # seconds for which a camera keeps turning
_LEARNING_TIME = 1.0  # seconds
# In image diagonals a second, squared.
_FIRST_UNREST, _LEAST_UNREST, _MOST_UNREST = 0.05**2, 0.002**2, 1.0
_VOTERS, _VOTES_EACH = 32, 4
_VOTE_SLOTS = 5  # shift x and y, their variances, and the vote's odds


@dataclass(frozen=True, eq=False)
class CameraMotion:
    """A Kalman filter on each axis, in pixels. It learns how restless the camera is."""

    diagonal: float
    speed: Floats
    speed_variance: Floats
    unrest: Floats  # the variance of the speed over a long time

    @classmethod
    def unknown(cls, diagonal: float) -> "CameraMotion":
        unrest = np.full(2, _FIRST_UNREST * diagonal**2)
        return cls(diagonal, np.zeros(2), unrest, unrest)

    def expected(self, dt: float) -> tuple[Floats, Floats, Floats]:
        """The shift over the next `dt` seconds, its variance, and the speed by then."""
        lost = -np.expm1(-abs(dt) / _TURN_TIME)
        travel = _TURN_TIME * lost
        fresh = _TURN_TIME * (2 * abs(dt) - travel * (2 + lost))
        variance = travel**2 * self.speed_variance + max(fresh, 0) * self.unrest
        return np.copysign(travel, dt) * self.speed, variance, (1 - lost) * self.speed

    def after(self, dt: float, variance: Floats, surprise: Floats, left: Floats) -> "CameraMotion":
        """After a shift of `surprise` more than expected; `left` of its `variance` remains."""
        lost = -np.expm1(-dt / _TURN_TIME)
        shared = _TURN_TIME * lost * ((1 - lost) * self.speed_variance + lost * self.unrest)
        gain = shared / variance
        speed_variance = self.unrest + (1 - lost) ** 2 * (self.speed_variance - self.unrest)
        # One step of expectation maximisation, forgetting as it goes.
        step = min(dt / _LEARNING_TIME, 0.3)
        unrest = self.unrest * (1 + step * ((surprise**2 + left) / variance - 1))
        return CameraMotion(
            self.diagonal,
            (1 - lost) * self.speed + gain * surprise,
            speed_variance - gain**2 * (variance - left),
            np.minimum(np.maximum(unrest, _LEAST_UNREST * self.diagonal**2), self.diagonal**2),
        )


@compiled(cache=True)
def common_shift(
    means: Floats,
    covariances: Floats,
    track_labels: Floats,
    voters: Integers,
    sides: Floats,
    jitter: Floats,
    fading: Floats,
    labels: Floats,
    area: float,
    prior: Floats,
) -> tuple[Floats, Floats]:
    """The (2,) shift that lays the most tracks on detections, and its variance.

    Each voter names the shifts that would take it to a detection of its size and class. No pairing
    is needed first, so a sudden turn is found even where it is many boxes wide.
    """
    votes = np.zeros((min(len(voters), _VOTERS), _VOTES_EACH, _VOTE_SLOTS))
    ranks, vote = np.zeros((len(votes), _VOTES_EACH)), np.empty(_VOTE_SLOTS)
    for i in range(len(votes)):
        n, last = voters[i], 0
        for d in range(len(sides)):
            misfit = 0.0
            for k in range(2):
                x, p = means[n, k], covariances[n, k]
                u, v, aa, ab, bb = innovation(x, p, sides[d, k], jitter[d, k], fading[d, k])
                vote[k], vote[2 + k] = (u + v) / 2, (aa + 2 * ab + bb) / 4
                misfit += (v - u) ** 2 / (aa - 2 * ab + bb)
            vote[4] = area / np.sqrt(vote[2] * vote[3]) / len(sides) * _bell(misfit)
            far = vote[0] ** 2 / (vote[2] + prior[0]) + vote[1] ** 2 / (vote[3] + prior[1])
            if vote[4] / (1 + far) > ranks[i, last]:
                vote[4] *= agreement(track_labels[n], labels[d])
                if vote[4] / (1 + far) > ranks[i, last]:
                    ranks[i, last] = vote[4] / (1 + far)
                    for slot in range(_VOTE_SLOTS):
                        votes[i, last, slot] = vote[slot]
                    last = ranks[i].argmin()

    best, best_support = np.zeros(2), _support(votes, 0.0, 0.0)
    for vote in votes.reshape(-1, _VOTE_SLOTS):
        if vote[4] > 0:
            far = vote[0] ** 2 / (vote[2] + prior[0]) + vote[1] ** 2 / (vote[3] + prior[1])
            support = _support(votes, vote[0], vote[1]) * _bell(far)
            if support > best_support:
                best[0], best[1], best_support = vote[0], vote[1], support
    return _refined(votes, best, prior)


@compiled(cache=True, inline="always")
def _bell(distance: float) -> float:
    """Student's t in two dimensions with four degrees of freedom, over its peak."""
    return (1 + distance / 4) ** -3


@compiled(cache=True, inline="always")
def _distance(votes: Floats, i: int, j: int, x: float, y: float) -> float:
    return (votes[i, j, 0] - x) ** 2 / votes[i, j, 2] + (votes[i, j, 1] - y) ** 2 / votes[i, j, 3]


@compiled(cache=True)
def _support(votes: Floats, x: float, y: float) -> float:
    """The odds of the detections if the image shifted by x, y."""
    support = 1.0
    for i in range(len(votes)):
        odds = 1.0
        for j in range(_VOTES_EACH):
            if votes[i, j, 4] > 0:
                odds += votes[i, j, 4] * _bell(_distance(votes, i, j, x, y))
        support *= odds
    return support


@compiled(cache=True)
def _refined(votes: Floats, best: Floats, prior: Floats) -> tuple[Floats, Floats]:
    """Reweighted least squares from `best` to the nearest peak."""
    variance, odds = np.empty(2), np.empty(_VOTES_EACH)
    for _ in range(4):
        x, y = best[0], best[1]
        for k in range(2):
            precision, pull = 5 / (4 * prior[k] + best[k] ** 2), 0.0
            if not len(votes):
                precision = 1 / prior[k]
            for i in range(len(votes)):
                for j in range(_VOTES_EACH):
                    odds[j] = votes[i, j, 4] and votes[i, j, 4] * _bell(
                        _distance(votes, i, j, x, y)
                    )
                total = 1 + odds.sum()
                for j in range(_VOTES_EACH):
                    if odds[j] > 0:
                        weight = odds[j] / total * 6 / (4 + _distance(votes, i, j, x, y))
                        precision += weight / votes[i, j, 2 + k]
                        pull += weight / votes[i, j, 2 + k] * votes[i, j, k]
            best[k], variance[k] = pull / precision, min(1 / precision, prior[k])
    return best, variance
