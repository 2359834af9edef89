"""Whether a frame is fit to detect in. An empty result from one that is not proves nothing.

Each level is set just short of where a detector finds half of its objects (benchmarks/view.py).
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from augpod_ros.errors import InputError, suggestion
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.blankness import is_blank
from augpod_ros.imaging.brightening import DAYLIGHT_VALUE, mean_value
from augpod_ros.imaging.sampling import Floats, Samples, sample

REASONS = {
    "saturated": "the picture is overexposed",
    "noisy": "the picture is too noisy",
    "blank": "the picture is blank: the lens may be covered",
    "dark": "the picture is too dark to brighten",
    "blurred": "the picture is blurred by motion or out of focus",
    "frozen": "the stream is frozen: the same picture keeps coming",
}
LASTING_SECONDS = 1.0
FROZEN_SECONDS = 2.0
_FROZEN_REPEATS = 4
_USUAL_INTERVAL = 1 / 30  # where stamps do not advance

_WHITE, _MOST_WHITE = 248, 0.42  # a grey level, and the share of the pixels that reach it
_MOST_NOISE = 33.0  # grey levels, after brightening
_DARKEST, _DIM = 6.5, 60.0  # mean values
_LEAST_LIT = 0.02  # a dark frame with this share above _DIM has a lamp's spot to detect in
# An edge's rise over one step, as a share of that over _LAG steps. A ramp gives 1 / _LAG.
_LEAST_SHARPNESS, _LAG = 0.25, 6
_LEAST_EDGE = 3.0  # times the noise


@dataclass(frozen=True)
class View:
    problem: str = ""  # of this frame: a key of REASONS, or empty
    lasting: bool = False  # most frames have been bad for a while
    reason: str = ""  # of the newest problem, while there is one or it is lasting

    @property
    def clear(self) -> bool:
        return not self.problem


class ViewJudge:
    """One for each camera. It never reports the `ignored` problems."""

    def __init__(self, ignored: Iterable[str] = ()) -> None:
        self._ignored = frozenset(ignored)
        for name in self._ignored.difference(REASONS):
            raise InputError(f"unknown view problem '{name}'; {suggestion(name, REASONS)}")
        self._view, self._stamp, self._bad_seconds = View(), math.inf, 0.0
        self._pixels, self._repeats, self._still_seconds = b"", 0, 0.0
        sample(np.zeros((1, 1, 3), np.uint8))  # compiles now, and not on the first frame

    def judge(self, rgb: RgbImage, stamp: float) -> View:
        """`rgb` is as the camera gave it, before any brightening. `stamp` is in seconds."""
        seconds = stamp - self._stamp if stamp > self._stamp else _USUAL_INTERVAL
        samples = sample(rgb)
        pixels = b"".join(part.tobytes() for part in samples)
        if pixels == self._pixels:
            self._repeats, self._still_seconds = self._repeats + 1, self._still_seconds + seconds
        else:
            self._repeats, self._still_seconds = 0, 0.0
        self._stamp, self._pixels = stamp, pixels

        problems = _problems(samples)
        if self._repeats >= _FROZEN_REPEATS and self._still_seconds >= FROZEN_SECONDS:
            problems.append("frozen")
        problem = next((name for name in problems if name not in self._ignored), "")
        # One frame neither starts a lasting problem nor, at a camera's usual rates, ends it.
        change = min(seconds, LASTING_SECONDS / 2) * (1 if problem else -2)
        self._bad_seconds = min(max(self._bad_seconds + change, 0), LASTING_SECONDS)
        bad = self._bad_seconds
        lasting = bad > 0 if self._view.lasting else bad == LASTING_SECONDS
        self._view = View(problem, lasting, REASONS.get(problem, self._view.reason * lasting))
        return self._view


def picture_problem(rgb: RgbImage) -> str:
    """A key of REASONS, or empty, for a picture on its own."""
    return next(iter(_problems(sample(rgb))), "")


def _problems(samples: Samples) -> list[str]:
    thumbnail, bends, lines = samples
    green = thumbnail[..., 1]
    noise = float(np.sort(bends, axis=None)[bends.size // 2]) / (0.6745 * math.sqrt(6))
    if np.count_nonzero(green >= _WHITE) > _MOST_WHITE * green.size:
        return ["saturated"]
    if noise > _MOST_NOISE:
        return ["noisy"]
    if np.count_nonzero(thumbnail > _DIM) < _LEAST_LIT * thumbnail.size:
        value = mean_value(thumbnail)
        if value < _DARKEST or noise * DAYLIGHT_VALUE / value > _MOST_NOISE:
            return ["dark"]
    sharpness = _sharpness(lines, noise)
    if sharpness is None:
        # Among so few pixels, a speck of noise would pass for an edge.
        return ["blank"] if is_blank(cv2.GaussianBlur(thumbnail, (3, 3), 0)[1:-1, 1:-1]) else []
    return ["blurred"] if sharpness < _LEAST_SHARPNESS else []


def _sharpness(lines: Floats, noise: float) -> float | None:
    """Along the way where it is least, since motion blurs only one way. None without edges."""
    near, far = (_edge_heights(lines[:, lag:] - lines[:, :-lag], noise) for lag in (1, _LAG))
    with_edges = far > _LEAST_EDGE * max(noise, 1)
    return float((near[with_edges] / far[with_edges]).min()) if with_edges.any() else None


def _edge_heights(rises: Floats, noise: float) -> Floats:
    """For each way, the 4-norm, which the strongest edges rule, less what noise adds to it."""
    squares = np.square(rises).reshape(len(rises), -1)
    fourth = np.einsum("ij,ij->i", squares, squares) / squares.shape[1]
    # A difference doubles the noise's variance, and interpolation about halves it.
    return np.maximum(fourth - 6 * noise**2 * squares.mean(axis=1) + 3 * noise**4, 0) ** 0.25
