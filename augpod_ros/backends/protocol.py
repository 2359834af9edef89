"""The Backend: the only thing that knows about a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from augpod_ros.frames import RgbImage
from augpod_ros.uncertainty.merging import Clusters

# From (N, 4) boxes in source pixels and (N,) class ids to (N, H, W) masks.
MaskMaker = Callable[[NDArray[np.float64], NDArray[np.int64]], NDArray[np.bool_]]


@dataclass(frozen=True)
class Identity:
    """Everything that shapes a backend's answers, and so what a calibration can be bound to."""

    weights: str  # a fingerprint; empty if it cannot be known
    input_size: int
    dropout: float = 0.0
    samples: int = 1
    proposals: int = 0  # 0 where the network has no such limit
    candidates: int = 0
    seed: int = 0


@dataclass(frozen=True)
class ModelFacts:
    """What a backend states about itself."""

    family: str
    class_names: tuple[str, ...]
    identity: Identity
    default_score_threshold: float
    has_masks: bool = False
    calibration: str | None = None  # the YAML that the weights carry
    runtime: str = ""
    device: str = "cpu"
    precision: str = "float32"


class Findings(NamedTuple):
    """One frame's merged, uncalibrated objects."""

    clusters: Clusters
    make_masks: MaskMaker | None = None  # valid until the backend runs again


class Backend(Protocol):
    """One thread at a time may use it."""

    facts: ModelFacts

    def find(self, images: Sequence[RgbImage]) -> list[Findings]:
        """The images have one size."""

    def prepare_for(self, image: RgbImage) -> None:
        """Pay now for whatever the first frames of this size would pay for."""
        self.find([image])

    def close(self) -> None:
        """Give back what garbage collection would not."""
        return
