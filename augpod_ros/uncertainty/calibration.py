"""A calibration: the tunings of one detector's classes, and when they hold."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from augpod_ros.classes import class_key
from augpod_ros.common.declared import Declared, setting
from augpod_ros.tracking.motion import Motion
from augpod_ros.uncertainty.merging import Indices
from augpod_ros.uncertainty.tuning import Scope, Selection, Tuning

STORED = "stored detections"  # stands for the weights where only their results are known
UNRECORDED = 0
# With fewer, a box is partly the chance of its dropout masks, which no other count shares.
STEADY_SAMPLES = 5
# The mean of K samples varies by 1/K of their variance. Their spread is then unsure as well.
_MASK_NOISE = 3


@dataclass(frozen=True)
class Binding(Declared):
    """What a calibration was fitted for."""

    weights: str = setting("", str, "fingerprint of the tensors")
    dropout: float = setting(0.0, float, "rate", bounds=(0, 1))
    input_size: int = setting(1, int, "pixels", bounds=(1, 10_000))
    samples: int = setting(UNRECORDED, int, "0: not recorded", bounds=(0, 10_000))
    seed: int = setting(0, int, "of the dropout masks", bounds=(0, 2**31 - 1))
    proposals: int = setting(0, int, "0: no limit", bounds=(0, 1_000_000))
    candidates: int = setting(0, int, "0: no limit", bounds=(0, 1_000_000))
    min_support: float = setting(0.0, float, "alpha", bounds=(0, 1))

    def other_network(self, wanted: "Binding") -> str:
        """In words, how the network differs from the wanted one; empty if it does not."""
        return " and ".join(
            f"{name} {getattr(self, name)} (this detector has {getattr(wanted, name)})"
            for name in ("weights", "dropout", "input_size")
            if getattr(self, name) != getattr(wanted, name)
        )

    def other_sampling(self, wanted: "Binding") -> str:
        """In words, what would make the same network err otherwise than it did in the fit."""
        fitted_samples = self.samples or STEADY_SAMPLES
        same_masks = (self.samples, self.seed) == (wanted.samples, wanted.seed)
        if self.dropout and not same_masks and min(fitted_samples, wanted.samples) < STEADY_SAMPLES:
            if fitted_samples < STEADY_SAMPLES:
                return f"samples {self.samples} and seed {self.seed} alone"
            return f"{STEADY_SAMPLES} samples or more, not {wanted.samples}"
        return ""

    def mask_noise(self, samples: int) -> float:
        """What fewer samples than the fit's add to a box's variance, over that between samples."""
        return _MASK_NOISE * max(1 / samples - 1 / self.samples, 0) if self.samples else 0.0


@dataclass(frozen=True)
class Fit:
    """A tuning for each value of `tuned_for`."""

    robot: Tuning
    pdq: Tuning
    classes: tuple[str, ...] = ()  # empty: every class that no other fit names


class ClassTunings(NamedTuple):
    tunings: tuple[Tuning, ...]  # the fitted ones, then the generic one
    of_class: Indices  # (C,)

    @property
    def is_fitted(self) -> NDArray[np.bool_]:
        return self.of_class < len(self.tunings) - 1


@dataclass(frozen=True)
class Calibration:
    """Without fits, it is the generic one."""

    binding: Binding | None = None
    fits: tuple[Fit, ...] = ()
    motion: Motion | None = None  # for a Tracker, where there were labelled tracks
    # For the classes that no fit covers. It is the detector's, and so not in the file.
    usual: Selection = field(default_factory=Selection)
    holds: bool = True  # False where it is applied to too few samples

    def for_classes(self, class_names: tuple[str, ...], tuned_for: str) -> ClassTunings:
        fitted = (getattr(fit, tuned_for) for fit in self.fits)
        owners = _owners(tuple(fit.classes for fit in self.fits), class_names)
        return ClassTunings((*fitted, _generic(self.usual)), owners)


@lru_cache(maxsize=16)
def _generic(selection: Selection) -> Tuning:
    return Tuning(selection, scope=Scope(inside_image=False))


@lru_cache(maxsize=64)
def _owners(named: tuple[tuple[str, ...], ...], class_names: tuple[str, ...]) -> Indices:
    rest = named.index(()) if () in named else len(named)
    owner = {class_key(name): index for index, names in enumerate(named) for name in names}
    return np.array([owner.get(class_key(name), rest) for name in class_names], np.int64)
