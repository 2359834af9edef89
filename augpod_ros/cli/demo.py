"""augpod demo: an embedded drive goes through the node, and is scored."""

import argparse
import logging
from collections.abc import Generator
from contextlib import closing
from importlib.util import find_spec
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING

from augpod_ros.cli.flags import add_detector_flags, detector_settings
from augpod_ros.cli.inputs import fresh_detections
from augpod_ros.cli.scoring import add_scoring_flags, score_and_show
from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.node_settings import NodeSettings
from augpod_ros.ros.environment import ros_missing

if TYPE_CHECKING:
    from augpod_ros.formats.core.frame_source import FrameSource, Pair

logger = logging.getLogger(__name__)

DEFAULT_MODEL = "maskrcnn-tiny"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("demo-output"),
        metavar="DIR",
        help="Where the report and the animation go (demo-output).",
    )
    parser.epilog = f"Here the default model is {DEFAULT_MODEL}."
    add_scoring_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    from augpod_ros.formats.sources import open_frames
    from augpod_ros.tracking.streams import track_frames
    from augpod_ros.tracking.tracker import Tracker
    from augpod_ros.world.animation import save_animation
    from augpod_ros.world.streams import place_tracks

    settings = detector_settings(arguments)
    if not (settings.model or settings.weights):
        arguments.model = DEFAULT_MODEL
    arguments.out.mkdir(parents=True, exist_ok=True)
    if find_spec("matplotlib") and find_spec("jinja2"):
        arguments.report = arguments.report or arguments.out / "report.html"
    else:
        logger.warning("no HTML report: it needs the `report` extra (see docs/install.md)")

    frames = open_frames(DEMO_DRIVE, with_geometry=True)
    with closing(_detect(frames, arguments)) as pairs:
        scored, kept = tee(pairs)
        score_and_show(scored, arguments, frames.count)
        placed = place_tracks(track_frames(kept, Tracker()), "odom", NodeSettings().depth_noise)
        save_animation(arguments.out / "drive.gif", placed)
    logger.info("wrote %s", arguments.out / "drive.gif")


def _detect(frames: "FrameSource", arguments: argparse.Namespace) -> "Generator[Pair, None, None]":
    if reason := ros_missing():
        logger.warning("%s: running the detector directly, without the node", reason)
        yield from fresh_detections(frames, arguments)
    else:
        from augpod_ros.ros.replay.running import through_own_node

        logger.info("starting the ROS 2 node, then replaying %s frames through it", frames.count)
        yield from through_own_node(frames, detector_settings(arguments))
