"""augpod eval: score stored detections, or the detector's, against ground truth."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from augpod_ros.formats.core.frame_source import Pair


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, required=False)
    add_detections_flags(parser)
    add_scoring_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.evaluation.copied_labels import refusing_copied_labels

    def prepared(stored: "Iterator[Pair]") -> "Iterator[Pair]":
        return calibrated(refusing_copied_labels(stored, stored=True), arguments)

    frames = open_input(arguments)
    if len(arguments.detections) > 1:
        runs = compared_detections(frames, arguments)
        compare_and_show({name: prepared(runs[name]) for name in runs}, arguments, frames.count)
    elif (stored := stored_detections(frames, arguments)) is not None:
        score_and_show(prepared(stored), arguments, frames.count, False)
    else:
        fresh = fresh_detections(frames.labelled(), arguments)
        score_and_show(refusing_copied_labels(fresh), arguments, frames.count)
