"""augpod render: labelled frames of virtual rooms, as a COCO dataset or a bag."""

import argparse
import logging
from contextlib import closing
from pathlib import Path

from augpod_ros.cli.flags import add_declared_flags, given_flags
from augpod_ros.errors import InputError
from augpod_ros.virtual.options import DEBIAN_FURNITURE, RenderOptions

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="PATH", help="A new folder, or a .mcap file."
    )
    add_declared_flags(parser, RenderOptions)
    source = parser.add_argument_group("source")
    source.add_argument(
        "--furniture",
        type=Path,
        default=DEBIAN_FURNITURE,
        metavar="DIR",
        help="The Sweet Home 3D libraries for built-in rooms (default %(default)s).",
    )
    source.add_argument("--unrealcv", metavar="HOST:PORT", help="Film a running Unreal game.")
    source.add_argument(
        "--level", type=Path, metavar="FILE", help="With --unrealcv: the classes of its actors."
    )


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.virtual.output import write_credits, write_frames

    given = given_flags(arguments, RenderOptions)
    if arguments.out.suffix.lower() in (".mcap", ".db3"):
        given.setdefault("format", "bag")
    options = RenderOptions().updated(given)
    if (arguments.unrealcv is None) != (arguments.level is None):
        raise InputError("--unrealcv and --level go together; see docs/virtual-data.md")

    if arguments.level:
        from augpod_ros.virtual.unreal.level import read_level
        from augpod_ros.virtual.unreal.world import unreal_frames

        frames = unreal_frames(options, arguments.unrealcv, read_level(arguments.level))
        attribution = None
    else:
        from augpod_ros.virtual.catalog import credits_text
        from augpod_ros.virtual.furniture import Furniture
        from augpod_ros.virtual.parallel import render_frames

        frames = render_frames(options, arguments.furniture)
        attribution = credits_text(Furniture(arguments.furniture))
    with closing(frames):
        write_frames(frames, options, arguments.out)
    if attribution:
        write_credits(attribution, arguments.out)
    logger.info("wrote %d frames to %s", options.frames, arguments.out)
