"""Before and after a fit, as scores, a table and plots."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from augpod_ros.evaluation.tables import Table, percent
from augpod_ros.uncertainty.calibration import Calibration
from augpod_ros.uncertainty.fitting.fit import Fitter
from augpod_ros.uncertainty.fitting.quality import Quality

_PLOT_TITLE = "augpod calibration reliability"
_TITLES = {
    "dropout": "raw",
    "generic": "generic",
    "in_use": "in use until now",
    "fitted_robot": "new, robot",
    "fitted_pdq": "new, pdq",
}


class Row(NamedTuple):
    score_threshold: float
    quality: Quality

    def as_dict(self) -> dict[str, Any]:
        return self.quality.as_dict() | {"score_threshold": self.score_threshold}


def before_and_after(
    fitter: Fitter, fitted: Calibration, in_use: Calibration, tuned_for: str
) -> dict[str, Row]:
    """On the labelled classes. The new fit is judged on frames that it did not see."""
    items = fitter.observations

    def row(shown: Calibration, purpose: str, each: Sequence[Calibration] = ()) -> Row:
        tunings, owners = shown.for_classes(tuple(fitter.classes), purpose)
        threshold = min(tunings[owner].selection.score_threshold for owner in owners)
        pairs = zip(items, each or [shown] * len(items), strict=True)
        return Row(threshold, Quality.of(items, (o.detections(c, purpose) for o, c in pairs)))

    usual, held_out = in_use.usual.score_threshold, list(fitter.held_out())
    generic = row(Calibration(usual=in_use.usual), tuned_for)
    return {
        "dropout": Row(usual, Quality.of(items, (item.unmoved(usual) for item in items))),
        "generic": generic,
        "in_use": row(in_use, tuned_for) if in_use.fits else generic,
        "fitted_robot": row(fitted, "robot", held_out),
        "fitted_pdq": row(fitted, "pdq", held_out),
    }


def comparison_table(compared: Mapping[str, Row]) -> Table:
    rows = [
        (
            _TITLES[name],
            f"{threshold:.2f}",
            *map(percent, (quality.recall, quality.pdq, quality.map, quality.coverage)),
            *(percent(group.coverage(0.9)) for group in quality.scores.corners_by_size.values()),
        )
        for name, (threshold, quality) in compared.items()
    ]
    columns = ("Threshold", "Recall", "PDQ", "mAP", "In 90%", "small", "medium", "large")
    title = "On the labelled classes, x 100; the new fit is cross-validated"
    return Table(title, ("Calibration", *columns), rows)


def write_plots(compared: Mapping[str, Row], path: Path) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.image import imsave

    from augpod_ros.evaluation.report.plots import coverage_plot, reliability_plot

    shown = {_TITLES[name]: row.quality.scores for name, row in compared.items()}
    panels = []
    for figure in (
        coverage_plot({name: scores.corners for name, scores in shown.items()}),
        reliability_plot({name: scores.labels for name, scores in shown.items()}),
    ):
        figure.set_dpi(130)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        panels.append(np.asarray(canvas.buffer_rgba())[..., :3])
    imsave(path, np.hstack(panels), format="png", metadata={"Title": _PLOT_TITLE})


def is_plot(start: bytes) -> bool:
    """From the first bytes of a file."""
    return _PLOT_TITLE.encode() in start
