"""Whether stated uncertainty is true: the coverage of corner ellipses, and label reliability."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled

Floats = NDArray[np.float64]

_STEPS = 20
LEVELS = np.arange(1, _STEPS) / _STEPS  # the probabilities of the ellipses that are tried
_LABEL_BINS = 10
_LEAST_SIGMA = 1e-9  # pixels; a corner stated as certain is covered only when it is exact
_FLAT = 1e-12  # the least 1 - rho squared
_FAR = 1e9  # sigmas


@dataclass
class CornerTotals:
    # Corners by the smallest of the LEVELS' ellipses that holds the truth; the last is "none".
    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(_STEPS, np.int64))
    nll_sum: float = 0.0
    nll_corners: int = 0

    def add(self, errors: Floats, covariances: Floats) -> None:
        """Takes (N, 4) true boxes less their detections', and those detections' covariances."""
        nll_sum, nll_corners = _count_corners(
            errors.reshape(-1, 2).copy(), covariances.reshape(-1, 4).copy(), self.counts
        )
        self.nll_sum += nll_sum
        self.nll_corners += nll_corners

    def __add__(self, other: "CornerTotals") -> "CornerTotals":
        return CornerTotals(
            self.counts + other.counts,
            self.nll_sum + other.nll_sum,
            self.nll_corners + other.nll_corners,
        )

    @property
    def corners(self) -> int:
        return int(self.counts.sum())

    def coverage(self, level: float) -> float | None:
        """The share of true corners inside their ellipse at one of the LEVELS."""
        return self.inside(level) / self.corners if self.corners else None

    def inside(self, level: float) -> int:
        return int(self.counts[: round(level * _STEPS)].sum())

    @property
    def nll(self) -> float | None:
        """Mean negative log density, in nats a corner, of the corners that have a density."""
        return self.nll_sum / self.nll_corners if self.nll_corners else None


@dataclass
class LabelTotals:
    """Detections, their summed probabilities and how many were right, in equal probability bins."""

    counts: Floats = field(default_factory=lambda: np.zeros(_LABEL_BINS))
    stated: Floats = field(default_factory=lambda: np.zeros(_LABEL_BINS))
    right: Floats = field(default_factory=lambda: np.zeros(_LABEL_BINS))

    def add(self, probabilities: Floats, right: NDArray[np.bool_]) -> None:
        bins = np.minimum(probabilities * _LABEL_BINS, _LABEL_BINS - 1).astype(np.int64)
        self.counts += np.bincount(bins, None, _LABEL_BINS)
        self.stated += np.bincount(bins, probabilities, _LABEL_BINS)
        self.right += np.bincount(bins, right, _LABEL_BINS)

    @property
    def calibration_error(self) -> float | None:
        """The mean gap between stated probability and the share that was right."""
        total = self.counts.sum()
        return float(np.abs(self.stated - self.right).sum() / total) if total else None


@compiled(cache=True, error_model="numpy")
def _count_corners(
    errors: Floats, covariances: Floats, counts: NDArray[np.int64]
) -> tuple[float, int]:
    nll_sum, nll_corners = 0.0, 0
    for n in range(len(errors)):
        sigma_x = max(math.sqrt(covariances[n, 0]), _LEAST_SIGMA)
        sigma_y = max(math.sqrt(covariances[n, 3]), _LEAST_SIGMA)
        rho = min(max(covariances[n, 1] / sigma_x / sigma_y, -1.0), 1.0)
        roundness = max(1 - rho * rho, _FLAT)
        s = min(max(errors[n, 0] / sigma_x, -_FAR), _FAR)
        t = min(max(errors[n, 1] / sigma_y, -_FAR), _FAR)
        half_distance = (s * s + (t - rho * s) ** 2 / roundness) / 2
        counts[min(int((1 - math.exp(-half_distance)) * _STEPS), _STEPS - 1)] += 1
        if min(sigma_x, sigma_y) > _LEAST_SIGMA and roundness > _FLAT:
            nll_sum += half_distance + math.log(2 * math.pi * sigma_x)
            nll_sum += math.log(sigma_y * math.sqrt(roundness))
            nll_corners += 1
    return nll_sum, nll_corners
