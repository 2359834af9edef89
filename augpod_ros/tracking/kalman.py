"""The Kalman filter of a box, whose detections have errors that are correlated in time.

Each axis is filtered by itself. Its six states are the two sides, their speeds, and the fading part
of each side's error, in units of that error's own sigma. The lasting part of the error cannot be
told from the position, so it is no state: `forecast` adds it to what is reported.
"""

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

SIDE, SPEED, ERROR = 0, 2, 4  # where each pair of states begins
STATES = 6
# Variances along x, along y and of the size, in box lengths and seconds: of a new track's speed,
# and of what a speed gains in a second.
FIRST_SPEEDS = np.array([0.4, 0.15, 0.15]) ** 2
AGILITY = np.array([0.15, 0.04, 0.08]) ** 2
# Degrees of freedom: a detector now and then boxes half an object, or two as one.
_OUTLIERS = 8.0
_LEAST_SIZE = 1.0  # pixels


@compiled(cache=True, inline="always")
def reach(mean: Floats) -> float:
    """The longer side of a track's (2, STATES) box. Motion in the image is in proportion to it."""
    return max(mean[0, 1] - mean[0, 0], mean[1, 1] - mean[1, 0], _LEAST_SIZE)


@compiled(cache=True, inline="always")
def side_noise(mean: Floats, axis: int, of_centre: float, of_size: float) -> tuple[float, float]:
    """A side's variance and the two sides' covariance, from relative ones of centre and size."""
    centre = of_centre * reach(mean) ** 2
    half_size = of_size * (mean[axis, 1] - mean[axis, 0]) ** 2 / 4
    return centre + half_size, centre - half_size


@compiled(cache=True)
def start(sides: Floats, jitter: Floats, fading: Floats, speeds: Floats) -> tuple[Floats, Floats]:
    """Means and covariances of new tracks.

    `sides` and the variances `jitter` and `fading` are (N, axis, side). `speeds` holds the relative
    variances of the speed along x, along y and of the size.
    """
    means = np.zeros((len(sides), 2, STATES))
    covariances = np.zeros((len(sides), 2, STATES, STATES))
    for n in range(len(sides)):
        for axis in range(2):
            means[n, axis, 0] = sides[n, axis, 0]
            means[n, axis, 1] = max(sides[n, axis, 1], sides[n, axis, 0] + _LEAST_SIZE)
        for axis in range(2):
            p = covariances[n, axis]
            own, shared = side_noise(means[n], axis, speeds[axis], speeds[2])
            for s in range(2):
                p[s, s] = jitter[n, axis, s] + fading[n, axis, s]
                p[s, ERROR + s] = p[ERROR + s, s] = -np.sqrt(fading[n, axis, s])
                p[ERROR + s, ERROR + s] = 1.0
                p[SPEED + s, SPEED + s], p[SPEED + s, SPEED + 1 - s] = own, shared
    return means, covariances


@compiled(cache=True)
def advance(means: Floats, covariances: Floats, dt: float, kept: float, agility: Floats) -> None:
    """Move tracks `dt` seconds on, in place. `kept` is the fading error's correlation over `dt`.

    `agility` is the relative variance that a speed gains in a second: along x, y and of the size.
    """
    for n in range(len(means)):
        for axis in range(2):
            x, p = means[n, axis], covariances[n, axis]
            own, shared = side_noise(means[n], axis, agility[axis], agility[2])
            for s in range(2):
                for k in range(STATES):
                    p[s, k] += dt * p[SPEED + s, k]
                    p[ERROR + s, k] *= kept
                for k in range(STATES):
                    p[k, s] += dt * p[k, SPEED + s]
                    p[k, ERROR + s] *= kept
                x[ERROR + s] *= kept
            for s in range(2):
                p[ERROR + s, ERROR + s] += 1 - kept**2
                for t in range(2):
                    noise = own if s == t else shared
                    p[s, t] += noise * dt**3 / 3
                    p[s, SPEED + t] += noise * dt**2 / 2
                    p[SPEED + s, t] += noise * dt**2 / 2
                    p[SPEED + s, SPEED + t] += noise * dt
        for axis in range(2):
            x = means[n, axis]
            x[0], x[1] = moved_sides(x, dt)


@compiled(cache=True, inline="always")
def moved_sides(x: Floats, dt: float) -> tuple[float, float]:
    """A shrinking box loses a share of its size, so that it never turns inside out."""
    size = max(x[1] - x[0], _LEAST_SIZE)
    change = dt * (x[SPEED + 1] - x[SPEED])
    size = size + change if change > 0 else size / (1 - change / size)
    centre = (x[0] + x[1] + dt * (x[SPEED] + x[SPEED + 1])) / 2
    return centre - size / 2, centre + size / 2


@compiled(cache=True, inline="always")
def innovation(
    x: Floats, p: Floats, sides: Floats, jitter: Floats, fading: Floats
) -> tuple[float, float, float, float, float]:
    """How far a detection's sides on one axis are from a track's, and the covariance aa, ab, bb."""
    a, b, e, f = np.sqrt(fading[0]), np.sqrt(fading[1]), ERROR, ERROR + 1
    return (
        sides[0] - x[0] - a * x[e],
        sides[1] - x[1] - b * x[f],
        p[0, 0] + 2 * a * p[0, e] + a * a * p[e, e] + jitter[0],
        p[0, 1] + a * p[e, 1] + b * p[0, f] + a * b * p[e, f],
        p[1, 1] + 2 * b * p[1, f] + b * b * p[f, f] + jitter[1],
    )


@compiled(cache=True)
def correct(
    means: Floats,
    covariances: Floats,
    rows: Integers,
    sides: Floats,
    jitter: Floats,
    fading: Floats,
) -> float:
    """Correct tracks `rows` by one detection each, in place.

    Returns how many more of the boxes' sizes were further off than the median that was expected
    than were nearer. Sizes show the detector's noise, since they hardly depend on motion.
    """
    column, surplus = np.empty(STATES), 0.0
    for d, n in enumerate(rows):
        for axis in range(2):
            x, p = means[n, axis], covariances[n, axis]
            u, v, aa, ab, bb = innovation(x, p, sides[d, axis], jitter[d, axis], fading[d, axis])
            distance = (u * u * bb - 2 * u * v * ab + v * v * aa) / max(aa * bb - ab * ab, 1e-12)
            doubt = max((_OUTLIERS + distance) / (_OUTLIERS + 2) - 1, 0.0)
            surplus += 1.0 if (v - u) ** 2 > 0.455 * (aa - 2 * ab + bb) else -1.0
            for s in range(2):
                sigma = np.sqrt(fading[d, axis, s])
                for k in range(STATES):
                    column[k] = p[k, s] + sigma * p[k, ERROR + s]
                variance = column[s] + sigma * column[ERROR + s] + jitter[d, axis, s]
                variance += doubt * (jitter[d, axis, s] + fading[d, axis, s])
                error = sides[d, axis, s] - x[s] - sigma * x[ERROR + s]
                for k in range(STATES):
                    x[k] += column[k] * error / variance
                    for m in range(STATES):
                        p[k, m] -= column[k] * column[m] / variance
            x[0], x[1] = moved_sides(x, 0.0)
    return surplus


@compiled(cache=True)
def shift(means: Floats, covariances: Floats, by: Floats, variances: Floats) -> None:
    """Move every track, in place, by (2,) pixels that are known to within (2,) `variances`."""
    for n in range(len(means)):
        for axis in range(2):
            for s in range(2):
                means[n, axis, s] += by[axis]
                for t in range(2):
                    covariances[n, axis, s, t] += variances[axis]


@compiled(cache=True)
def extrapolate(
    means: Floats, covariances: Floats, dt: float, agility: Floats
) -> tuple[Floats, Floats]:
    """The (N, side, axis) sides after `dt`, and the variance that each gains on the way."""
    sides, gained = np.empty((len(means), 2, 2)), np.empty((len(means), 2, 2))
    for n in range(len(means)):
        for axis in range(2):
            p = covariances[n, axis]
            sides[n, 0, axis], sides[n, 1, axis] = moved_sides(means[n, axis], dt)
            noise, _ = side_noise(means[n], axis, agility[axis], agility[2])
            t = abs(dt)
            for s in range(2):
                of_speed = 2 * t * max(p[s, SPEED + s], 0.0) + t**2 * p[SPEED + s, SPEED + s]
                gained[n, s, axis] = of_speed + noise * t**3 / 3
    return sides, gained
