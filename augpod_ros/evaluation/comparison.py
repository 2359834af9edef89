"""Several runs on the same frames, with an interval on each one's difference from the first."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from augpod_ros.errors import InputError
from augpod_ros.evaluation.scores import Scores
from augpod_ros.evaluation.summary import FORMAT_VERSION, notes_on

CONFIDENCE = 0.95
_RESAMPLES = 400  # enough for a standard error that is right to 4%
_LEAST_UNITS = 5


@dataclass(frozen=True)
class Difference:
    """A run's score less the first run's. The ends of the interval are None if there is none."""

    difference: float
    low: float | None = None
    high: float | None = None

    @property
    def is_clear(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


@dataclass(frozen=True)
class Comparison:
    runs: Mapping[str, Scores]
    differences: dict[str, dict[str, Difference]]  # by run, then by the score's JSON key

    @property
    def baseline(self) -> str:
        return next(iter(self.runs))

    @property
    def notes(self) -> list[str]:
        """One that holds for every run is given once."""
        own = {name: notes_on(scores) for name, scores in self.runs.items()}
        common = [note for note in own[self.baseline] if all(note in n for n in own.values())]
        return common + [f"{name}: {n}" for name in own for n in own[name] if n not in common]

    def as_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "runs": {name: scores.as_dict() for name, scores in self.runs.items()},
            "baseline": self.baseline,
            "confidence": CONFIDENCE,
            "differences": {
                name: {key: asdict(difference) for key, difference in differences.items()}
                for name, differences in self.differences.items()
            },
            "notes": self.notes,
        }


def compare(runs: Mapping[str, Scores]) -> Comparison:
    """A paired bootstrap: each resample draws the same frames for every run.

    Neighbours in a video repeat each other, so there whole stretches are drawn.
    """
    first, *others = runs.values()
    if any(other.frames != first.frames for other in others):
        raise InputError("runs can be compared only on the same frames")
    stretch = math.isqrt(first.frames) if first.is_video else 1
    units = -(-first.frames // stretch)
    # With few units the bootstrap's spread is too small, and is itself uncertain.
    widening = stdtrit(units - 1, (1 + CONFIDENCE) / 2) * math.sqrt(units / max(units - 1, 1))
    measured = {
        name: [scores.headlines(weights) for weights in _weights(first.frames, stretch, units)]
        for name, scores in runs.items()
    }
    base = measured.pop(next(iter(runs)))
    differences = {
        name: {
            key: _difference(
                [a[key] - b[key] for a, b in zip(own, base, strict=True) if key in a and key in b],
                widening,
            )
            for key in own[0]
            if key in base[0]
        }
        for name, own in measured.items()
    }
    return Comparison(runs, differences)


def _weights(frames: int, stretch: int, units: int) -> Iterator[NDArray[np.float64] | None]:
    """None for the frames as they are, and then how often each resample draws each frame."""
    yield None
    random = np.random.default_rng(0)
    for _ in range(_RESAMPLES if units >= _LEAST_UNITS else 0):
        drawn = np.bincount(random.integers(units, size=units), minlength=units)
        yield drawn.repeat(stretch)[:frames].astype(np.float64)


def _difference(values: list[float], widening: float) -> Difference:
    measured, *resampled = values
    if len(resampled) < _RESAMPLES / 2:
        return Difference(measured)
    margin = float(widening * np.std(resampled))
    return Difference(measured, measured - margin, measured + margin)
