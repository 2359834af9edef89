"""Plots of calibration and of PDQ against the score threshold. No window or pyplot is involved."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from augpod_ros.evaluation.pdq.pairing import PdqTotals
from augpod_ros.evaluation.reliability import LEVELS, CornerTotals, LabelTotals

# The first series is the main one. The colours stay apart for colour-blind readers.
_COLOURS = ("#0b5fa5", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")


def coverage_plot(series: Mapping[str, CornerTotals]) -> Figure:
    figure, axes = _calibration_axes("Probability of the ellipse", "True corners inside")
    for name, corners in series.items():
        if corners.corners:
            axes.plot(
                LEVELS, np.array([corners.coverage(n) for n in LEVELS]), marker=".", label=name
            )
    _finish(axes)
    return figure


def reliability_plot(series: Mapping[str, LabelTotals]) -> Figure:
    """The area of a point grows with the number of detections in its bin."""
    figure, axes = _calibration_axes("Stated probability of the class", "Detections that are right")
    for name, labels in series.items():
        used = labels.counts > 0
        if used.any():
            counts = labels.counts[used]
            stated, right = labels.stated[used] / counts, labels.right[used] / counts
            (line,) = axes.plot(stated, right, label=name)
            areas = 8 + 120 * counts / counts.max()
            axes.scatter(stated, right, areas, color=line.get_color(), clip_on=False, zorder=3)
    _finish(axes)
    return figure


def threshold_plot(series: Mapping[str, Mapping[float, PdqTotals]]) -> Figure:
    figure, axes = _axes("Score threshold", "PDQ x 100")
    highest = 0.0
    for name, by_threshold in series.items():
        if by_threshold:
            thresholds, pdqs = list(by_threshold), [100 * t.pdq for t in by_threshold.values()]
            best = int(np.argmax(pdqs))
            label = f"{name}: {pdqs[best]:.2f} at {thresholds[best]:g}"
            axes.plot(thresholds, pdqs, marker="o", markevery=[best], label=label)
            highest = max(highest, pdqs[best])
    axes.set_ylim(0, max(1.2 * highest, 1))
    _finish(axes)
    return figure


def _axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(3.9, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label, xlim=(0, 1))
    axes.set_prop_cycle(color=_COLOURS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e8e8e8")
    axes.set_axisbelow(True)
    return figure, axes


def _calibration_axes(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure, axes = _axes(x_label, y_label)
    axes.set_ylim(0, 1.01)
    axes.axline((0, 0), (1, 1), color="#888888", linestyle="--", linewidth=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return figure, axes


def _finish(axes: Axes) -> None:
    if not axes.get_legend_handles_labels()[0]:
        axes.text(0.5, 0.6, "nothing to plot", ha="center", transform=axes.transAxes)
        return
    for text in axes.legend(frameon=False, fontsize="small").get_texts():
        text.set_parse_math(False)
