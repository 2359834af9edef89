"""Detections: the one value that crosses every boundary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from augpod_ros.errors import InputError
from augpod_ros.limits import MAX_DETECTIONS_PER_FRAME

NO_TRACK = -1
WEAKEST_SCORE = 0.1  # under this a detection is of no use even to a tracker


@dataclass(frozen=True, eq=False, init=False)
class Detections:
    """The objects found in one frame. Every array has one row per object.

    Boxes are x1, y1, x2, y2 in continuous pixels of the source image: (0, 0) is the top-left
    corner of the top-left pixel, so a full-image box is 0, 0, W, H. Other people's files may bring
    singular covariances and probabilities that sum past 1; the Detector never does.
    """

    boxes: NDArray[np.float64]  # (N, 4)
    covariances: NDArray[np.float64]  # (N, 2, 2, 2): top-left, bottom-right; pixels squared
    label_probs: NDArray[np.float64]  # (N, C); what is missing from 1 is "no such object"
    class_names: tuple[str, ...]
    class_ids: NDArray[np.int64]  # (N,); by default the most probable class
    scores: NDArray[np.float64]  # (N,); by default the probability of that class
    support: NDArray[np.float64]  # (N,): the share of dropout samples that saw the object
    masks: NDArray[np.bool_] | None  # (N, H, W), on request
    gamma_corrected: bool
    calibrated: bool
    track_ids: NDArray[np.int64] | None  # (N,); None without tracking, NO_TRACK for a loose one
    weak: "Detections | None"  # those under the score threshold, on request; only for a Tracker

    def __init__(
        self,
        boxes: ArrayLike,
        covariances: ArrayLike,
        label_probs: ArrayLike,
        class_names: Sequence[str],
        class_ids: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        support: ArrayLike | None = None,
        masks: NDArray[np.bool_] | None = None,
        gamma_corrected: bool = False,
        calibrated: bool = False,
        track_ids: ArrayLike | None = None,
        weak: "Detections | None" = None,
    ) -> None:
        boxes = _rows("boxes", boxes, None, 4)
        count = len(boxes)
        if count > MAX_DETECTIONS_PER_FRAME:
            raise InputError(
                f"{count} detections in one frame; the limit is {MAX_DETECTIONS_PER_FRAME}"
            )
        if count and not class_names:
            raise InputError("there are detections but no class names")
        label_probs = _rows("label_probs", label_probs, count, len(class_names))
        if class_ids is None:
            class_ids = label_probs.argmax(axis=1) if count else ()
        class_ids = _rows("class_ids", class_ids, count).astype(np.int64)
        if ((class_ids < 0) | (class_ids >= len(class_names))).any():
            raise InputError(f"a class id lies outside the {len(class_names)} classes")
        if masks is not None and (masks.ndim != 3 or len(masks) != count):
            raise InputError(f"masks has shape {masks.shape}, expected ({count}, H, W)")
        vars(self).update(
            boxes=boxes,
            covariances=_rows("covariances", covariances, count, 2, 2, 2),
            label_probs=label_probs,
            class_names=tuple(class_names),
            class_ids=class_ids,
            scores=(
                label_probs[np.arange(count), class_ids]
                if scores is None
                else _rows("scores", scores, count)
            ),
            support=np.ones(count) if support is None else _rows("support", support, count),
            masks=masks,
            gamma_corrected=gamma_corrected,
            calibrated=calibrated,
            track_ids=(
                None if track_ids is None else _rows("track_ids", track_ids, count).astype(np.int64)
            ),
            weak=weak,
        )
        self._check_values()

    @classmethod
    def empty(cls, class_names: Sequence[str] = ()) -> "Detections":
        return cls((), (), (), class_names)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: slice | list[int] | NDArray[Any]) -> "Detections":
        """The detections picked by a slice, indices or a boolean array."""
        picked = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        if picked["boxes"].ndim != 2:
            raise InputError("pick detections with a slice, a list of indices or a boolean array")
        return self.with_values(**picked)

    def split_at(self, score_threshold: float) -> "Detections":
        """Those that reach the threshold, with the others as their `weak`."""
        strong = self.scores >= score_threshold
        return self[strong].with_values(weak=self[~strong])

    def with_track_ids(self, track_ids: NDArray[np.int64]) -> "Detections":
        return self.with_values(track_ids=track_ids)

    def with_values(self, **values: Any) -> "Detections":
        """Like dataclasses.replace, without checking every array again."""
        changed = object.__new__(Detections)
        vars(changed).update(vars(self), **values)
        return changed

    def _check_values(self) -> None:
        if (self.boxes[:, 2:] < self.boxes[:, :2]).any():
            raise InputError("a box has a negative width or height")
        if (self.label_probs < 0).any():
            raise InputError("a label probability is negative")
        xx, xy, yx, yy = self.covariances.reshape(-1, 4).T
        # Files round their numbers, which can leave a singular covariance slightly indefinite.
        slack = 1e-6 * (np.abs(xx) + np.abs(yy))
        if (np.abs(xy - yx) > slack).any():
            raise InputError("a corner covariance is not symmetric")
        if ((xx < 0) | (yy < 0) | (xy * xy > (xx + slack) * (yy + slack))).any():
            raise InputError("a corner covariance is not positive semi-definite")


def _rows(name: str, values: ArrayLike, count: int | None, *row_shape: int) -> NDArray[np.float64]:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, in rows of shape {row_shape}") from error
    if array.shape == (0,):
        array = array.reshape(0, *row_shape)
    expected = (len(np.atleast_1d(array)) if count is None else count, *row_shape)
    if array.shape != expected:
        raise InputError(f"{name} has shape {array.shape}, expected {expected}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity")
    return array


def box_iou(
    first: NDArray[np.float64], second: NDArray[np.float64], crowds: NDArray[np.bool_] | None = None
) -> NDArray[np.float64]:
    """The (N, M) intersection over union of (N, 4) and (M, 4) boxes.

    Where (M,) `crowds` is set, it is over the first box's area alone, as in COCO.
    """
    near = np.maximum(first[:, None, :2], second[:, :2])
    far = np.minimum(first[:, None, 2:], second[:, 2:])
    shared = np.maximum(far - near, 0).prod(axis=2)
    first_area, second_area = ((b[:, 2:] - b[:, :2]).prod(axis=1) for b in (first, second))
    beyond = second_area - shared if crowds is None else (second_area - shared) * ~crowds
    return shared / np.maximum(first_area[:, None] + beyond, 1e-12)
