"""Which of the depths in a detection's box are the object's own.

A box also holds what lies behind the object, and what hides it. So its depths are parted into
groups, and each group gets a chance of being the object.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

_INNER, _MARGIN = 24, 4  # samples across a box, and beyond each of its sides
_STEPS = (np.arange(-_MARGIN, _INNER + _MARGIN) + 0.5) / _INNER
_INSIDE = slice(_MARGIN, -_MARGIN)
# The two samples next to a side are skipped, since a box may be a little too small.
_SURROUNDINGS = np.pad(np.zeros((_INNER + 4,) * 2, bool), _MARGIN - 2, constant_values=True)
_BELL = np.exp(-(((_STEPS[_INSIDE] - 0.5) / 0.25) ** 2) / 2)
_CENTRAL = np.outer(_BELL, _BELL)
_OFF_MASK = 0.003  # the weight of a sample outside the mask, which may be wrong
_LEAST_VALID = 0.1  # of the weight; with less, the few returns are more likely to be background
_LEAST_PIXELS = 4
_BLUR_OF_SIZE = 0.12  # depths that are closer than this share of an object's size run together
_BLURS = 0.008, 1.0  # the least and the most, as shares of the distance
_BINS_A_BLUR = 2
_FRONT_OF_SIZE, _LEAST_FRONT = 0.5, 0.1  # an occluder is nearer by this share and these metres
_LEAST_FREE = 0.2  # so that a few stray samples are not all that stands in front
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])

# What each clue adds to a group's log odds, chosen on rendered training rooms.
_FOR_SHARE, _FOR_SHARE_OF_MASK = 0.8, 1.6  # times the log of its share of the weight
_FOR_SPAN = 2.0  # times the log of the share of the box that it spans: an object fills its box
_FOR_GOING_ON = -2.4  # a wall or an occluder goes on outside the box
_FOR_BEHIND = -2.6  # times the weight in front of it that no other detection explains
_FOR_TAKEN = -3.0  # times the share of it that belongs to other detections


@dataclass(frozen=True, eq=False)
class Groups:
    """The K groups of one box, nearest first, and the M samples in them."""

    box: Array
    mask: NDArray[np.bool_] | None
    quantiles: Array  # (K, 5) metres, at 5%, 25%, 50%, 75% and 95%
    shares: Array  # (K,) of the samples' weight
    hidden: Array  # (K,): the share of the box and its surroundings that lies well in front
    width: float  # of the box, as a share of the distance
    spans: Array  # (K,): the share of the box's area that the group's own box covers
    going_on: Array  # (K,): 0 if it ends at the box, 1/2 if it is as common around it as inside
    starts: Indices  # (K,): each group's first sample
    pixels: Indices  # (2, M): columns and rows
    depths: Array  # (M,), rising
    weights: Array  # (M,); they sum to 1

    def chances(self, others: Iterable["Groups"]) -> Array:
        """(K,) of being the object, given the detections that overlap this one."""
        taken = np.zeros(len(self.depths))
        for other in others:
            taken = np.maximum(taken, other._claim(self))
        taken = np.add.reduceat(taken * self.weights, self.starts) / self.shares
        passing = np.minimum(2 * self.going_on, 1)
        # A surface that ends at the box may go on behind one that passes through it.
        occluders = self.shares * np.maximum(taken, passing)
        excused = (occluders.cumsum() - occluders) * (1 - passing)
        free = self.shares * (1 - taken)
        in_front = (free.cumsum() - free) / max(free.sum(), _LEAST_FREE)
        odds = np.exp(
            (_FOR_SHARE if self.mask is None else _FOR_SHARE_OF_MASK) * np.log(self.shares)
            + _FOR_SPAN * (1 - excused) * np.log(self.spans)
            + _FOR_GOING_ON * self.going_on
            + _FOR_BEHIND * (1 - excused) * in_front
            + _FOR_TAKEN * taken
        )
        return odds / odds.sum()

    @cached_property
    def _own(self) -> tuple[float, float, float]:
        """The nearest and farthest depth of the likeliest group, and its chance."""
        chances = self.chances(())
        near, *_, far = self.quantiles[chances.argmax()]
        return 0.98 * near, 1.02 * far, chances.max()

    def _claim(self, on: "Groups") -> Array:
        """For each sample of another box, the chance that it shows this object."""
        (columns, rows), (near, far, chance) = on.pixels, self._own
        if self.mask is None:
            x1, y1, x2, y2 = self.box
            within = (columns >= x1) & (columns < x2) & (rows >= y1) & (rows < y2)
        else:
            within = self.mask[rows, columns]
        return chance * (within & (on.depths >= near) & (on.depths <= far))


def depth_groups(
    box: Array,
    mask: NDArray[np.bool_] | None,
    depth: NDArray[np.float32],
    size: tuple[int, int],
    focal: float,
    noise: float,
) -> Groups | None:
    """None if too little of the object has depth. `size` and `focal` are the image's."""
    box = box.clip(0, (*size, *size))
    area = (box[2:] - box[:2]).prod()
    if area < _LEAST_PIXELS:
        return None
    grid, (columns, rows) = _sampled(box, depth, size)
    seen = grid[_INSIDE, _INSIDE]
    weights = _CENTRAL if mask is None else np.where(mask[rows[:, None], columns], 1, _OFF_MASK)
    order = seen.argsort(axis=None)[seen.size - np.count_nonzero(seen) :]
    down, across = np.divmod(order, _INNER)
    if (valid := weights[down, across].sum()) < _LEAST_VALID * weights.sum():
        return None
    depths, weights = seen[down, across].astype(np.float64), weights[down, across] / valid

    reached, angle = weights.cumsum(), math.sqrt(area) / focal
    blur = max(_BLUR_OF_SIZE * angle, noise * depths[reached.searchsorted(0.5)])
    blur = min(max(blur, _BLURS[0]), _BLURS[1])
    starts = _group_starts(np.log(depths), weights, blur)
    shares = np.add.reduceat(weights, starts)
    marks = shares.cumsum()[:, None] - shares[:, None] * (1 - _QUANTILES)
    quantiles = depths[reached.searchsorted(marks)]

    around = np.sort(grid[_SURROUNDINGS & (grid > 0)])
    first, last = around.searchsorted(quantiles[:, [0, -1]] * (1 - blur, 1 + blur)).T
    outside = (last - first) / max(len(around), 1)
    inside = np.diff(starts, append=len(depths)) / len(depths)
    spans, going_on = _spans(down, starts) * _spans(across, starts), outside / (outside + inside)
    everything = np.sort(grid[grid > 0])
    in_front = quantiles[:, 2] * (1 - _FRONT_OF_SIZE * angle) - _LEAST_FRONT
    hidden = everything.searchsorted(in_front) / len(everything)
    pixels = np.array([columns[across], rows[down]])
    width = (box[2] - box[0]) / focal
    return Groups(
        box,
        mask,
        quantiles,
        shares,
        hidden,
        width,
        spans,
        going_on,
        starts,
        pixels,
        depths,
        weights,
    )


def _sampled(
    box: Array, depth: NDArray[np.float32], size: tuple[int, int]
) -> tuple[NDArray[np.float32], Indices]:
    """Depths on a grid over the box and its surroundings, and the box's own columns and rows."""
    places, limits = box[:2, None] + (box[2:] - box[:2])[:, None] * _STEPS, np.array(size)[:, None]
    across, down = (places >= 0) & (places < limits)
    places = places.clip(0, limits - 0.01)
    columns, rows = (places * np.array(depth.shape[::-1])[:, None] / limits).astype(np.intp)
    grid = depth[rows[:, None], columns]
    known = down[:, None] & across & (grid > 0) & (grid < np.inf)
    return np.where(known, grid, 0), places[:, _INSIDE].astype(np.intp)


def _group_starts(logs: Array, weights: Array, blur: float) -> Indices:
    """Where rising `logs` pass a valley of their smoothed histogram."""
    bins = ((logs - logs[0]) * (_BINS_A_BLUR / blur)).astype(np.intp)
    heights = np.bincount(bins, weights)[None]
    heights = cv2.GaussianBlur(heights, (0, 1), _BINS_A_BLUR, borderType=cv2.BORDER_CONSTANT)[0]
    slopes = np.diff(heights)
    valleys = np.flatnonzero((slopes[:-1] <= 0) & (slopes[1:] > 0)) + 1
    return np.unique(np.append(0, bins.searchsorted(valleys)))


def _spans(cells: Indices, starts: Indices) -> Array:
    """The share of the box's width or height that each group reaches across."""
    return (np.maximum.reduceat(cells, starts) - np.minimum.reduceat(cells, starts) + 1) / _INNER
