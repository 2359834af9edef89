"""Ground truth for one frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class TruthObject:
    class_name: str
    box: tuple[float, float, float, float]  # as in Detections
    # COCO run lengths: down the columns, background first. None for a box alone.
    mask_runs: NDArray[np.uint32] | None = None
    is_crowd: bool = False
    track_id: int | None = None  # the same for one object in every frame of its sequence


@dataclass(frozen=True, eq=False)
class Truth:
    width: int
    height: int
    class_names: tuple[str, ...]  # every class that was labelled, in this frame or not
    objects: tuple[TruthObject, ...]
    # Boxes of things that are neither right nor wrong to report, such as a person's reflection.
    distractors: tuple[tuple[float, float, float, float], ...] = ()

    @property
    def boxes(self) -> NDArray[np.float64]:
        return np.array([item.box for item in self.objects], dtype=np.float64).reshape(-1, 4)


def runs_from_mask(mask: NDArray[np.bool_]) -> NDArray[np.uint32]:
    changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    return np.diff(changes, prepend=0, append=mask.size).astype(np.uint32)


def mask_from_runs(runs: NDArray[np.uint32], width: int, height: int) -> NDArray[np.bool_]:
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def box_from_runs(
    runs: NDArray[np.uint32], height: int
) -> tuple[float, float, float, float] | None:
    """The tightest box around a mask, or None if it is empty."""
    ends, lengths = runs.cumsum(dtype=np.int64)[1::2], runs[1::2]
    if not lengths.any():
        return None
    left, top = np.divmod((ends - lengths)[lengths > 0], height)
    right, bottom = np.divmod(ends[lengths > 0] - 1, height)
    y1, y2 = (0, height) if (left != right).any() else (top.min(), bottom.max() + 1)
    return float(left[0]), float(y1), float(right[-1] + 1), float(y2)


def object_from_mask(class_name: str, mask: NDArray[np.bool_]) -> TruthObject:
    """An object with the tightest box around a mask that is not empty."""
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    box = (float(columns[0]), float(rows[0]), float(columns[-1] + 1), float(rows[-1] + 1))
    return TruthObject(class_name, box, runs_from_mask(mask))
