"""The Kalman filter of a box, whose detections have errors that are correlated in time.

Each axis is filtered by itself. Its six states are the two sides, their speeds, and the fading part
of each side's error, in units of that error's own sigma. The lasting part of the error cannot be
told from the position, so it is no state: it is added to what is reported.
"""

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.records import STATES, UNPAIRED, Integers, PerAxis, Record, Records

SPEED, ERROR = 2, 4  # where each pair of states begins, after the sides
# Sigmas along x, along y and of the size, in box lengths and seconds: of a new track's speed, and
# of what a speed gains in a second.
_FIRST_SPEEDS = 0.4, 0.15, 0.15
_AGILITY = 0.15, 0.04, 0.08
# Degrees of freedom: a detector now and then boxes half an object, or two as one.
_OUTLIERS = 8.0
_LEAST_SIZE = 1.0  # pixels
_MEDIAN_SQUARE = 0.455  # of a standard normal variable


@compiled(cache=True)
def _side_noise(track: Record, axis: int, sigmas: tuple[float, ...]) -> tuple[float, float]:
    """A side's variance and the two sides' covariance. Motion is in proportion to the box."""
    x = track["mean"]
    longer = max(x[0, 1] - x[0, 0], x[1, 1] - x[1, 0], _LEAST_SIZE)
    centre = (sigmas[axis] * longer) ** 2
    half_size = (sigmas[2] * (x[axis, 1] - x[axis, 0]) / 2) ** 2
    return centre + half_size, centre - half_size


@compiled(cache=True)
def start(tracks: Records, seen: Records) -> None:
    """Fill in a zeroed track for each sighting."""
    for n in range(len(tracks)):
        x, p, sides = tracks[n]["mean"], tracks[n]["covariance"], seen[n]["sides"]
        for k in range(2):
            x[k, 0], x[k, 1] = sides[k, 0], max(sides[k, 1], sides[k, 0] + _LEAST_SIZE)
        for k in range(2):
            own, shared = _side_noise(tracks[n], k, _FIRST_SPEEDS)
            for s in range(2):
                sigma = seen[n]["fading"][k, s]
                p[k, s, s] = seen[n]["jitter"][k, s] + sigma**2
                p[k, s, ERROR + s] = p[k, ERROR + s, s] = -sigma
                p[k, ERROR + s, ERROR + s] = 1.0
                p[k, SPEED + s, SPEED + s], p[k, SPEED + s, SPEED + 1 - s] = own, shared


@compiled(cache=True)
def advance(tracks: Records, dt: float, kept: float) -> None:
    """Move tracks `dt` seconds on, in place. `kept` is the fading error's correlation over `dt`."""
    for n in range(len(tracks)):
        x, p = tracks[n]["mean"], tracks[n]["covariance"]
        for k in range(2):
            own, shared = _side_noise(tracks[n], k, _AGILITY)
            for s in range(2):
                for i in range(STATES):
                    p[k, s, i] += dt * p[k, SPEED + s, i]
                    p[k, ERROR + s, i] *= kept
                for i in range(STATES):
                    p[k, i, s] += dt * p[k, i, SPEED + s]
                    p[k, i, ERROR + s] *= kept
                x[k, ERROR + s] *= kept
            for s in range(2):
                p[k, ERROR + s, ERROR + s] += 1 - kept**2
                for t in range(2):
                    noise = own if s == t else shared
                    p[k, s, t] += noise * dt**3 / 3
                    p[k, s, SPEED + t] += noise * dt**2 / 2
                    p[k, SPEED + s, t] += noise * dt**2 / 2
                    p[k, SPEED + s, SPEED + t] += noise * dt
        for k in range(2):
            x[k, 0], x[k, 1] = moved_sides(tracks[n], k, dt)


@compiled(cache=True)
def moved_sides(track: Record, k: int, dt: float) -> tuple[float, float]:
    """A shrinking box loses a share of its size, so that it never turns inside out."""
    x = track["mean"]
    size = max(x[k, 1] - x[k, 0], _LEAST_SIZE)
    change = dt * (x[k, SPEED + 1] - x[k, SPEED])
    size = size + change if change > 0 else size / (1 - change / size)
    centre = (x[k, 0] + x[k, 1] + dt * (x[k, SPEED] + x[k, SPEED + 1])) / 2
    return centre - size / 2, centre + size / 2


@compiled(cache=True)
def gained_variance(track: Record, k: int, s: int, dt: float) -> float:
    """What side `s` on axis `k` gains in `dt` seconds."""
    p, t = track["covariance"], abs(dt)
    of_speed = 2 * t * max(p[k, s, SPEED + s], 0.0) + t**2 * p[k, SPEED + s, SPEED + s]
    return of_speed + _side_noise(track, k, _AGILITY)[0] * t**3 / 3


@compiled(cache=True)
def innovation(track: Record, sighting: Record, k: int) -> tuple[float, ...]:
    """How far a detection's sides on axis `k` are from a track's, and the covariance aa, ab, bb."""
    x, p, e, f = track["mean"], track["covariance"], ERROR, ERROR + 1
    a, b = sighting["fading"][k, 0], sighting["fading"][k, 1]
    return (
        sighting["sides"][k, 0] - x[k, 0] - a * x[k, e],
        sighting["sides"][k, 1] - x[k, 1] - b * x[k, f],
        p[k, 0, 0] + 2 * a * p[k, 0, e] + a * a * p[k, e, e] + sighting["jitter"][k, 0],
        p[k, 0, 1] + a * p[k, e, 1] + b * p[k, 0, f] + a * b * p[k, e, f],
        p[k, 1, 1] + 2 * b * p[k, 1, f] + b * b * p[k, f, f] + sighting["jitter"][k, 1],
    )


@compiled(cache=True)
def misfit(u: float, v: float, aa: float, ab: float, bb: float) -> tuple[float, float]:
    """An innovation's squared Mahalanobis distance, and its covariance's determinant."""
    determinant = max(aa * bb - ab * ab, 1e-12)
    return max(u * u * bb - 2 * u * v * ab + v * v * aa, 0.0) / determinant, determinant


@compiled(cache=True)
def correct(tracks: Records, seen: Records, partners: Integers) -> float:
    """Correct each track by its partner among the sightings, in place.

    Returns, in sigmas, how many more of the boxes' sizes were further off than the expected median
    than were nearer. Sizes show the detector's noise, since they hardly depend on motion.
    """
    column, surplus, count = np.empty(STATES), 0.0, 0
    for n in range(len(tracks)):
        if partners[n] == UNPAIRED:
            continue
        x, p, sighting = tracks[n]["mean"], tracks[n]["covariance"], seen[partners[n]]
        count += 1
        for k in range(2):
            u, v, aa, ab, bb = innovation(tracks[n], sighting, k)
            doubt = max((misfit(u, v, aa, ab, bb)[0] - 2) / (_OUTLIERS + 2), 0.0)
            surplus += 1.0 if (v - u) ** 2 > _MEDIAN_SQUARE * (aa - 2 * ab + bb) else -1.0
            for s in range(2):
                sigma, jitter = sighting["fading"][k, s], sighting["jitter"][k, s]
                for i in range(STATES):
                    column[i] = p[k, i, s] + sigma * p[k, i, ERROR + s]
                variance = column[s] + sigma * column[ERROR + s] + jitter
                variance += doubt * (jitter + sigma**2)
                error = sighting["sides"][k, s] - x[k, s] - sigma * x[k, ERROR + s]
                for i in range(STATES):
                    gain = column[i] / variance
                    x[k, i] += gain * error
                    for j in range(STATES):
                        p[k, i, j] -= gain * column[j]
            x[k, 0], x[k, 1] = moved_sides(tracks[n], k, 0.0)
    return surplus / np.sqrt(1 + count)


@compiled(cache=True)
def shift(tracks: Records, by: PerAxis, variances: PerAxis) -> None:
    """Move every track, in place, by pixels that are known to within `variances`."""
    for n in range(len(tracks)):
        for k in range(2):
            for s in range(2):
                tracks[n]["mean"][k, s] += by[k]
                for t in range(2):
                    tracks[n]["covariance"][k, s, t] += variances[k]
