"""augpod replay: play a bag through the live node and score what it publishes."""

import argparse
from contextlib import closing

from augpod_ros.cli.flags import add_detector_flags, detector_settings
from augpod_ros.cli.inputs import add_input_flags, asks_for_detector, open_input
from augpod_ros.cli.scoring import add_scoring_flags, score_and_show
from augpod_ros.errors import InputError
from augpod_ros.ros.environment import ros_missing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_flags(parser, metavar="BAG", required=True)
    parser.add_argument(
        "--paced", action="store_true", help="Play no faster than the bag was recorded."
    )
    group = parser.add_argument_group(
        "a running node", "Without --running, a node is started that only this command can reach."
    )
    group.add_argument(
        "--running",
        nargs="?",
        const="/",
        metavar="NAMESPACE",
        help="Use the node that runs in your ROS domain, in this namespace (default /).",
    )
    group.add_argument(
        "--node-image", metavar="TOPIC", help="The topic that it reads, if `image` is remapped."
    )
    group.add_argument(
        "--wait", type=float, default=20.0, metavar="SECONDS", help="For it to be active (20)."
    )
    add_scoring_flags(parser)
    add_detector_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    running = arguments.running is not None
    if running and asks_for_detector(arguments):
        raise InputError("a running node keeps its own settings; drop --running or those flags")
    if arguments.node_image and not running:
        raise InputError("--node-image needs --running")
    if reason := ros_missing():
        raise InputError(f"{reason}; `augpod eval` gives the same scores without the node")
    settings = detector_settings(arguments)
    frames = open_input(arguments, with_geometry=running).labelled()

    from augpod_ros.ros.replay.running import through_own_node, through_running_node

    if running:
        topic = arguments.node_image or "image"
        pairs = through_running_node(
            frames, arguments.running, topic, arguments.wait, arguments.paced
        )
    else:
        pairs = through_own_node(frames, settings, arguments.paced)
    with closing(pairs):
        score_and_show(pairs, arguments, frames.count)
