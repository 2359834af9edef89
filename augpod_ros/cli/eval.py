"""augpod eval: score stored detections, or the detector's, against ground truth."""

import argparse

from augpod_ros.cli.flags import add_detector_flags, given_flags
from augpod_ros.cli.inputs import (
    add_detections_flags,
    add_input_flags,
    fresh_detections,
    open_input,
    stored_detections,
)
from augpod_ros.cli.scoring import add_scoring_flags, score_and_show
from augpod_ros.errors import InputError
from augpod_ros.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, required=False)
    add_detections_flags(parser)
    add_scoring_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.detections or arguments.detections_topic:
        _refuse_detector_flags(arguments)
    frames = open_input(arguments)
    stored = stored_detections(frames, arguments)
    pairs = fresh_detections(frames.labelled(), arguments) if stored is None else stored
    score_and_show(pairs, arguments, frames.count, pictures_at_hand=stored is None)


def _refuse_detector_flags(arguments: argparse.Namespace) -> None:
    given = ["config"] if arguments.config else list(given_flags(arguments, Settings))
    if given:
        hint = "; use --label-threshold" if given[0] == "score_threshold" else ""
        raise InputError(f"--{given[0].replace('_', '-')} has no effect on stored detections{hint}")
