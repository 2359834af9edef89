"""What a track's recent detections were like: their labels, scores and covariances."""

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.records import UNPAIRED, Floats, Integers, Records

_LABEL_TIME = 1.0  # seconds over which labels are averaged
_MOST_LABEL_SHARE = 0.3  # so that one frame cannot change the class, however late it comes
_LABEL_DOUBT = 0.05  # how well two labels agree that have no class in common


@compiled(cache=True)
def blend(
    tracks: Records,
    track_labels: Floats,
    seen: Records,
    labels: Floats,
    partners: Integers,
    stamp: float,
    fading_time: float,
) -> None:
    """Move each track's averages towards its partner, in place."""
    for n in range(len(tracks)):
        track, d = tracks[n], partners[n]
        if d == UNPAIRED:
            continue
        unseen_for = stamp - track["seen_at"]
        track["chance"] = (track["chance"] + seen[d]["chance"]) / 2
        share = min(unseen_for / _LABEL_TIME, _MOST_LABEL_SHARE) * seen[d]["chance"]
        for k in range(labels.shape[1]):
            track_labels[n, k] += share * (labels[d, k] - track_labels[n, k])
        share, old, new = (
            -np.expm1(-unseen_for / fading_time),
            track["whole_error"],
            seen[d]["whole_error"],
        )
        for s in range(2):
            for i in range(2):
                for j in range(2):
                    old[s, i, j] += share * (new[s, i, j] - old[s, i, j])


@compiled(cache=True)
def agreement(track_labels: Floats, n: int, labels: Floats, d: int) -> float:
    """1 if the two rows are equal distributions, and _LABEL_DOUBT if they share nothing."""
    shared = 0.0
    for k in range(labels.shape[1]):
        shared += min(track_labels[n, k], labels[d, k])
    return _LABEL_DOUBT + (1 - _LABEL_DOUBT) * shared
