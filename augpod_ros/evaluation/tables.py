"""Scores as tables of text, for the terminal and the report."""

from dataclasses import dataclass

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from augpod_ros.common.terminal import printable
from augpod_ros.evaluation.comparison import CONFIDENCE, Comparison, Difference
from augpod_ros.evaluation.options import PdqOptions
from augpod_ros.evaluation.pdq.pairing import PdqTotals
from augpod_ros.evaluation.reliability import CornerTotals
from augpod_ros.evaluation.scores import Scores
from augpod_ros.evaluation.summary import COVERAGE_PERCENTS, notes_on

_PDQ_COLUMNS = ("PDQ", "Pairwise", "Spatial", "Label", "FG", "BG", "TP", "FP", "FN")
_HEADLINES = {
    "pdq": "PDQ",
    "map": "mAP",
    "coverage_90": "In 90% ellipse",
    "corner_nll": "Corner NLL",
    "hota": "HOTA",
    "idf1": "IDF1",
}


@dataclass(frozen=True)
class Table:
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]  # each begins with its name


def print_scores(scores: Scores) -> None:
    # The headline comes last, where a terminal leaves it in view.
    for tabulate in (class_table, box_table, corner_table, identity_table, pdq_table):
        if (table := tabulate(scores)).rows:
            print_table(table)
    _print_notes(notes_on(scores))
    _print_line(f"PDQ {percent(scores.pdq)} {conditions(scores)}", "bold")


def print_comparison(comparison: Comparison) -> None:
    print_table(comparison_table(comparison))
    _print_notes(comparison.notes)
    for line in verdicts(comparison):
        _print_line(line, "bold")


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        _print_line(f"Note: {note}", "yellow")


def _print_line(line: str, style: str) -> None:
    Console(highlight=False).print(Text(printable(line), style), soft_wrap=True)


def print_table(table: Table) -> None:
    Console(highlight=False).print(_rich_table(table), "")


def conditions(scores: Scores) -> str:
    """The number of frames, the rule and any option that is not at its default."""
    defaults = PdqOptions(rule=scores.options.rule)
    changed = [
        f", {name}" if value is True else f", {name} {value:g}"
        for name, value in vars(scores.options).items()
        if value != getattr(defaults, name)
    ]
    frames = "1 frame" if scores.frames == 1 else f"{scores.frames} frames"
    return f"on {frames}, rule {scores.options.rule}{''.join(changed)}"


def comparison_table(comparison: Comparison) -> Table:
    """Rows grow with the number of runs, so that the table fits a terminal."""
    rows: list[tuple[str, ...]] = []
    folders = {name[: name.rfind("/") + 1] for name in comparison.runs}
    shared = folders.pop() if len(folders) == 1 else ""
    headlines = {name: scores.headlines() for name, scores in comparison.runs.items()}
    for key, title in _HEADLINES.items():
        scale = 1 if key == "corner_nll" else 100
        for name, values in headlines.items():
            if key in values:
                difference = comparison.differences.get(name, {}).get(key)
                cells = f"{scale * values[key]:.2f}", *_difference_cells(difference, scale)
                rows.append((printable(name.removeprefix(shared)), title, *cells))
    columns = ("Detections", "Score", "Value", "Difference", f"{CONFIDENCE:.0%} interval")
    return Table(f"Scores {conditions(comparison.runs[comparison.baseline])}", columns, rows)


def compared_classes(comparison: Comparison) -> Table:
    runs = comparison.runs.values()
    rows = [
        (printable(name), *(percent(run.by_class.get(name, PdqTotals()).pdq) for run in runs))
        for name in sorted({name for run in runs for name in run.box_metrics.class_ap})
    ]
    return Table("PDQ, x 100", ("Class", *map(printable, comparison.runs)), rows)


def verdicts(comparison: Comparison) -> list[str]:
    lines = []
    for name, differences in comparison.differences.items():
        pdq, baseline = differences["pdq"], comparison.baseline
        if pdq.is_clear:
            direction = "higher" if pdq.difference > 0 else "lower"
            lines.append(f"{name} has a {direction} PDQ than {baseline}.")
        else:
            lines.append(f"These frames cannot tell the PDQ of {name} from that of {baseline}.")
    return lines


def _difference_cells(found: Difference | None, scale: float) -> tuple[str, str]:
    if found is None:
        return "", ""
    if found.low is None or found.high is None:
        return f"{scale * found.difference:+.2f}", "-"
    return (
        f"{scale * found.difference:+.2f}",
        f"{scale * found.low:+.2f} to {scale * found.high:+.2f}",
    )


def pdq_table(scores: Scores) -> Table:
    rows = [(f"all ({scores.frames})", *_pdq_cells(scores.totals))]
    for name, group in sorted(scores.by_brightness.items()):
        rows.append((f"{name} ({group.frames})", *_pdq_cells(group.totals)))
    return Table("PDQ and its parts, x 100", ("Frames", *_PDQ_COLUMNS), rows)


def class_table(scores: Scores) -> Table:
    class_ap = scores.box_metrics.class_ap
    commonest_first = sorted(
        scores.by_class.items(), key=lambda item: (-item[1].tp - item[1].fn, item[0])
    )
    rows = [
        (
            printable(name),
            *map(percent, (totals.pdq, totals.averages["spatial"], totals.averages["label"])),
            percent(class_ap.get(name)),
            *map(str, (totals.tp, totals.fp, totals.fn)),
        )
        for name, totals in commonest_first
    ]
    columns = ("Class", "PDQ", "Spatial", "Label", "AP", "TP", "FP", "FN")
    return Table("Classes, x 100", columns, rows)


def box_table(scores: Scores) -> Table:
    readings = {"COCO": scores.box_metrics, "pdq_evaluation": scores.official_box_metrics}
    rows = [
        (name, *map(percent, (m.map, m.ap50, m.ap75, m.molrp, m.molrp_loc, m.molrp_fp, m.molrp_fn)))
        for name, m in readings.items()
    ]
    columns = ("Boxes as in", "mAP", "AP50", "AP75", "moLRP", "Loc", "FP", "FN")
    return Table("Box metrics, x 100 (moLRP and its parts: lower is better)", columns, rows)


def identity_table(scores: Scores) -> Table:
    values = scores.identities.values
    rows = [("all", *map(percent, values.values()))] if values else []
    return Table("Tracks, x 100", ("Frames", "HOTA", "DetA", "AssA", "IDF1"), rows)


def corner_table(scores: Scores) -> Table:
    groups = {
        "all": scores.corners,
        **{f"{size} objects": corners for size, corners in scores.corners_by_size.items()},
        **{f"{name} frames": g.corners for name, g in sorted(scores.by_brightness.items())},
    }
    rows = [(name, *_corner_cells(corners)) for name, corners in groups.items() if corners.corners]
    columns = ("Corners of", "Count", *(f"In {n}%" for n in COVERAGE_PERCENTS), "NLL")
    label_error = percent(scores.labels.calibration_error)
    return Table(f"Ellipse coverage, % (label calibration error {label_error})", columns, rows)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.2f}"


def _pdq_cells(totals: PdqTotals) -> tuple[str, ...]:
    shares = (totals.pdq, *totals.averages.values())
    return (*map(percent, shares), *map(str, (totals.tp, totals.fp, totals.fn)))


def _corner_cells(corners: CornerTotals) -> tuple[str, ...]:
    coverage = (percent(corners.coverage(n / 100)) for n in COVERAGE_PERCENTS)
    return (str(corners.corners), *coverage, "-" if corners.nll is None else f"{corners.nll:.2f}")


def _rich_table(table: Table) -> rich.table.Table:
    drawn = rich.table.Table(
        title=Text(printable(table.title), "bold"),
        title_justify="left",
        box=rich.box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        min_width=len(table.title),
    )
    drawn.add_column(Text(printable(table.columns[0])), overflow="fold")
    for column in table.columns[1:]:
        drawn.add_column(Text(printable(column)), justify="right", no_wrap=True)
    for row in table.rows:
        drawn.add_row(*(Text(printable(cell)) for cell in row))
    return drawn
