"""The qualities of every pair of an object and a detection, in one compiled call a frame."""

import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled
from augpod_ros.evaluation.pdq import bivariate, heatmaps
from augpod_ros.evaluation.pdq.bivariate import Floats
from augpod_ros.evaluation.pdq.heatmaps import EPSILON, Outline, cell_of, heatmap_of, outline_of

Integers = NDArray[np.int64]

QUALITIES = ("pairwise", "spatial", "label", "fg", "bg")
_ROUNDS_TO_ZERO = 1e-8
_ROUNDS_TO_ONE = 1.001e-5
# With more than this share of a mask outside a heatmap, the spatial quality rounds to zero.
_HOPELESS = math.log(_ROUNDS_TO_ZERO) / math.log(EPSILON)
# Factors are EPSILON at least, so a product that is this large survives this many more.
_SAFE_PRODUCT, _SAFE_FACTORS = 1e-70, 16


@compiled(error_model="numpy")
def _pixels_within(spans: Integers, outline: Outline) -> int:
    count = 0
    for n in range(len(spans)):
        if outline.columns.start <= spans[n, 0] < outline.columns.stop:
            rows = min(spans[n, 2], outline.rows.stop) - max(spans[n, 1], outline.rows.start)
            count += max(rows, 0)
    return count


@compiled(error_model="numpy")
def _rectangle_spans(bounds: Integers) -> Integers:
    spans = np.empty((bounds[2] - bounds[0], 3), np.int64)
    for n in range(len(spans)):
        spans[n, 0], spans[n, 1], spans[n, 2] = bounds[0] + n, bounds[1], bounds[3]
    return spans


@compiled(error_model="numpy")
def _gaps(spans: Integers, outline: Outline) -> Integers:
    """The spans of an outline that `spans` leave free."""
    gaps = np.empty((len(spans) + outline.columns.stop - outline.columns.start, 3), np.int64)
    count = n = 0
    for column in range(outline.columns.start, outline.columns.stop):
        row = outline.rows.start
        while n < len(spans) and spans[n, 0] <= column:
            if spans[n, 0] == column:
                gaps[count, 0], gaps[count, 1], gaps[count, 2] = column, row, spans[n, 1]
                count += 1
                row = spans[n, 2]
            n += 1
        gaps[count, 0], gaps[count, 1], gaps[count, 2] = column, row, outline.rows.stop
        count += 1
    return gaps[:count]


@compiled(error_model="numpy", fastmath={"contract"})
def _log_sum(
    cells: NDArray[np.float32], outline: Outline, spans: Integers, offset: float, sign: float
) -> float:
    """The sum of log(offset + sign * P + EPSILON) over the pixels of `spans` in the outline.

    Logarithms are dear, so each row's values are multiplied until the product nears underflow.
    """
    columns, rows = outline.columns, outline.rows
    shared_start = rows.start + rows.shared
    products = np.ones(cells.shape[1])
    total, factors = 0.0, 0
    for n in range(len(spans)):
        start, stop = max(spans[n, 1], rows.start), min(spans[n, 2], rows.stop)
        if start >= stop or not columns.start <= spans[n, 0] < columns.stop:
            continue
        i = cell_of(columns, spans[n, 0])
        for j in range(np.uint64(cell_of(rows, start)), np.uint64(cell_of(rows, stop - 1) + 1)):
            products[j] *= (offset + sign * cells[i, j]) + EPSILON
        repeats = min(stop - 1, shared_start + rows.surplus) - max(start, shared_start)
        if repeats > 0:
            total += repeats * math.log((offset + sign * cells[i, rows.shared]) + EPSILON)
        factors += 1
        if factors % _SAFE_FACTORS == 0:
            for row in range(len(products)):
                if products[row] < _SAFE_PRODUCT:
                    total += math.log(products[row])
                    products[row] = 1.0
    for row in range(len(products)):
        total += math.log(products[row])
    return total


@compiled(error_model="numpy")
def _quality(log_quality: float) -> float:
    quality = math.exp(log_quality)
    if quality <= _ROUNDS_TO_ZERO:
        return 0.0
    return 1.0 if abs(quality - 1) <= _ROUNDS_TO_ONE else quality


@compiled(error_model="numpy")
def _store(pair: NDArray[np.float32], label: float, fg_log: float, bg_log: float) -> None:
    spatial = _quality(fg_log + bg_log)
    values = math.sqrt(spatial * label), spatial, label, _quality(fg_log), _quality(bg_log)
    for n in range(len(values)):
        # The official evaluator keeps single-precision costs, which decides what counts as zero.
        pair[n] = 1 - np.float32(1 - values[n])


def _cached_kernel(source_digest: int) -> Callable[..., NDArray[np.float32]]:
    """Numba's cache watches this file and the closure; the digest stands for the other sources."""

    @compiled(cache=True, nogil=True, error_model="numpy")
    def pair_qualities(
        spans: Integers,
        offsets: Integers,
        bounds: Integers,
        areas: Integers,
        labels: Floats,
        boxes: Floats,
        covariances: Floats,
        width: int,
        height: int,
        segment: bool,
    ) -> NDArray[np.float32]:
        """(objects, detections, QUALITIES). Pairs that cannot match may be left all zero.

        The first four arguments are those of `Shapes`; `labels` is (objects, detections).
        """
        _ = source_digest
        qualities = np.zeros((len(areas), len(boxes), len(QUALITIES)), np.float32)
        no_cells = np.empty((0, 0), np.float32)
        for d in range(len(boxes)):
            outline = outline_of(boxes[d], covariances[d], width, height)
            cells = no_cells
            for g in range(len(areas)):
                if labels[g, d] == 0:
                    continue
                mask = spans[offsets[g] : offsets[g + 1]]
                outside = areas[g] - _pixels_within(mask, outline)
                if outside >= _HOPELESS * areas[g]:
                    continue
                if cells.size == 0:
                    cells = heatmap_of(outline)
                background = _gaps(mask if segment else _rectangle_spans(bounds[g]), outline)
                fg_log = _log_sum(cells, outline, mask, 0.0, 1.0) + outside * math.log(EPSILON)
                bg_log = _log_sum(cells, outline, background, 1.0, -1.0)
                _store(qualities[g, d], labels[g, d], fg_log / areas[g], bg_log / areas[g])
        return qualities

    return pair_qualities


pair_qualities = _cached_kernel(
    zlib.crc32(
        b"".join(Path(str(module.__file__)).read_bytes() for module in (bivariate, heatmaps))
    )
)
