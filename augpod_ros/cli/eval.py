"""augpod eval: score stored detections, or the detector's, against ground truth."""

import argparse

from augpod_ros.cli.flags import add_detector_flags
from augpod_ros.cli.inputs import (
    add_detections_flags,
    add_input_flags,
    compared_detections,
    fresh_detections,
    open_input,
    stored_detections,
)
from augpod_ros.cli.scoring import add_scoring_flags, compare_and_show, score_and_show
from augpod_ros.cli.stored import calibrated


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, required=False)
    add_detections_flags(parser)
    add_scoring_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    frames = open_input(arguments)
    if len(arguments.detections) > 1:
        runs = compared_detections(frames, arguments)
        runs = {name: calibrated(pairs, arguments) for name, pairs in runs.items()}
        compare_and_show(runs, arguments, frames.count)
    elif (stored := stored_detections(frames, arguments)) is not None:
        score_and_show(calibrated(stored, arguments), arguments, frames.count, False)
    else:
        score_and_show(fresh_detections(frames.labelled(), arguments), arguments, frames.count)
