"""The probability that each pixel belongs to a detection, as PDQ's official evaluator has it.

The official approximations (a region around each corner, a cut-off, single precision) move scores
by more than 1e-4, so they are followed. Grids are indexed [column, row], as COCO's runs go.
The bottom-right corner is the top-left one of the image mirrored in both axes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled
from augpod_ros.evaluation.pdq.bivariate import Floats, cdf_grid

EPSILON = 1e-14
_CUTOFF = np.float32(0.0027)
_WINDOW = 5.0  # sigmas
_REGION = 3.439  # Mahalanobis distance
_SINGULAR = 1e-8  # determinant
_CERTAIN = 40.0  # sigmas; stands for infinity


class Axis(NamedTuple):
    """One coordinate of a corner, and the pixels over which its probability varies."""

    mean: float
    sigma: float
    first: int
    last: int
    anchor: int  # the pixel of the mean
    measured_late: int  # the pixels before this one are measured at their far edge


class Corner(NamedTuple):
    x: Axis
    y: Axis
    rho: float


class Stretch(NamedTuple):
    """A heatmap's pixels along one axis. Those between the corners are alike and share a cell."""

    start: int
    stop: int
    shared: int  # that cell
    surplus: int  # the pixels that it stands for beyond one


class Outline(NamedTuple):
    """Where a heatmap lies, which is known long before its values."""

    near: Corner
    far: Corner
    plain: bool
    columns: Stretch
    rows: Stretch


@compiled(error_model="numpy")
def outline_of(box: Floats, covariances: Floats, width: int, height: int) -> Outline:
    plain = True
    for corner in range(2):
        plain &= covariances[corner, 0, 0] == 0 and covariances[corner, 1, 1] == 0
    near = _corner(box[0], box[1], covariances[0], plain, width, height)
    far = _corner(width - box[2], height - box[3], covariances[1], plain, width, height)
    return Outline(
        near, far, plain, _stretch(near.x, far.x, width), _stretch(near.y, far.y, height)
    )


@compiled(error_model="numpy")
def cell_of(stretch: Stretch, pixel: int) -> int:
    offset = pixel - stretch.start
    return offset if offset <= stretch.shared else max(offset - stretch.surplus, stretch.shared)


@compiled(error_model="numpy")
def heatmap_of(outline: Outline) -> NDArray[np.float32]:
    """The cells of an outline that is not empty."""
    if outline.plain:
        near, far, cutoff = _plain_table(outline.near), _plain_table(outline.far), np.float32(0)
    else:
        near, far, cutoff = _gaussian_table(outline.near), _gaussian_table(outline.far), _CUTOFF
    columns = cell_of(outline.columns, outline.columns.stop - 1) + 1
    rows = cell_of(outline.rows, outline.rows.stop - 1) + 1
    near_rows, far_rows = min(near.shape[1], rows), min(far.shape[1], rows)
    cells = np.empty((columns, rows), np.float32)
    rising, falling = np.empty(rows, np.float32), np.empty(rows, np.float32)
    for i in range(columns):
        # Past its end a table repeats its last column, which is then already spread out.
        if i < len(near):
            for j in range(rows):
                rising[j] = near[i, -1]
            for j in range(near_rows):
                rising[j] = near[i, j]
        mirrored = min(columns - 1 - i, len(far) - 1)
        if i == 0 or mirrored < len(far) - 1:
            for j in range(rows):
                falling[j] = far[mirrored, -1]
            for j in range(far_rows):
                falling[np.uint64(rows - 1 - j)] = far[mirrored, j]
        for j in range(rows):
            value = min(rising[j] * falling[j], np.float32(1))
            cells[i, j] = value if value >= cutoff else np.float32(0)
    return cells


@compiled(error_model="numpy")
def _stretch(near: Axis, far: Axis, size: int) -> Stretch:
    between = (size - 1 - far.last) - (near.last + 1)
    return Stretch(near.first, size - far.first, near.last + 1 - near.first, max(between - 1, 0))


@compiled(error_model="numpy")
def _corner(x: float, y: float, covariance: Floats, plain: bool, width: int, height: int) -> Corner:
    xx, xy, yy = covariance[0, 0], covariance[0, 1], covariance[1, 1]
    if plain:
        x, y = max(x, 0.0), max(y, 0.0)
    across, down = _window(x, math.sqrt(xx), width), _window(y, math.sqrt(yy), height)
    spread = across.sigma * down.sigma
    rho = min(max(xy / spread, -1.0), 1.0) if spread > 0 else 0.0
    if xx * yy - xy * xy < _SINGULAR:
        return Corner(across, down, rho)
    return Corner(_region(across, down, rho), _region(down, across, rho), rho)


@compiled(error_model="numpy")
def _window(mean: float, sigma: float, size: int) -> Axis:
    if not -_REGION * sigma <= mean < size + _REGION * sigma:
        # Less than the cut-off lies inside the image. Starting past its end empties the heatmap.
        return Axis(mean, sigma, size, size, size, size)
    first = int(min(max(mean - _WINDOW * sigma, 0.0), size - 1.0))
    last = int(min(max(mean + _WINDOW * sigma, 0.0), size - 1.0))
    offset = int(min(max(mean - first, 0.0), size - 1.0))
    measured_late = first + offset if offset < size - 1 else first
    return Axis(mean, sigma, first, last, min(first + offset, last), measured_late)


@compiled(error_model="numpy")
def _region(axis: Axis, other: Axis, rho: float) -> Axis:
    """The window of `axis`, cut down to the anchor and the lines that meet the corner's ellipse."""
    first, last = axis.first, axis.last
    while first < axis.anchor and not _meets_ellipse(first, axis, other, rho):
        first += 1
    while last > axis.anchor and not _meets_ellipse(last, axis, other, rho):
        last -= 1
    return Axis(axis.mean, axis.sigma, first, last, axis.anchor, axis.measured_late)


@compiled(error_model="numpy")
def _meets_ellipse(pixel: int, axis: Axis, other: Axis, rho: float) -> bool:
    s = (pixel + (pixel < axis.measured_late) - axis.mean) / axis.sigma
    # Along this line the distance is least at the point nearest the conditional mean.
    lowest = other.first + (other.first < other.measured_late)
    highest = other.last + (other.last < other.measured_late)
    nearest = min(max(np.rint(other.mean + rho * s * other.sigma), lowest), highest)
    t = (nearest - other.mean) / other.sigma
    return (t - rho * s) ** 2 <= (_REGION**2 - s * s) * (1 - rho * rho)


@compiled(error_model="numpy")
def _plain_table(corner: Corner) -> NDArray[np.float32]:
    """The share of a pixel that lies past the corner: in the corner's own pixel, and beyond."""
    across, down = corner.x.first + 1 - corner.x.mean, corner.y.first + 1 - corner.y.mean
    table = np.empty((2, 2), np.float32)
    table[0, 0], table[0, 1], table[1, 0], table[1, 1] = across * down, across, down, 1.0
    return table


@compiled(error_model="numpy")
def _gaussian_table(corner: Corner) -> NDArray[np.float32]:
    """Pr(the corner is in the image and not past this pixel), over the region and one cell more."""
    cdf = cdf_grid(_standard_edges(corner.x), _standard_edges(corner.y), corner.rho)
    columns, rows = cdf.shape
    # Probability before the image's edge is discarded only where the region reaches that edge.
    left, top = np.float32(corner.x.first == 0), np.float32(corner.y.first == 0)
    both = left * top * np.float32(cdf[0, 0])
    table = np.empty((columns, rows), np.float32)
    for i in range(columns):
        u = min(i + 1, columns - 1)
        above = top * np.float32(cdf[u, 0])
        for j in range(rows - 1):
            table[i, j] = _inside(cdf[u, j + 1], left * np.float32(cdf[0, j + 1]), above, both)
        beyond = 1.0 if i == columns - 1 else cdf[u, -1]
        table[i, -1] = _inside(beyond, left * np.float32(cdf[0, -1]), above, both)
    return table


@compiled(error_model="numpy")
def _inside(total: float, left: np.float32, above: np.float32, both: np.float32) -> np.float32:
    value = np.float32(total) - left - above + both
    return value if value >= _CUTOFF else np.float32(0)


@compiled(error_model="numpy")
def _standard_edges(axis: Axis) -> Floats:
    """In sigmas from the mean: the image's edge, then the far edge of each pixel of the region."""
    edges = np.empty(axis.last - axis.first + 2)
    for n in range(len(edges)):
        distance = (axis.first + n if n else 0) - EPSILON - axis.mean
        if abs(distance) < _CERTAIN * axis.sigma:
            edges[n] = distance / axis.sigma
        else:
            edges[n] = _CERTAIN if distance > 0 else -_CERTAIN
    return edges
