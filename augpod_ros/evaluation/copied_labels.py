"""Recognising labels that are a detector's own boxes, left as a labelling tool was given them.

Such labels say nothing of the detector's errors. Their origin is lost on the way, so the test is on
the numbers: the differences between a copy and its box fill the width of a rounding step and end
there, whereas true errors thin out gradually.
"""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.evaluation.matching import match_boxes
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth

logger = logging.getLogger(__name__)

Floats = NDArray[np.float64]
Pair = tuple[Frame, Detections | None]

# With this share of copies, ellipses that seem to hold 90% still hold 87% of true corners.
BEARABLE_SHARE = 0.2
FEWEST_BOXES, _MOST_BOXES = 15, 3000
_SAME_PLACE = 16  # pixels
_SHARPNESS = 0.6  # copies, over the labels within twice their tolerance
_OUTWARD = np.array([-1.0, -1.0, 1.0, 1.0])
# Another number format or seed moves a box by about this share of its size.
_JITTERS = (0.0, 0.003)


class CopiedLabels(InputError):
    """The labels cannot judge this detector."""


@dataclass
class CopyCheck:
    """Takes frames one by one."""

    _rows: list[tuple[Floats, ...]] = field(default_factory=list)
    _count: int = 0

    def add(self, truth: Truth, detections: Detections) -> None:
        if self._count >= _MOST_BOXES:
            return
        found, objects = match_boxes(truth, detections)
        labels, boxes = truth.boxes[objects], detections.boxes[found]
        margins = _OUTWARD * (np.array([0, 0, truth.width, truth.height]) - boxes)
        variances = detections.covariances[found].diagonal(axis1=2, axis2=3).reshape(-1, 4)
        self._rows.append((labels, boxes, margins, np.sqrt(variances), detections.scores[found]))
        self._count += len(found)

    def share(self) -> float:
        """Of the labels that match a detection, those that are copies. 0 where none can be told."""
        if self._count < FEWEST_BOXES:
            return 0.0
        labels, boxes, margins, sigmas, scores = map(np.concatenate, zip(*self._rows, strict=True))
        sides = np.tile(np.maximum(boxes[:, 2:] - boxes[:, :2], 1), 2)
        # A true label agrees with a box on the image's border, and with a small box by luck.
        is_free = np.abs(margins) > 1
        sizes = sides.prod(axis=1)
        telling = (is_free.sum(axis=1) >= 3) & _first_sightings(labels)
        if telling.sum() >= 4 * FEWEST_BOXES:
            telling &= sizes >= np.median(sizes[telling])
        if telling.sum() < FEWEST_BOXES:
            return 0.0

        rounding = np.where((np.abs(labels - labels.round()) < 0.02).all(axis=1), 0.56, 0.11)
        shifts = _shift_terms(sides, margins, sigmas, scores)[telling]
        offsets, is_free = (labels - boxes)[telling], is_free[telling]
        shares = [0.0]
        for jitter in _JITTERS:
            tolerances = np.hypot(rounding[:, None], jitter * sides)[telling]
            for left in (offsets, _unexplained(offsets, shifts, tolerances, is_free)):
                for rounded in (left, np.hstack([left[:, :2], left[:, 2:] - left[:, :2]])):
                    gaps = (np.abs(rounded) * is_free / tolerances).max(axis=1)
                    if (gaps <= 1).sum() >= max(_SHARPNESS * (gaps <= 2).sum(), FEWEST_BOXES):
                        shares.append(float((gaps <= 1).mean()))
        return max(shares)

    def refuse(self, stored: bool = False) -> None:
        """`stored` detections may have been made from the labels, to try the scoring.

        They are refused only where the labels are plainly the rounded ones.
        """
        if (share := self.share()) <= BEARABLE_SHARE:
            return
        finding = f"about {share:.0%} of the labels are the detector's own boxes"
        if stored and not self._labels_are_rounded_boxes():
            logger.warning("%s, or the other way round, so the scores flatter it", finding)
            return
        raise CopiedLabels(
            f"{finding}, which say nothing of its errors; redraw every box, or label frames from "
            "`augpod unpack --no-prefill`"
        )

    def _labels_are_rounded_boxes(self) -> bool:
        labels, boxes, *_ = map(np.concatenate, zip(*self._rows, strict=True))
        copies = (np.abs(labels - boxes) <= 1).all(axis=1)
        is_finer = _has_fine_digits(boxes) & ~_has_fine_digits(labels)
        return bool((copies & is_finer).mean() > BEARABLE_SHARE)


def refusing_copied_labels(pairs: Iterable[Pair], stored: bool = False) -> Iterator[Pair]:
    """The same pairs. Raises CopiedLabels after the last, if their labels are their detections."""
    check = CopyCheck()
    for frame, detections in pairs:
        if frame.truth and detections:
            check.add(frame.truth, detections)
        yield frame, detections
    check.refuse(stored)


def _has_fine_digits(boxes: Floats) -> NDArray[np.bool_]:
    return (np.abs(boxes - boxes.round(1)) > 0.004).any(axis=1)


def _first_sightings(labels: Floats) -> NDArray[np.bool_]:
    """A camera that stands still repeats each error, which would look like a rule."""
    _, firsts = np.unique(labels // _SAME_PLACE, axis=0, return_index=True)
    return np.isin(np.arange(len(labels)), firsts)


def _shift_terms(sides: Floats, margins: Floats, sigmas: Floats, scores: Floats) -> Floats:
    """(N, 4, terms), whose weighted sum is about how any calibration would have moved each side."""
    odds = np.log(scores.clip(1e-4, 1) / (1 - scores).clip(1e-4, 1))[:, None]
    nearness = np.exp(-np.abs(margins) / (4 + 0.05 * sides))
    sizes = np.log(sides.prod(axis=1, keepdims=True))
    features = [*np.eye(4), odds - odds.mean(), sizes - sizes.mean(), nearness]
    terms = [_OUTWARD * scale * feature for scale in (sigmas, sides) for feature in features]
    return np.stack(np.broadcast_arrays(*terms, *np.eye(4)), axis=-1)


def _unexplained(
    offsets: Floats, terms: Floats, tolerances: Floats, is_free: NDArray[np.bool_]
) -> Floats:
    """What is left after the shifts that fit the most boxes closely. The others count ever less."""
    left = offsets
    if len(offsets) < 2 * terms.shape[-1]:  # so few could be fitted whatever they are
        terms = terms[..., -4:]
    for width in np.geomspace(8, 1, 10):
        gaps = (is_free * (left / tolerances / width) ** 2).mean(axis=1, keepdims=True)
        weights = is_free / tolerances / (1 + gaps)
        design = (terms * weights[..., None]).reshape(offsets.size, -1)
        left = offsets - terms @ np.linalg.lstsq(design, (offsets * weights).ravel(), None)[0]
    return left
