"""augpod calibrate"""

import argparse
import json
import logging
from itertools import chain
from pathlib import Path

from augpod_ros.cli.flags import add_detector_flags, detector_settings
from augpod_ros.cli.inputs import add_input_flags, open_input
from augpod_ros.errors import InputError

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, metavar="DATA", required=True)
    parser.add_argument(
        "more", type=Path, nargs="*", metavar="MORE", help="Further labelled datasets or bags."
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="The calibration, a YAML file."
    )
    parser.add_argument("--json", action="store_true", help="Print the scores as one JSON object.")
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.common.progress import with_progress
    from augpod_ros.detector import Detector
    from augpod_ros.evaluation.tables import print_table
    from augpod_ros.formats.decoding import decoded
    from augpod_ros.formats.outputs import replacing
    from augpod_ros.formats.sources import open_frames
    from augpod_ros.uncertainty.calibration_files import calibration_text
    from augpod_ros.uncertainty.fitting.comparison import (
        before_and_after,
        comparison_table,
        write_plots,
    )
    from augpod_ros.uncertainty.fitting.fit import fit_calibration
    from augpod_ros.uncertainty.fitting.observations import observe

    out: Path = arguments.out
    _check_replaceable(out)
    sources = [open_input(arguments), *map(open_frames, arguments.more)]
    # The settings may name the very calibration that is about to be made.
    detector = Detector(detector_settings(arguments), calibration="", covariance="dropout")
    frames = chain.from_iterable(decoded(source.labelled()) for source in sources)
    total = sum(source.count or 0 for source in sources) or None
    observations = observe(detector, with_progress(frames, "Detecting", total))

    calibration = fit_calibration(observations, detector.binding)
    with replacing(out) as staged:
        staged.write_text(calibration_text(calibration), encoding="utf-8")
    logger.info("wrote %s; use it with --calibration or calibration:=", out)

    compared = before_and_after(detector, observations)
    if arguments.json:
        print(json.dumps({name: scores.as_dict() for name, scores in compared.items()}))
    else:
        print_table(comparison_table(compared))
    plots = out.with_name(f"{out.stem}-reliability.png")
    write_plots(compared, plots)
    logger.info("drew %s", plots)


def _check_replaceable(out: Path) -> None:
    from augpod_ros.uncertainty.calibration_files import read_calibration

    try:
        if out.exists():
            read_calibration(out)
    except InputError as error:
        raise InputError(f"{out}: exists and is not a calibration; choose another name") from error
