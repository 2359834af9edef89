"""augpod calibrate"""

import argparse
import json
import logging
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from augpod_ros.classes import class_key
from augpod_ros.cli.flags import add_detector_flags, detector_settings
from augpod_ros.cli.inputs import (
    add_detections_flags,
    add_input_flags,
    open_input,
    stored_detections,
)
from augpod_ros.errors import InputError
from augpod_ros.settings import Settings

if TYPE_CHECKING:
    from augpod_ros.detector import Detector
    from augpod_ros.uncertainty.calibration import Calibration
    from augpod_ros.uncertainty.fitting.comparison import Row
    from augpod_ros.uncertainty.fitting.observations import Observation
    from augpod_ros.uncertainty.stored import StoredCalibrator

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, metavar="DATA", required=True)
    parser.add_argument(
        "more", type=Path, nargs="*", metavar="MORE", help="Further labelled datasets or bags."
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="The calibration, a YAML file."
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="Let --out replace a file that is no calibration."
    )
    parser.add_argument("--json", action="store_true", help="Print the scores as one JSON object.")
    add_detections_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.evaluation.tables import print_table
    from augpod_ros.formats.outputs import output_file
    from augpod_ros.uncertainty.calibration_files import calibration_text, is_calibration
    from augpod_ros.uncertainty.fitting.comparison import before_and_after, comparison_table
    from augpod_ros.uncertainty.fitting.fit import Fitter

    out: Path = arguments.out
    with output_file(out, arguments.overwrite, is_calibration) as staged:
        settings = detector_settings(arguments)
        source, observations = _observed(arguments, settings)
        fitter = Fitter(observations, source.binding, source.calibration)
        calibration = fitter.fit()
        staged.write_text(calibration_text(calibration), encoding="utf-8")
    logger.info("wrote %s; use it with --calibration or calibration:=", out)
    _tell_of_other_classes(observations, fitter.classes, calibration)

    compared = before_and_after(fitter, calibration, source.calibration, settings.tuned_for)
    if arguments.json:
        rows = {name: row.as_dict() for name, row in compared.items()}
        print(json.dumps({"fitted": rows[f"fitted_{settings.tuned_for}"], **rows}))
    else:
        print_table(comparison_table(compared))
    _draw(compared, out.with_name(f"{out.stem}-reliability.png"), arguments.overwrite)


def _observed(
    arguments: argparse.Namespace, settings: Settings
) -> "tuple[Detector | StoredCalibrator, list[Observation]]":
    from augpod_ros.common.progress import with_progress
    from augpod_ros.detector import Detector
    from augpod_ros.formats.decoding import decoded
    from augpod_ros.formats.sources import open_frames
    from augpod_ros.uncertainty.fitting.observing import observe, observe_stored
    from augpod_ros.uncertainty.stored import StoredCalibrator

    # The settings may name the very calibration that is about to be made, or made anew.
    if Path(settings.calibration).expanduser().resolve() == arguments.out.resolve():
        settings = settings.updated({"calibration": ""})
    frames = open_input(arguments)
    if arguments.detections or arguments.detections_topic:
        if arguments.more:
            raise InputError("stored detections belong to one DATA; give no further ones")
        pairs = with_progress(stored_detections(frames, arguments) or (), "Reading", frames.count)
        return StoredCalibrator(settings), observe_stored(pairs, settings)

    sources = [frames, *map(open_frames, arguments.more)]
    detector = Detector(settings, covariance="dropout", sample_threshold=0)  # as it will be used
    pictures = (
        replace(frame, sequence=f"{number}/{frame.sequence}")  # no track goes on in the next DATA
        for number, source in enumerate(sources)
        for frame in decoded(source.labelled())
    )
    total = sum(source.count or 0 for source in sources) or None
    return detector, observe(detector, with_progress(pictures, "Detecting", total))


def _tell_of_other_classes(
    observations: "list[Observation]", fitted: set[str], calibration: "Calibration"
) -> None:
    from augpod_ros.evaluation.summary import some_names

    names = sorted({name for item in observations for name in item.class_names})
    others = tuple(name for name in names if class_key(name) not in fitted)
    if not others:
        return
    logger.info("not labelled, and so left as they were: %s", some_names(others))
    if not calibration.for_classes(others, "robot").is_fitted.all():
        logger.info("a result that holds a class with no fit has `calibrated: false`")


def _draw(compared: "dict[str, Row]", path: Path, overwrite: bool) -> None:
    """The calibration is written by now, so a picture that cannot be drawn is no failure."""
    from augpod_ros.formats.outputs import output_file
    from augpod_ros.uncertainty.fitting.comparison import is_plot, write_plots

    if not find_spec("matplotlib"):
        logger.info("install the `report` extra to get %s too", path)
        return
    try:
        with output_file(path, overwrite, is_plot) as staged:
            write_plots(compared, staged)
        logger.info("drew %s", path)
    except InputError as error:
        logger.warning("the plots were not drawn: %s", error)
