"""Which detection belongs to which track, by likelihood."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.averages import agreement
from augpod_ros.tracking.kalman import innovation, misfit
from augpod_ros.tracking.presence import DETECTED
from augpod_ros.tracking.records import UNPAIRED, Floats, Integers, Record, Records, Table

_GATE = 6.0**2  # squared sigmas, on each axis
_TAILS = 4.0  # degrees of freedom
_STRANGERS = 11.0  # how many doubtful detections of something else to expect after a second
_SCORE_CHANGE = 3.0  # log odds against a leap from no chance to certainty
_JITTER_MARGIN = 2.0  # a lost pair costs more than a loose one


def pair(tracks: Table, seen: Table, dt: float, area: float) -> Integers:
    """For each track the row of its sighting, or UNPAIRED, in the likeliest pairing."""
    odds, partners, contested = _log_odds(*tracks, *seen, _STRANGERS * dt**0.5 / area)
    # Most tracks and their detections have no rival, and the solver's time is cubic.
    (rows,) = contested.nonzero()
    if len(rows):
        odds = odds.take(rows, axis=0)
        chosen, columns = linear_sum_assignment(odds, maximize=True)
        likely = odds[chosen, columns] > 0
        partners[rows[chosen[likely]]] = columns[likely]
    return partners


@compiled(cache=True)
def _log_odds(
    tracks: Records, track_labels: Floats, seen: Records, labels: Floats, strangers: float
) -> tuple[Floats, Integers, NDArray[np.bool_]]:
    """(tracks, sightings): the log odds that they are one object; 0 where those are under even.

    Also returns the partners that nothing contests, and which tracks are left to the solver.
    """
    result, claims = np.zeros((len(tracks), len(seen))), np.zeros(len(seen), np.int64)
    partners, contested = np.empty(len(tracks), np.int64), np.zeros(len(tracks), np.bool_)
    centres, noises = np.empty((2, len(seen))), np.empty((2, len(seen)))
    for d in range(len(seen)):
        sides, jitter, fading = seen[d]["sides"], seen[d]["jitter"], seen[d]["fading"]
        for k in range(2):
            centres[k, d] = (sides[k, 0] + sides[k, 1]) / 2
            new = _JITTER_MARGIN * (jitter[k, 0] + jitter[k, 1])
            noises[k, d] = (new + fading[k, 0] ** 2 + fading[k, 1] ** 2) / 4
    for n in range(len(tracks)):
        x, p = tracks[n]["mean"], tracks[n]["covariance"]
        cx, cy = (x[0, 0] + x[0, 1]) / 2, (x[1, 0] + x[1, 1]) / 2
        vx, vy = (p[0, 0, 0] + p[0, 1, 1]) / 2, (p[1, 0, 0] + p[1, 1, 1]) / 2
        partners[n] = UNPAIRED
        for d in range(len(seen)):
            if (centres[0, d] - cx) ** 2 > _GATE * (vx + noises[0, d]):
                continue
            if (centres[1, d] - cy) ** 2 > _GATE * (vy + noises[1, d]):
                continue
            odds = _box_odds(tracks[n], seen[d], strangers)
            if odds > 1:
                odds *= np.exp(-_SCORE_CHANGE * abs(tracks[n]["chance"] - seen[d]["chance"]))
                odds *= agreement(track_labels, n, labels, d)
            if odds > 1:
                contested[n] = partners[n] != UNPAIRED
                result[n, d], partners[n] = np.log(odds), d
                claims[d] += 1
    for n in range(len(tracks)):
        if partners[n] != UNPAIRED and (contested[n] or claims[partners[n]] > 1):
            partners[n], contested[n] = UNPAIRED, True
    return result, partners, contested


@compiled(cache=True)
def _box_odds(track: Record, sighting: Record, strangers: float) -> float:
    """Against the alternative that the track was missed and the detection is something else."""
    distance, volume, area = 0.0, 1.0, 1.0
    for k in range(2):
        u, v, aa, ab, bb = innovation(track, sighting, k)
        aa += (_JITTER_MARGIN - 1) * sighting["jitter"][k, 0]
        bb += (_JITTER_MARGIN - 1) * sighting["jitter"][k, 1]
        square, determinant = misfit(u, v, aa, ab, bb)
        distance, volume = distance + square, volume * determinant
        area *= max(sighting["sides"][k, 1] - sighting["sides"][k, 0], 1.0)
    # Student's t in four dimensions.
    peak = (1 + 2 / _TAILS) / (4 * np.pi**2 * np.sqrt(volume))
    density = peak / (1 + distance / _TAILS) ** (_TAILS / 2 + 2)
    doubt = ((1.05 - sighting["chance"]) / sighting["chance"]) ** 2
    detected = track["in_view"] / (1 / DETECTED - track["in_view"])
    return detected * density * area / (strangers * doubt)
