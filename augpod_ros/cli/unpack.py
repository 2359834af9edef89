"""`augpod unpack`: a bag into images, and a COCO file to correct in a labelling tool."""

import argparse
import logging
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from augpod_ros.cli.flags import add_detector_flags
from augpod_ros.cli.inputs import (
    add_detections_flags,
    add_input_flags,
    asks_for_detector,
    fresh_detections,
    open_input,
    stored_detections,
)
from augpod_ros.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Iterator

    from augpod_ros.formats.core.frame_source import FrameSource
    from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, "BAG", required=True)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A new folder.")
    parser.add_argument(
        "--every", type=int, default=1, metavar="N", help="Keep one frame in N (default 1)."
    )
    parser.add_argument(
        "--no-prefill",
        action="store_true",
        help="Write no labels. By default they are the bag's truth, else its recorded "
        "detections, else what the detector finds.",
    )
    add_detections_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.common.progress import with_progress
    from augpod_ros.formats.coco.writer import DATASET_FILE, write_coco_dataset
    from augpod_ros.formats.decoding import decoded
    from augpod_ros.formats.unpacking import named_by_stamp

    if arguments.every < 1:
        raise InputError(f"--every must be 1 or more, not {arguments.every}")
    source = open_input(arguments)
    frames, labels = _labelled_frames(source, arguments)
    total = source.count and -(-source.count // arguments.every)
    sound = (frame for frame in decoded(frames) if frame.read_image)
    count = write_coco_dataset(
        with_progress(named_by_stamp(sound), "Unpacking", total),
        arguments.out,
        description=f"Frames of {arguments.input.name}, with {labels}",
    )
    logger.info("wrote %d frames with %s: %s", count, labels, arguments.out / DATASET_FILE)


def _labelled_frames(
    source: "FrameSource", arguments: argparse.Namespace
) -> "tuple[Iterator[Frame], str]":
    """The frames to write, and in words what their labels are."""
    from augpod_ros.formats.unpacking import answered, prefilled

    kept = islice(source, 0, None, arguments.every)
    if arguments.no_prefill:
        return (replace(frame, truth=None) for frame in kept), "no labels"
    asked = arguments.detections or arguments.detections_topic or asks_for_detector(arguments)
    if source.class_names and not asked:
        return islice(source.labelled(), 0, None, arguments.every), "their ground truth"
    stored = stored_detections(source, arguments)
    pairs = (
        islice(answered(stored), 0, None, arguments.every)
        if stored
        else (pair for pair in fresh_detections(kept, arguments) if pair[0].read_image)
    )
    return prefilled(pairs), "model-labelled objects to correct"
