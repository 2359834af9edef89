"""Scores as the JSON object, and the notes that a reader needs to take them rightly."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from augpod_ros.evaluation.box_metrics import BoxMetrics
from augpod_ros.evaluation.pdq.pairing import PdqTotals
from augpod_ros.evaluation.reliability import CornerTotals
from augpod_ros.evaluation.totals import RunTotals

FORMAT_VERSION = 1
COVERAGE_PERCENTS = (50, 90, 95)
_NAMES_SHOWN = 5


def summarise(scores: RunTotals) -> dict[str, Any]:
    totals = scores.totals
    return {
        "format_version": FORMAT_VERSION,
        **_pdq(totals),
        "avg_fp_quality": 1 - totals.fp_cost / totals.fp if totals.fp else 1.0,
        **_boxes(scores.box_metrics),
        "pdq_evaluation_boxes": _boxes(scores.official_box_metrics),
        **_corners(scores.corners),
        **scores.identities.values,
        "label_calibration_error": scores.labels.calibration_error,
        "label_calibration_error_iou50": scores.labels_at_iou50.calibration_error,
        "frames": scores.frames,
        "unanswered_frames": scores.unanswered_frames,
        "unlabelled_frames": scores.unlabelled_frames,
        "box_only_objects": scores.box_only_objects,
        "by_size": {size: _corners(corners) for size, corners in scores.corners_by_size.items()},
        "by_brightness": {
            name: {"frames": group.frames, **_pdq(group.totals), **_corners(group.corners)}
            for name, group in sorted(scores.by_brightness.items())
        },
        "by_class": {
            name: {**_pdq(class_totals), "ap": scores.box_metrics.class_ap.get(name)}
            for name, class_totals in sorted(scores.by_class.items())
        },
        "options": asdict(scores.options),
        "notes": notes_on(scores),
    }


def notes_on(scores: RunTotals) -> list[str]:
    notes = []
    if scores.unanswered_frames:
        notes.append(
            f"{scores.unanswered_frames} of {scores.frames} frames got no answer; "
            "their objects count as misses."
        )
    if scores.unlabelled_frames:
        notes.append(f"Frames left out because they have no labels: {scores.unlabelled_frames}.")
    if scores.box_only_objects:
        notes.append(
            f"Objects with no mask, scored as filled boxes: {scores.box_only_objects}. "
            "PDQ on boxes is not comparable with PDQ on masks."
        )
    if scores.crowds:
        notes.append(f"Crowd regions, which mAP and coverage ignore: {scores.crowds}.")
    if scores.identities.obstacle:
        notes.append(f"HOTA and IDF1 are left out, because {scores.identities.obstacle}.")
    foreign = some_names(sorted(scores.foreign_classes))
    if scores.foreign_detections == scores.detections > 0:
        notes.append(
            f"No detection is of a labelled class: they are of {foreign}, and the truth has "
            f"{some_names(scores.truth_classes)}. Classes are matched by name."
        )
    elif scores.foreign_detections:
        notes.append(
            f"{scores.foreign_detections} of {scores.detections} detections are of classes that "
            f"the truth lacks ({foreign}); PDQ counts them as false positives unless they match."
        )
    if not scores.totals.tp + scores.totals.fn:
        cause = " of the challenge's size and classes" if scores.options.is_challenge else ""
        notes.append(f"The truth has no object{cause} to score, so PDQ is 0.")
    elif not scores.detections:
        cause = " that the rule keeps" if scores.options.is_challenge else ""
        notes.append(f"There are no detections{cause}.")
    return notes


def some_names(names: Sequence[str]) -> str:
    shown = ", ".join(map(repr, names[:_NAMES_SHOWN])) or "none"
    return f"{shown} and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else shown


def _pdq(totals: PdqTotals) -> dict[str, float]:
    averages = {f"avg_{name}": value for name, value in totals.averages.items()}
    return {"pdq": totals.pdq, **averages, "tp": totals.tp, "fp": totals.fp, "fn": totals.fn}


def _boxes(metrics: BoxMetrics) -> dict[str, float | None]:
    return {name: value for name, value in vars(metrics).items() if name != "class_ap"}


def _corners(corners: CornerTotals) -> dict[str, float | None]:
    coverage = {f"coverage_{n}": corners.coverage(n / 100) for n in COVERAGE_PERCENTS}
    return {**coverage, "corner_nll": corners.nll, "corners": corners.corners}
