"""The filter behind tracks in 3D: a calm and an agile Kalman filter, weighed against each other.

A state is a position, a velocity and a slide. The slide is the part of a measured position that
changes slowly although the object does not move: the camera sees another side of it, or something
hides a part. Without it, a table that comes into view would seem to move.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from augpod_ros.world.transforms import Array

Flags = NDArray[np.bool_]  # (N,)

_FIRST_SPEEDS = np.array([0.04, 0.7])  # metres a second: calm, agile
_AGILITY = np.array([0.0002, 0.3])  # the variance that a speed gains in a second
# The first row is for most things, and the second for those that move by themselves.
_FIRST_WEIGHTS = np.array([[0.8, 0.2], [0.3, 0.7]])
_SWITCH_RATES = np.array([[0.02, 0.2], [0.5, 0.2]])  # a second, out of each mode
_SLIDE_SECONDS = 1.3
_TAIL = 4.0  # degrees of freedom of the measurements' Student distribution

_EYE = np.eye(3)
_SEEN = np.kron([[1.0, 0, 1]], _EYE)
_PUBLISHED = np.kron([[1.0, 0, 1], [0, 1, 0]], _EYE)


class States(NamedTuple):
    """Of N tracks, in both modes."""

    weights: Array  # (N, 2)
    means: Array  # (N, 2, 9)
    covariances: Array  # (N, 2, 9, 9)


def started(centres: Array, jitter: Array, slide: Array, lively: Flags) -> States:
    """`jitter` and `slide` are the (N, 3, 3) covariances of the two errors of each centre."""
    count = len(centres)
    means, covariances = np.zeros((count, 2, 9)), np.zeros((count, 2, 9, 9))
    means[..., :3] = centres[:, None]
    covariances[..., :3, :3] = jitter[:, None]
    covariances[..., 3:6, 3:6] = _FIRST_SPEEDS[:, None, None] ** 2 * _EYE
    covariances += _blocks(np.array([[1.0, 0, -1], [0, 0, 0], [-1, 0, 1]]), slide)[:, None]
    return States(_FIRST_WEIGHTS[lively.astype(int)], means, covariances)


def advanced(states: States, seconds: Array, slide: Array, lively: Flags) -> States:
    """Each track, its own (N,) seconds later."""
    rates = _SWITCH_RATES[lively.astype(int)]
    total = rates.sum(axis=1, keepdims=True)
    leaving = -np.expm1(-total * seconds[:, None]) * rates / total
    flows = states.weights[:, None] * np.where(np.eye(2), 1 - leaving[:, None], leaving[:, None])
    weights = flows.sum(axis=2) + 1e-300
    means, covariances = _mixed(
        flows / weights[..., None], states.means[:, None], states.covariances[:, None]
    )

    kept = np.exp(-seconds / _SLIDE_SECONDS)
    step, gained = np.tile(_EYE, (len(seconds), 1, 1)), np.zeros((len(seconds), 3, 3))
    step[:, 0, 1], step[:, 2, 2] = seconds, kept
    powers = np.array([[3, 2], [2, 1]])
    gained[:, :2, :2] = seconds[:, None, None] ** powers / powers
    step = _blocks(step, _EYE)[:, None]
    covariances = step @ covariances @ step.swapaxes(2, 3)
    covariances += _AGILITY[:, None, None] * _blocks(gained, _EYE)[:, None]
    covariances[..., 6:, 6:] += ((1 - kept**2)[:, None, None] * slide)[:, None]
    return States(weights, (step @ means[..., None])[..., 0], covariances)


def corrected(states: States, centres: Array, jitter: Array) -> States:
    surprise = (centres[:, None] - states.means @ _SEEN.T)[..., None]
    shared = states.covariances @ _SEEN.T
    spread = _SEEN @ shared + jitter[:, None]
    distances = (surprise * np.linalg.solve(spread, surprise)).sum(axis=(2, 3))
    likelihoods = -(np.linalg.slogdet(spread)[1] + (_TAIL + 3) * np.log1p(distances / _TAIL)) / 2
    gain = shared @ np.linalg.inv(spread)
    covariances = states.covariances - gain @ shared.swapaxes(2, 3)
    return States(
        softmax(np.log(states.weights) + likelihoods, axis=1),
        states.means + (gain @ surprise)[..., 0],
        (covariances + covariances.swapaxes(2, 3)) / 2,
    )


def summary(states: States) -> tuple[Array, Array]:
    """(N, 6) means and (N, 6, 6) covariances: of the position as it is seen, then the velocity."""
    means, covariances = _mixed(*states)
    return means @ _PUBLISHED.T, _PUBLISHED @ covariances @ _PUBLISHED.T


def _mixed(weights: Array, means: Array, covariances: Array) -> tuple[Array, Array]:
    """The mean and covariance of a mixture, whose parts run along the last axis of `weights`."""
    mean = (weights[..., None] * means).sum(axis=-2)
    off = means - mean[..., None, :]
    spread = covariances + off[..., :, None] * off[..., None, :]
    return mean, (weights[..., None, None] * spread).sum(axis=-3)


def _blocks(outer: Array, inner: Array) -> Array:
    """The Kronecker product of each pair of 3 by 3 matrices."""
    return (outer[..., :, None, :, None] * inner[..., None, :, None, :]).reshape(-1, 9, 9)
