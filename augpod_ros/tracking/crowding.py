"""Where two objects of one class overlap, a detector mixes up their sides, frame after frame."""

import numpy as np

from augpod_ros.common.compiling import compiled
from augpod_ros.tracking.averages import agreement
from augpod_ros.tracking.records import Floats, Records

_WIDENING = 14.0  # what a variance gains, as a share of itself, times the IoU squared


@compiled(cache=True)
def widen_the_crowded(tracks: Records, labels: Floats) -> None:
    """Set each track's `widening` from its greatest overlap with another that is reported."""
    sides, count = np.empty((4, len(tracks))), len(tracks)
    for n in range(count):
        tracks[n]["widening"] = 1.0
        for k in range(4):
            sides[k, n] = tracks[n]["mean"][k // 2, k % 2]
    for n in range(count):
        for m in range(n):
            width = min(sides[1, n], sides[1, m]) - max(sides[0, n], sides[0, m])
            height = min(sides[3, n], sides[3, m]) - max(sides[2, n], sides[2, m])
            if min(width, height) <= 0:
                continue
            union = -width * height
            for i in (n, m):
                union += (sides[1, i] - sides[0, i]) * (sides[3, i] - sides[2, i])
            overlap = width * height / union * agreement(labels, n, labels, m)
            for own, other in ((n, m), (m, n)):
                if tracks[other]["exists"] >= tracks[other]["bar"]:
                    widening = max(tracks[own]["widening"], 1 + _WIDENING * overlap**2)
                    tracks[own]["widening"] = widening
