"""The report: one HTML page that holds its own pictures and loads nothing."""

import base64
import io
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import jinja2
import numpy as np
from matplotlib.figure import Figure

from augpod_ros.common.atomic import atomic_path
from augpod_ros.common.terminal import printable
from augpod_ros.detections import Detections
from augpod_ros.evaluation import tables
from augpod_ros.evaluation.comparison import Comparison
from augpod_ros.evaluation.measures import FrameMeasures, picture_of
from augpod_ros.evaluation.pdq.pairing import PdqTotals
from augpod_ros.evaluation.report import plots
from augpod_ros.evaluation.scores import Scores
from augpod_ros.evaluation.summary import notes_on
from augpod_ros.formats.core.images import encode_picture
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.drawing import draw_detections
from augpod_ros.truth import Truth

_LEGEND_LETTERS = 28
_PICTURE_SIDE = 800
_MOST_DRAWN = 100  # detections in a frame
_BACKDROP, _SILHOUETTE = 48, 110


@dataclass(frozen=True)
class _Picture:
    name: str
    totals: PdqTotals
    answered: bool
    source: str


def is_report(start: bytes) -> bool:
    """Whether a file that starts so is one of our reports."""
    return b"""style-src 'unsafe-inline'">\n<title>PDQ """ in start.replace(b"\r", b"")


def write_report(scores: Scores, path: Path) -> None:
    """The threshold curve needs `evaluate(..., thresholds=True)`."""
    _write(
        "report.html.jinja",
        path,
        scores=scores,
        conditions=tables.conditions(scores),
        notes=notes_on(scores),
        pdq_table=tables.pdq_table(scores),
        box_table=tables.box_table(scores),
        identity_table=tables.identity_table(scores),
        corner_table=tables.corner_table(scores),
        class_table=tables.class_table(scores),
        coverage_plot=_svg(plots.coverage_plot({"all": scores.corners, **scores.corners_by_size})),
        reliability_plot=_svg(plots.reliability_plot({"all classes": scores.labels})),
        threshold_plot=_svg(plots.threshold_plot({"best": scores.by_threshold})),
        pictures=[_picture(measures) for measures in scores.worst_frames],
    )


def write_comparison(comparison: Comparison, path: Path) -> None:
    # The end of a path tells it from the others, and the number keeps equal ends apart.
    runs = {
        f"{number}. {printable(name)[-_LEGEND_LETTERS:]}": scores
        for number, (name, scores) in enumerate(comparison.runs.items(), start=1)
    }
    _write(
        "comparison.html.jinja",
        path,
        runs=len(runs),
        verdicts=map(printable, tables.verdicts(comparison)),
        notes=map(printable, comparison.notes),
        table=tables.comparison_table(comparison),
        class_table=tables.compared_classes(comparison),
        coverage_plot=_svg(plots.coverage_plot({n: s.corners for n, s in runs.items()})),
        reliability_plot=_svg(plots.reliability_plot({n: s.labels for n, s in runs.items()})),
        threshold_plot=_svg(plots.threshold_plot({n: s.by_threshold for n, s in runs.items()})),
    )


def _write(template: str, path: Path, **content: object) -> None:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = tables.percent
    page = environment.get_template(template).render(content)
    with atomic_path(path) as staged:
        staged.write_text(page, encoding="utf-8")


def _svg(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None})
    return _data_uri("image/svg+xml", content.getvalue())


def _data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _picture(measures: FrameMeasures) -> _Picture:
    frame, truth, detections = measures.frame, measures.pairs.truth, measures.pairs.detections
    scale = _PICTURE_SIDE / max(truth.width, truth.height)
    size = max(round(truth.width * scale), 1), max(round(truth.height * scale), 1)
    rgb = picture_of(frame)
    canvas = cv2.resize(
        _silhouettes(truth) if rgb is None else rgb,
        size,
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR,
    )
    best = detections[np.argsort(-detections.scores, kind="stable")[:_MOST_DRAWN]]
    drawn = draw_detections(np.asarray(canvas), _scaled(best, scale), _scaled_truth(truth, scale))
    totals = PdqTotals()
    totals.add(measures.score)
    name = f"{frame.sequence}/{frame.name}" if frame.sequence else frame.name
    source = _data_uri("image/jpeg", encode_picture(drawn, ".jpg"))
    return _Picture(printable(name), totals, measures.answered, source)


def _silhouettes(truth: Truth) -> RgbImage:
    """Stands in for a picture that is not at hand."""
    columns = np.full(truth.width * truth.height, _BACKDROP, np.uint8)
    for item in truth.objects:
        if item.mask_runs is not None:
            ends = item.mask_runs.cumsum().tolist()
            for start, stop in zip(ends[::2], ends[1::2], strict=False):
                columns[start:stop] = _SILHOUETTE
    return np.dstack([columns.reshape(truth.width, truth.height).T] * 3)


def _scaled(detections: Detections, scale: float) -> Detections:
    boxes, covariances = detections.boxes * scale, detections.covariances * scale**2
    return replace(detections, boxes=boxes, covariances=covariances, masks=None)


def _scaled_truth(truth: Truth, scale: float) -> Truth:
    boxes = (truth.boxes * scale).tolist()
    objects = (
        replace(item, box=tuple(box)) for item, box in zip(truth.objects, boxes, strict=True)
    )
    return replace(truth, objects=tuple(objects))
