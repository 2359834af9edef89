"""`augpod pack`: labelled images into a bag that carries its own ground truth."""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from augpod_ros.cli.inputs import add_input_flags, open_input

if TYPE_CHECKING:
    from augpod_ros.frames import Frame

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, "DATASET", required=True)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="BAG",
        help="A new folder, or one file if it ends in .db3 or .mcap.",
    )
    parser.add_argument(
        "--compressed",
        action="store_true",
        help="Store CompressedImage: JPEG and PNG files as they are, other frames as PNG.",
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace the bag at --out.")


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.common.progress import with_progress
    from augpod_ros.formats.datasets import write_bag
    from augpod_ros.formats.decoding import decoded
    from augpod_ros.formats.outputs import check_not_an_input

    check_not_an_input(arguments.out, arguments.input, arguments.truth)
    source = open_input(arguments, with_geometry=True)
    labelled = 0

    def sound_frames() -> "Iterator[Frame]":
        nonlocal labelled
        for frame in with_progress(decoded(source), "Packing", source.count):
            if frame.read_image:
                labelled += frame.truth is not None
                yield frame

    count = write_bag(
        sound_frames(),
        arguments.out,
        compressed=arguments.compressed,
        overwrite=arguments.overwrite,
        categories=source.categories,
    )
    logger.info("wrote %d frames, %d of them labelled, to %s", count, labelled, arguments.out)
