"""A smooth stand-in for PDQ's spatial quality, so that corners can be fitted by gradient.

A heatmap is close to a product of four one-sided ramps. Its losses then split by side, and each
needs only how the object's pixels are spread inward from that side.
"""

import numpy as np
from numpy.typing import NDArray

from augpod_ros.truth import Truth, TruthObject, mask_from_runs
from augpod_ros.uncertainty.merging import Floats
from augpod_ros.uncertainty.tuning import OUTWARD

Singles = NDArray[np.floating]  # float32, for speed

# Distances from a side, over the box's size: finest where the losses change fastest.
_EDGES = np.concatenate([[0], np.geomspace(0.004, 1, 16)])
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2

# A box alone is taken to hold a rounded object, thinner near the sides.
_TYPICAL_FILL = 0.6
_TYPICAL_SHARES = np.diff(
    np.interp(_EDGES, [0, 0.05, 0.15, 0.5, 0.85, 0.95, 1], [0, 0.018, 0.095, 0.5, 0.905, 0.982, 1])
)

# PDQ sets a pixel to 0 under this probability, and to 1 this many sigmas inside a corner.
# Either mistake then costs 32 rather than about 6.
_LEAST_PROBABILITY, _LEAST_SIGMAS, _CERTAIN_SIGMAS = 0.0027, 2.78, 3.44
_STEEPNESS = 5


def mask_profile(item: TruthObject, truth: Truth) -> Floats:
    """(4, bins + 1): the share of the object's pixels in each bin from each side, then its fill."""
    box = np.array(item.box)
    sides = np.tile(np.maximum(box[2:] - box[:2], 1e-3), 2)
    if item.mask_runs is None or not item.mask_runs[1::2].any():
        return np.tile([*_TYPICAL_SHARES, _TYPICAL_FILL], (4, 1))
    mask = mask_from_runs(item.mask_runs, truth.width, truth.height)
    sums = [np.concatenate([[0], mask.sum(axis).cumsum()]) for axis in (0, 1)]
    area = sums[0][-1]
    rows = []
    for side, before in enumerate(sums * 2):
        places = box[side] - OUTWARD[side] * _EDGES * sides[side]
        shares = np.abs(np.diff(np.interp(places, np.arange(len(before)), before))) / area
        rows.append([*shares, area / (sides[0] * sides[1])])
    return np.array(rows)


class SpatialQuality:
    """Of N objects. `sides` is the true box's size along each side's axis, and `room` the distance
    from the true side to the image's border; both are (N, 4), in pixels."""

    def __init__(self, sides: Floats, room: Floats, profiles: Floats) -> None:
        bins_first = np.moveaxis(profiles, -1, 0)
        distances = _MIDDLES[:, None, None] * sides
        background = (distances < room) * np.diff(_EDGES)[:, None, None] / bins_first[-1]
        self._room = room.astype(np.float32)
        self._distances, self._shares, self._background = (
            np.ascontiguousarray(values, np.float32)
            for values in (distances, bins_first[:-1], background)
        )

    def root(self, overshoots: Floats, sigmas: Floats) -> tuple[Floats, Floats, Floats]:
        """(N,), as it enters the pairwise quality, and its (N, 4) slopes.

        `overshoots` is how far each side lies outside the true one, in sigmas. The slopes are by
        that, and by the log of sigma while that stays the same.
        """
        centre, inverse = overshoots.astype(np.float32), (1 / sigmas).astype(np.float32)
        room, depths = self._room * inverse, self._distances * inverse
        off_image, off_slope = _normal(centre - room)  # PDQ discards this mass

        missed, by_inside, by_less = _pixel_loss(
            centre + depths, -off_image, _LEAST_PROBABILITY, _LEAST_SIGMAS, 26
        )
        claimed, by_outside, by_more = _pixel_loss(
            depths - centre, off_image, 3e-4, _CERTAIN_SIGMAS, 12
        )
        by_inside *= self._shares
        by_outside *= self._background
        by_off = (self._background * by_more - self._shares * by_less).sum(axis=0) * off_slope
        by_centre = (by_inside - by_outside).sum(axis=0) + by_off
        by_log_sigma = by_off * room - ((by_inside + by_outside) * depths).sum(axis=0)

        losses = (self._shares * missed + self._background * claimed).sum(axis=0, dtype=np.float64)
        quality = np.exp(-losses.sum(axis=1) / 2)
        factor = -quality[:, None] / 2
        return quality, factor * by_centre, factor * by_log_sigma


def _pixel_loss(
    margins: Singles, extra: Singles, least: float, cliff: float, height: int
) -> tuple[Singles, Singles, Singles]:
    """For pixels that lie `margins` sigmas on the right side; then its slopes by both arrays."""
    probability, density = _normal(margins)
    probability += extra
    floored = np.maximum(probability, least)
    by_extra = (probability > least) / -floored
    step = np.tanh(-_STEEPNESS / 2 * (margins + cliff))
    by_margin = by_extra * density - height * _STEEPNESS / 4 * (1 - step * step)
    return height / 2 * (1 + step) - np.log(floored), by_margin, by_extra


def _normal(values: Singles) -> tuple[Singles, Singles]:
    """The distribution function to 2e-4, and its slope. NumPy's tanh is far faster than erf."""
    values = values.clip(-8, 8)
    squares = values * values
    step = np.tanh(values * (0.7988 + 0.03528 * squares))
    return 0.5 + 0.5 * step, (1 - step * step) * (0.3994 + 0.05292 * squares)
