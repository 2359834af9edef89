"""Whether a frame is fit to detect in. An empty result from one that is not proves nothing.

Each level is set just short of where a detector finds half of its objects (benchmarks/view.py).
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from augpod_ros.common.compiling import compiled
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
    "covered": "much of the picture shows nothing: the lens may be partly covered",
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
# Shares of the picture. A bare wall has no detail either, but unlike a cover it is seldom dark.
_DARK_COVER, _ANY_COVER = 0.4, 0.65
_LEAST_DETAIL, _SPECKS = 18.0, 2  # times the noise, and how many such pixels a cover may have
_NOISE_SLACK = 0.3  # noise is measured from whole grey levels, and may come out this much too low
_LEAST_DETAILS = 12  # with fewer, noise or dim light may be what hides the others
_STRIPES = np.tile(np.repeat(np.array([80, 160], np.uint8), 24).reshape(1, -1, 3), (48, 4, 1))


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
        picture_problem(_STRIPES)  # compiles now, and not on the first frame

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
        smooth = np.asarray(cv2.GaussianBlur(thumbnail, (3, 3), 0), np.uint8)
        return ["blank"] if is_blank(smooth[1:-1, 1:-1]) else []
    found = {"covered": _is_covered(thumbnail, noise), "blurred": sharpness < _LEAST_SHARPNESS}
    return [name for name, holds in found.items() if holds]


@compiled(cache=True)
def _is_covered(thumbnail: RgbImage, noise: float) -> bool:
    """Whether a wide strip along one side has no detail, while the rest has some."""
    green = thumbnail[:, :, 1].astype(np.float32)
    rows, columns = green.shape
    counts, levels = np.zeros((2, max(rows, columns) - 2)), np.zeros((2, max(rows, columns) - 2))
    for i in range(1, rows - 1):
        for j in range(1, columns - 1):
            beside = green[i - 1, j] + green[i + 1, j] + green[i, j - 1] + green[i, j + 1]
            detail = abs(beside - 4 * green[i, j]) > _LEAST_DETAIL * max(noise + _NOISE_SLACK, 0.7)
            for axis, line in ((0, i - 1), (1, j - 1)):
                counts[axis, line] += detail
                levels[axis, line] += green[i, j]
    if counts[0].sum() < _LEAST_DETAILS:
        return False
    for axis, length in ((0, rows - 2), (1, columns - 2)):
        for first, way in ((0, 1), (length - 1, -1)):
            plain, specks, light = 0, 0.0, 0.0
            while plain < length and specks + counts[axis, first + way * plain] <= _SPECKS:
                specks += counts[axis, first + way * plain]
                light += levels[axis, first + way * plain]
                plain += 1
            is_dark = light * length < levels[axis].sum() * plain
            if plain >= (_DARK_COVER if is_dark else _ANY_COVER) * length:
                return True
    return False


def _sharpness(lines: Floats, noise: float) -> float | None:
    """Along the way where it is least, since motion blurs only one way. None without edges."""
    heights = zip(*(_edge_heights(lines, lag, noise).tolist() for lag in (1, _LAG)), strict=True)
    least = _LEAST_EDGE * max(noise, 1)
    return min((near / far for near, far in heights if far > least), default=None)


@compiled(cache=True, fastmath=True)
def _edge_heights(lines: Floats, lag: int, noise: float) -> Floats:
    """For each way, the 4-norm of its rises, which the strongest edges rule, less the noise's."""
    places, ways, steps = lines.shape
    heights = np.empty(ways, np.float32)
    for way in range(ways):
        second = fourth = np.float32(0)
        for place in range(places):
            ahead, behind = lines[place, way, lag:], lines[place, way]
            for step in range(len(ahead)):
                square = (ahead[step] - behind[step]) ** 2
                second, fourth = second + square, fourth + square * square
        # A difference doubles the noise's variance, and interpolation about halves it.
        mean = (fourth - 6 * noise**2 * second) / (places * (steps - lag)) + 3 * noise**4
        heights[way] = max(mean, 0) ** 0.25
    return heights
