"""The flags and the output that every scoring command shares."""

import argparse
import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from augpod_ros.cli.flags import add_declared_flags, given_flags
from augpod_ros.common.declared import Declared, given_or, setting
from augpod_ros.evaluation.options import PdqOptions

if TYPE_CHECKING:
    from augpod_ros.detections import Detections
    from augpod_ros.evaluation.scores import Scores
    from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Effort(Declared):
    workers: int = setting(1, int, "Threads that score frames.", bounds=(1, 64))
    by_brightness: bool | None = setting(
        None,
        bool,
        "Score dark and bright frames apart. auto: when the pictures are read anyway, "
        "and for a report.",
    )


def add_scoring_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("scoring")
    group.add_argument("--json", action="store_true", help="Print one JSON object, not tables.")
    group.add_argument(
        "--report", type=_report_path, metavar="FILE", help="Also write an HTML report."
    )
    group.add_argument(
        "--overwrite", action="store_true", help="Let --report replace a file that is no report."
    )
    add_declared_flags(group, PdqOptions)
    add_declared_flags(group, _Effort)


def score_and_show(
    pairs: "Iterable[tuple[Frame, Detections | None]]",
    arguments: argparse.Namespace,
    total: int | None = None,
    pictures_at_hand: bool = True,
) -> "Scores":
    """Bad flags and missing packages are reported before the first pair is asked for."""
    from augpod_ros.evaluation.tables import print_scores

    with _report_file(arguments) as report:
        scores = _scored(pairs, arguments, total, pictures_at_hand or bool(report))
        if arguments.json:
            _print_json(scores.as_dict())
        else:
            print_scores(scores)
        if report:
            from augpod_ros.evaluation.report.page import write_report

            write_report(scores, report)
    return scores


def compare_and_show(
    runs: "Mapping[str, Iterable[tuple[Frame, Detections | None]]]",
    arguments: argparse.Namespace,
    total: int | None = None,
) -> None:
    from augpod_ros.evaluation.comparison import compare
    from augpod_ros.evaluation.tables import print_comparison

    with _report_file(arguments) as report:
        comparison = compare({n: _scored(p, arguments, total, False) for n, p in runs.items()})
        if arguments.json:
            _print_json(comparison.as_dict())
        else:
            print_comparison(comparison)
        if report:
            from augpod_ros.evaluation.report.page import write_comparison

            write_comparison(comparison, report)


def _scored(
    pairs: "Iterable[tuple[Frame, Detections | None]]",
    arguments: argparse.Namespace,
    total: int | None,
    reads_pictures: bool,
) -> "Scores":
    from augpod_ros.common.progress import with_progress
    from augpod_ros.evaluation.evaluate import evaluate

    options = PdqOptions(**given_flags(arguments, PdqOptions))
    effort = _Effort(**given_flags(arguments, _Effort))
    return evaluate(
        with_progress(pairs, "Scoring", total),
        options,
        brightness=given_or(effort.by_brightness, reads_pictures),
        thresholds=bool(arguments.report),
        workers=effort.workers,
    )


@contextmanager
def _report_file(arguments: argparse.Namespace) -> Iterator[Path | None]:
    """Where to write the report, if one is wanted."""
    if not arguments.report:
        yield None
        return
    from augpod_ros.evaluation.report.page import is_report
    from augpod_ros.formats.outputs import output_file

    with output_file(arguments.report, arguments.overwrite, is_report) as staged:
        yield staged
    logger.info("wrote %s", arguments.report)


def _print_json(summary: dict[str, Any]) -> None:
    for note in summary["notes"]:
        logger.warning("%s", note)
    print(json.dumps(summary, indent=2, allow_nan=False))


def _report_path(text: str) -> Path:
    """No input has such a name, so a slip on the command line cannot overwrite one."""
    path = Path(text)
    if path.suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError(f"'{text}' must end in .html")
    return path
