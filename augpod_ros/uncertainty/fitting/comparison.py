"""Before and after a fit, as scores, a table and plots."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from augpod_ros.common.atomic import atomic_path
from augpod_ros.detections import Detections
from augpod_ros.detector import Detector
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.scores import Scores
from augpod_ros.evaluation.tables import Table, percent
from augpod_ros.frames import Frame
from augpod_ros.uncertainty.calibration import Calibration, Selection
from augpod_ros.uncertainty.fitting.fit import held_out_detections
from augpod_ros.uncertainty.fitting.observations import Observation


def before_and_after(detector: Detector, observations: Sequence[Observation]) -> dict[str, Scores]:
    """Raw dropout, the generic calibration, and the fit on frames that it did not see."""
    threshold = detector.facts.default_score_threshold
    generic = Calibration(selection=Selection(threshold))
    raw = (item.unmoved() for item in observations)

    def scored(detections: Iterable[Detections]) -> Scores:
        frames = (Frame(item.name, truth=item.truth) for item in observations)
        return evaluate(zip(frames, detections, strict=True))

    return {
        "fitted": scored(held_out_detections(observations, detector.binding)),
        "generic": scored(item.detections(generic) for item in observations),
        "dropout": scored(found[found.scores >= threshold] for found in raw),
    }


def comparison_table(compared: Mapping[str, Scores]) -> Table:
    rows = [
        (
            name,
            percent(scores.pdq),
            percent(scores.corners.coverage(0.9)),
            *(percent(corners.coverage(0.9)) for corners in scores.corners_by_size.values()),
            percent(scores.labels.calibration_error),
        )
        for name, scores in reversed(list(compared.items()))
    ]
    columns = ("Covariance", "PDQ", "In 90%", "small", "medium", "large", "Label error")
    return Table("Before and after, x 100; the fit is cross-validated", columns, rows)


def write_plots(compared: Mapping[str, Scores], path: Path) -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    from augpod_ros.evaluation.report.plots import coverage_plot, reliability_plot
    from augpod_ros.formats.core.images import encode_picture

    panels = []
    for figure in (
        coverage_plot({name: scores.corners for name, scores in compared.items()}),
        reliability_plot({name: scores.labels for name, scores in compared.items()}),
    ):
        figure.set_dpi(130)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        panels.append(np.asarray(canvas.buffer_rgba())[..., :3])
    with atomic_path(path) as staged:
        staged.write_bytes(encode_picture(np.hstack(panels), ".png"))
