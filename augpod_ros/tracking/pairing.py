"""Which detection belongs to which track, by likelihood."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.kalman import Floats, Integers, innovation
from augpod_ros.tracking.presence import detection_odds
from augpod_ros.tracking.sightings import Sightings
from augpod_ros.tracking.table import Table

_GATE = 6.0**2  # squared sigmas, on each axis
_LABEL_DOUBT = 0.05  # how well two labels agree that have no class in common
_TAILS = 4.0  # degrees of freedom
_STRANGERS = 11.0  # how many doubtful detections of something else to expect after a second
_SCORE_CHANGE = 3.0  # log odds against a leap from no chance to certainty
_WIDE = 2.0


def pair(table: Table, seen: Sightings, dt: float, area: float) -> tuple[Integers, Integers]:
    """The rows of tracks and of sightings that make the likeliest pairs."""
    sizes = np.maximum(seen.sides[..., 1] - seen.sides[..., 0], 1)
    doubt = ((1.05 - seen.chances) / seen.chances) ** 2
    odds = _log_odds(
        table.means,
        table.covariances,
        table.labels,
        table.chances,
        detection_odds(table.in_view),
        seen.sides,
        seen.jitter * _WIDE,
        seen.fading,
        seen.labels,
        seen.chances,
        _STRANGERS * dt**0.5 * doubt / (area * sizes.prod(axis=1)),
    )
    rows, columns = linear_sum_assignment(odds, maximize=True)
    likely = odds[rows, columns] > 0
    return rows[likely], columns[likely]


@compiled(cache=True)
def _log_odds(
    means: Floats,
    covariances: Floats,
    track_labels: Floats,
    track_chances: Floats,
    track_odds: Floats,
    sides: Floats,
    jitter: Floats,
    fading: Floats,
    labels: Floats,
    chances: Floats,
    strangers: Floats,
) -> Floats:
    """(tracks, detections): the log odds that they are one object; 0 where those are under even.

    The alternative is that the track was missed and the detection is something else. `track_odds`
    are those of being detected, and `strangers` the density of something else at each detection.
    """
    result = np.zeros((len(means), len(sides)))
    centres = (sides[:, :, 0] + sides[:, :, 1]) / 2
    noises = (jitter[:, :, 0] + jitter[:, :, 1] + fading[:, :, 0] + fading[:, :, 1]) / 4
    for n in range(len(means)):
        x, p = means[n], covariances[n]
        cx, cy = (x[0, 0] + x[0, 1]) / 2, (x[1, 0] + x[1, 1]) / 2
        vx, vy = (p[0, 0, 0] + p[0, 1, 1]) / 2, (p[1, 0, 0] + p[1, 1, 1]) / 2
        for d in range(len(sides)):
            if (centres[d, 0] - cx) ** 2 > _GATE * (vx + noises[d, 0]):
                continue
            if (centres[d, 1] - cy) ** 2 > _GATE * (vy + noises[d, 1]):
                continue
            distance, volume = 0.0, 1.0
            for k in range(2):
                u, v, aa, ab, bb = innovation(x[k], p[k], sides[d, k], jitter[d, k], fading[d, k])
                determinant = max(aa * bb - ab * ab, 1e-12)
                distance += (u * u * bb - 2 * u * v * ab + v * v * aa) / determinant
                volume *= determinant
            # Student's t in four dimensions.
            peak = (1 + 2 / _TAILS) / (4 * np.pi**2 * np.sqrt(volume))
            density = peak / (1 + distance / _TAILS) ** (_TAILS / 2 + 2)
            odds = track_odds[n] * density / strangers[d]
            if odds > 1:
                odds *= np.exp(-_SCORE_CHANGE * abs(track_chances[n] - chances[d]))
                result[n, d] = np.log(max(odds * agreement(track_labels[n], labels[d]), 1.0))
    return result


@compiled(cache=True, inline="always")
def agreement(first: Floats, second: Floats) -> float:
    """1 for equal label distributions, and _LABEL_DOUBT for those that share nothing."""
    shared = 0.0
    for k in range(len(first)):
        shared += min(first[k], second[k])
    return _LABEL_DOUBT + (1 - _LABEL_DOUBT) * shared
