"""The distribution function of two correlated standard normals, on a grid, to within 1e-10."""

import math

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled

Floats = NDArray[np.float64]

_TOLERANCE = 1e-10
_SERIES_UP_TO = 0.98  # past this correlation the series needs over a thousand terms
_TAIL = 7.0  # sigmas
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)


@compiled(error_model="numpy")
def cdf_grid(s: Floats, t: Floats, rho: float) -> Floats:
    """Pr(X <= s[i], Y <= t[j]) at [i, j], for X and Y of correlation `rho`."""
    if abs(rho) <= _SERIES_UP_TO:
        return _series(s, t, rho)
    grid = np.empty((len(s), len(t)))
    for i in range(len(s)):
        for j in range(len(t)):
            if rho > 0:
                grid[i, j] = _nearly_equal(s[i], t[j], rho)
            else:
                grid[i, j] = _cdf(s[i]) - _nearly_equal(s[i], -t[j], -rho)
    return grid


@compiled(error_model="numpy")
def _cdf(z: float) -> float:
    return 0.5 * math.erfc(-z * math.sqrt(0.5))


@compiled(error_model="numpy")
def _density(z: float) -> float:
    return math.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)


@compiled(error_model="numpy", fastmath={"contract"})
def _series(s: Floats, t: Floats, rho: float) -> Floats:
    """Mehler's expansion, whose terms separate in s and t: a grid is one matrix product."""
    terms, power = 4, rho**4
    # No factor exceeds 0.44, so the remainder is bounded by a geometric series.
    while 0.19 * power > _TOLERANCE * terms * (1 - abs(rho)):
        terms += 4
        power *= rho**4
    left, right = _factors(s, terms, rho), _factors(t, terms, 1.0)
    grid = np.zeros((len(s), len(t)))
    # Written out because BLAS would start threads of its own.
    for i in range(len(s)):
        for k in range(0, terms, 4):
            a, b, c, d = left[k, i], left[k + 1, i], left[k + 2, i], left[k + 3, i]
            for j in range(len(t)):
                grid[i, j] += (
                    a * right[k, j]
                    + b * right[k + 1, j]
                    + c * right[k + 2, j]
                    + d * right[k + 3, j]
                )
    return grid


@compiled(error_model="numpy", fastmath={"contract"})
def _factors(z: Floats, terms: int, rho: float) -> Floats:
    """(terms, len(z)): the CDF, then rho^k density(z) He[k-1](z) / sqrt(k!) for each k."""
    factors = np.empty((terms, len(z)))
    for i in range(len(z)):
        factors[0, i] = _cdf(z[i])
        factors[1, i] = rho * _density(z[i])
    for k in range(2, terms):
        last = rho / math.sqrt(k)
        before_last = rho * rho * (k - 2) / math.sqrt(k * (k - 1))
        for i in range(len(z)):
            factors[k, i] = last * z[i] * factors[k - 1, i] - before_last * factors[k - 2, i]
    return factors


@compiled(error_model="numpy")
def _nearly_equal(s: float, t: float, rho: float) -> float:
    """For rho near 1: the tighter bound alone, less the part in which the other one bites.

    Half the sum and half the difference of X and Y are independent. The difference is narrow,
    and is integrated from where the two bounds cross.
    """
    low, high = min(s, t), max(s, t)
    narrow, wide = math.sqrt((1 - rho) / 2), math.sqrt((1 + rho) / 2)
    if high - low >= 2 * narrow * _TAIL:
        return _cdf(low)
    crossing = (high - low) / (2 * narrow)
    half_range = (_TAIL - crossing) / 2
    lost = 0.0
    for n in range(len(_NODES)):
        z = crossing + half_range * (_NODES[n] + 1)
        between = _cdf((low + narrow * z) / wide) - _cdf((high - narrow * z) / wide)
        lost += _WEIGHTS[n] * _density(z) * between
    return _cdf(low) - half_range * lost
