"""augpod render"""

import argparse
import logging
from pathlib import Path

from augpod_ros.cli.flags import add_declared_flags, given_flags
from augpod_ros.virtual.options import RenderOptions

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="A new folder.")
    parser.add_argument("--furniture", type=Path, default=Path("/usr/share/sweethome3d/furniture"))
    add_declared_flags(parser, RenderOptions)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.files import atomic_path
    from augpod_ros.formats.coco_writer import check_new_folder, write_coco_dataset
    from augpod_ros.progress import with_progress
    from augpod_ros.virtual.catalog import credits_text
    from augpod_ros.virtual.furniture import Furniture
    from augpod_ros.virtual.parallel import render_views

    options = RenderOptions().updated(given_flags(arguments, RenderOptions))
    check_new_folder(arguments.out)
    frames = with_progress(render_views(options, arguments.furniture), "Rendering", options.frames)
    with atomic_path(arguments.out) as staged:
        write_coco_dataset(frames, staged, "Virtual rooms from augpod render; see CREDITS.txt")
        (staged / "CREDITS.txt").write_text(credits_text(Furniture(arguments.furniture)), "utf-8")
    logger.info("wrote %d frames to %s", options.frames, arguments.out)
