"""augpod export"""

import argparse
import logging
import math
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from augpod_ros.cli.flags import add_detector_flags, detector_settings
from augpod_ros.cli.inputs import add_input_flags, open_input
from augpod_ros.errors import InputError

if TYPE_CHECKING:
    from augpod_ros.training.exporting import Cost

logger = logging.getLogger(__name__)

_CALIBRATION_OUTCOMES = {
    "kept": "The calibration still holds, and is in the file.",
    "refitted": "The calibration no longer held, so it was fitted again, on these same frames.",
    "dropped": "The calibration no longer holds, and was left out; run `augpod calibrate`.",
    "none": "These weights have no calibration; run `augpod calibrate` on the file.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With FRAMES from your camera, the file is in int8, and its cost is measured."
    add_input_flags(parser, metavar="FRAMES")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="An .onnx file.")
    parser.add_argument("--overwrite", action="store_true", help="Let --out replace a file.")
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.backends.loading import is_onnx

    settings, out = detector_settings(arguments), arguments.out
    if not is_onnx(out.name):
        raise InputError(f"{out}: the name must end in .onnx")
    if is_onnx(settings.weights) or settings.model in ("yolo", "yolox", "topic"):
        raise InputError("only torch weights need exporting; an .onnx file runs as it is")
    if arguments.input and settings.precision not in (None, "int8"):
        raise InputError(f"frames are for int8; leave them out to export in {settings.precision}")

    from augpod_ros.formats.decoding import decoded
    from augpod_ros.formats.outputs import output_file
    from augpod_ros.training.exporting import MOST_FRAMES, export_detector, export_quantised

    with output_file(out, arguments.overwrite, lambda _: False) as staged:
        if arguments.input:
            source = open_input(arguments)
            step = math.ceil((source.count or 1) / MOST_FRAMES)
            frames = decoded(islice(source, 0, step * MOST_FRAMES, step))
            _print(export_quantised(settings, staged, [f for f in frames if f.read_image]))
        else:
            facts = export_detector(settings, staged)
            calibration = "its" if facts.calibration else "no"
            logger.info("exported it in %s, with %s calibration", facts.precision, calibration)
    logger.info("wrote %s; use it with --weights or weights:=", out)


def _print(cost: "Cost") -> None:
    from augpod_ros.evaluation.tables import Table, print_table

    if cost.float32 and cost.int8:
        rows = [
            (name, *(f"{100 * x:.1f}" for x in (one.pdq, one.map, one.recall, one.coverage)))
            for name, one in {"float32": cost.float32, "int8": cost.int8}.items()
        ]
        columns = ("", "PDQ", "mAP", "Recall", "In the 90% ellipse")
        print_table(Table(f"On {cost.frames} frames that set no ranges", columns, list(rows)))
    print(
        f"On {cost.frames} frames, int8 finds {cost.objects_kept:.1%} of float32's objects, and "
        f"moves their corners by {cost.corner_shift:.2f} sigma.\n"
        f"{_CALIBRATION_OUTCOMES[cost.calibration]}"
    )
