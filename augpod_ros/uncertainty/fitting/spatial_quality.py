"""A smooth stand-in for PDQ's spatial quality, so that corners can be fitted by gradient.

A heatmap is close to a product of four one-sided ramps. Its losses then split by side, and each
needs only how the object's pixels are spread inward from that side.
"""

import numpy as np
import torch
from torch import Tensor
from torch.special import ndtr

from augpod_ros.truth import Truth, TruthObject, mask_from_runs
from augpod_ros.uncertainty.calibration import OUTWARD
from augpod_ros.uncertainty.merging import Floats

# Distances from a side, over the box's size: finest where the losses change fastest.
_EDGES = np.concatenate([[0], np.geomspace(0.004, 1, 20)])
_MIDDLES = torch.tensor((_EDGES[1:] + _EDGES[:-1]) / 2, dtype=torch.float32)
_WIDTHS = torch.tensor(np.diff(_EDGES), dtype=torch.float32)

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
    sides = np.tile(box[2:] - box[:2], 2)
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


def root_spatial_quality(
    overshoots: Tensor, sigmas: Tensor, sides: Tensor, room: Tensor, profiles: Tensor
) -> Tensor:
    """(N,), as it enters the pairwise quality. All but `profiles` are (N, 4), in pixels.

    `overshoots` is how far each side lies outside the true one, `sides` the true box's size along
    that axis, and `room` the distance from the true side to the image's border.
    """
    shares, fills = profiles[..., :-1], profiles[..., -1:]
    overshoots, sigmas, room = overshoots[..., None], sigmas[..., None], room[..., None]
    distances = sides[..., None] * _MIDDLES
    off_image = ndtr((overshoots - room) / sigmas)  # PDQ discards this mass

    inside = (overshoots + distances) / sigmas
    missed = -(ndtr(inside) - off_image).clamp(min=_LEAST_PROBABILITY).log()
    missed = missed + 26 * torch.sigmoid(_STEEPNESS * (-inside - _LEAST_SIGMAS))

    outside = (overshoots - distances) / sigmas
    claimed = -(ndtr(-outside) + off_image).clamp(min=3e-4).log()
    claimed = claimed + 12 * torch.sigmoid(_STEEPNESS * (outside - _CERTAIN_SIGMAS))

    losses = shares * missed + (distances < room) * _WIDTHS / fills * claimed
    return (-losses.sum(dim=(1, 2)) / 2).exp()
