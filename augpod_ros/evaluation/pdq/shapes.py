"""The pixels of a frame's objects, as spans down its columns. No mask is ever decoded."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled
from augpod_ros.errors import InputError
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.truth import Truth, TruthObject

Integers = NDArray[np.int64]
Rectangle = tuple[int, int, int, int]  # x1, y1, x2, y2; the far ends are excluded

_LEAST_SIDE, _LEAST_AREA = 12, 101


class Shapes(NamedTuple):
    spans: Integers  # (S, 3): column, first row, row after the last; ordered within an object
    offsets: Integers  # (G + 1,): where each object's spans begin
    bounds: Integers  # (G, 4): the Rectangle outside which the background lies
    areas: Integers  # (G,)

    @property
    def large(self) -> NDArray[np.bool_]:
        sides = self.bounds[:, 2:] - self.bounds[:, :2]
        return (sides.min(axis=1) >= _LEAST_SIDE) & (self.areas >= _LEAST_AREA)


def shapes_of(truth: Truth, options: PdqOptions) -> Shapes:
    pieces, offsets, bounds, areas = [np.empty((0, 3), np.int64)], [0], [], []
    for item in truth.objects:
        spans, rectangle, area = _shape(item, truth, options)
        pieces.append(spans)
        offsets.append(offsets[-1] + len(spans))
        bounds.append(rectangle)
        areas.append(area)
    return Shapes(
        np.concatenate(pieces),
        np.array(offsets, np.int64),
        np.array(bounds, np.int64).reshape(-1, 4),
        np.array(areas, np.int64),
    )


def _shape(item: TruthObject, truth: Truth, options: PdqOptions) -> tuple[Integers, Rectangle, int]:
    if options.bbox_gt:
        x1, y1, x2, y2 = item.box
        enlarged = math.floor(x1), math.floor(y1), math.ceil(x2) + 1, math.ceil(y2) + 1
        return _filled(_clipped(enlarged, truth))
    if item.mask_runs is None:
        return _filled(_nearest_pixels(item, truth))
    runs = np.array(item.mask_runs, np.uint32)
    spans, rectangle, area = _spans_from_runs(runs, truth.width, truth.height)
    if area < 0:
        raise InputError(
            f"the mask of a '{item.class_name}' does not fit the {truth.width}x{truth.height} image"
        )
    return spans, _nearest_pixels(item, truth) if options.is_challenge else rectangle, area


def _nearest_pixels(item: TruthObject, truth: Truth) -> Rectangle:
    """The pixels whose centres lie in the box; one at least each way."""
    x1, y1, x2, y2 = (math.floor(value + 0.5) for value in item.box)
    return _clipped((x1, y1, max(x2, x1 + 1), max(y2, y1 + 1)), truth)


def _clipped(rectangle: Rectangle, truth: Truth) -> Rectangle:
    x1, x2 = (min(max(x, 0), truth.width) for x in rectangle[::2])
    y1, y2 = (min(max(y, 0), truth.height) for y in rectangle[1::2])
    return x1, y1, max(x1, x2), max(y1, y2)


def _filled(rectangle: Rectangle) -> tuple[Integers, Rectangle, int]:
    x1, y1, x2, y2 = rectangle
    spans = np.empty((x2 - x1, 3), np.int64)
    spans[:, 0], spans[:, 1:] = np.arange(x1, x2), (y1, y2)
    return spans, rectangle, (x2 - x1) * (y2 - y1)


@compiled(cache=True, error_model="numpy")
def _spans_from_runs(
    runs: NDArray[np.uint32], width: int, height: int
) -> tuple[Integers, Rectangle, int]:
    """The spans, their bounds and their area, which is -1 if the runs overflow the image."""
    # Each column boundary splits one run at most.
    spans = np.empty((len(runs) // 2 + width, 3), np.int64)
    left, top, right, bottom = width, height, 0, 0
    count = area = position = 0
    for n in range(len(runs)):
        end = position + int(runs[n])
        if end > width * height:
            return spans[:0], (0, 0, 0, 0), -1
        while n % 2 and position < end:
            column, start = divmod(position, height)
            stop = min(start + end - position, height)
            spans[count, 0], spans[count, 1], spans[count, 2] = column, start, stop
            left, right = min(left, column), column + 1
            top, bottom = min(top, start), max(bottom, stop)
            count += 1
            area += stop - start
            position += stop - start
        position = end
    return spans[:count], (left, top, right, bottom), area
