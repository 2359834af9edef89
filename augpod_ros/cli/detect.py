"""`augpod detect`: run the detector over stored frames, or calibrate stored detections."""

import argparse
import logging
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from augpod_ros.cli.flags import add_detector_flags
from augpod_ros.cli.inputs import (
    add_detections_flags,
    add_input_flags,
    fresh_detections,
    open_input,
    stored_detections,
)
from augpod_ros.cli.stored import calibrated
from augpod_ros.errors import InputError

if TYPE_CHECKING:
    from augpod_ros.formats.core.frame_source import Pair
    from augpod_ros.formats.drawn import DrawnFolder

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, required=True)
    parser.add_argument("--out", type=Path, metavar="PATH", help="Where the detections go.")
    parser.add_argument(
        "--format",
        choices=("rvc1", "coco", "bag", "mot"),
        help="Default: rvc1 for a .json file, mot for .txt, else a bag. rvc1 without .json is a "
        "folder of files.",
    )
    parser.add_argument(
        "--draw", type=Path, metavar="DIR", help="Also save each frame with its detections drawn."
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace what is at --out.")
    add_detections_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.common.progress import with_progress
    from augpod_ros.formats.drawn import DrawnFolder
    from augpod_ros.formats.outputs import check_not_an_input
    from augpod_ros.formats.results import write_detections

    if not (arguments.out or arguments.draw):
        raise InputError("give --out, --draw or both")
    frames = open_input(arguments)
    if arguments.detections or arguments.detections_topic:
        pairs = calibrated(stored_detections(frames, arguments) or iter(()), arguments)
    else:
        pairs = fresh_detections(frames, arguments)
    pairs = _counted(with_progress(pairs, "Detecting", frames.count))
    if arguments.draw:
        pairs = _drawn(pairs, DrawnFolder(arguments.draw, arguments.out))
    if arguments.out:
        inputs = arguments.input, arguments.truth, arguments.config, *arguments.detections
        check_not_an_input(arguments.out, *inputs)
        write_detections(
            pairs, arguments.out, arguments.format, arguments.overwrite, frames.categories
        )
    else:
        deque(pairs, maxlen=0)
    logger.info("wrote %s", " and ".join(map(str, filter(None, (arguments.out, arguments.draw)))))


def _counted(pairs: "Iterable[Pair]") -> "Iterator[Pair]":
    frames = objects = 0
    for frame, detections in pairs:
        frames, objects = frames + 1, objects + len(detections or ())
        yield frame, detections
    logger.info("found %d objects in %d frames", objects, frames)


def _drawn(pairs: "Iterable[Pair]", folder: "DrawnFolder") -> "Iterator[Pair]":
    from augpod_ros.imaging.drawing import draw_detections

    for frame, detections in pairs:
        if detections is not None and frame.read_image:
            folder.save(frame.name, draw_detections(frame.read_image(), detections))
        yield frame, detections
