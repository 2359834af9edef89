"""Replays: frames go to a node over DDS, and come back with what it published."""

import logging
import secrets
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.context import Context
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.validate_namespace import validate_namespace
from rclpy.validate_topic_name import validate_topic_name

from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.frames import Frame
from augpod_ros.ros.environment import private_network
from augpod_ros.ros.parameter_values import parameter_values
from augpod_ros.ros.replay.player import Player
from augpod_ros.ros.replay.process import NodeProcess
from augpod_ros.settings import Settings

logger = logging.getLogger(__name__)


def through_own_node(
    frames: Iterable[Frame], settings: Settings, paced: bool = False
) -> Generator[Pair, None, None]:
    """Through a node that nothing else can see or disturb. Closing the generator ends it."""
    namespace = f"/replay_{secrets.token_hex(4)}"  # in case two replays draw one domain
    with (
        private_network(),
        NodeProcess(parameter_values(settings), namespace) as process,
        client_node(namespace) as client,
    ):
        player = Player(client, "image", process.check_alive)
        player.wait_for_node()
        for warning in process.warnings:
            logger.warning("%s", warning)
        yield from player.play(frames, paced)


def through_running_node(
    frames: Iterable[Frame], namespace: str, image_topic: str, wait_seconds: float, paced: bool
) -> Generator[Pair, None, None]:
    """Through a node that runs in the user's own ROS domain."""
    try:
        validate_topic_name(image_topic)
        validate_namespace(f"/{namespace.strip('/')}")
    except NameValidationException as error:
        raise InputError(" ".join(str(error).rstrip("^ ").split())) from error
    with client_node(f"/{namespace.strip('/')}") as client:
        player = Player(client, image_topic)
        player.wait_for_node(wait_seconds)
        yield from player.play(frames, paced)


@contextmanager
def client_node(namespace: str) -> Iterator[Node]:
    """A node with a context of its own, in the domain that the environment names now."""
    context = Context()
    rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], context=context)
    try:
        node = Node("replay", namespace=namespace, context=context, start_parameter_services=False)
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        context.try_shutdown()
