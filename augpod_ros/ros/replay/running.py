"""Replays: frames go to a node over DDS, and come back with what it published.

rclpy is imported late: it loads its middleware then, and a private replay chooses that first.
"""

import logging
import os
import secrets
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.frames import Frame
from augpod_ros.ros.environment import PRIVATE_MIDDLEWARES, check_middleware, private_network
from augpod_ros.ros.parameter_values import parameter_values
from augpod_ros.ros.replay.process import NodeProcess
from augpod_ros.settings import Settings

if TYPE_CHECKING:
    from rclpy.node import Node

logger = logging.getLogger(__name__)

_DISCOVERY_SECONDS = 120.0  # a node joins the graph before it loads its model


def through_own_node(
    frames: Iterable[Frame], settings: Settings, paced: bool = False
) -> Generator[Pair, None, None]:
    """Through a node that nothing else can see or disturb. Closing the generator ends it."""
    namespace = f"/replay_{secrets.token_hex(4)}"  # in case two replays draw one domain
    with private_network():
        from rclpy.utilities import get_rmw_implementation_identifier

        from augpod_ros.ros.replay.player import Player

        if (loaded := get_rmw_implementation_identifier()) not in PRIVATE_MIDDLEWARES:
            raise InputError(
                f"this process has already loaded {loaded}, which cannot be kept on loopback; "
                f"start it with RMW_IMPLEMENTATION={PRIVATE_MIDDLEWARES[0]}"
            )
        with (
            NodeProcess(
                parameter_values(settings), namespace, on_warning=logger.warning
            ) as process,
            client_node(namespace) as client,
        ):
            player = Player(client, "image", _watcher(process, client))
            player.wait_for_node()
            process.on_warning = None  # later ones are about frames, which the player reports
            yield from player.play(frames, paced)


def _watcher(process: NodeProcess, client: "Node") -> Callable[[], None]:
    """A check that raises if the node has ended, or if the middleware never shows it to us."""
    deadline = time.monotonic() + _DISCOVERY_SECONDS
    seen = False

    def check() -> None:
        nonlocal seen
        process.check_alive()
        seen = seen or client.count_publishers("/diagnostics") > 0
        if not seen and time.monotonic() > deadline:
            raise InputError(
                f"the node runs, but did not appear on loopback in {_DISCOVERY_SECONDS:.0f} s; "
                "check that `lo` is up and that no firewall drops its UDP"
            )

    return check


def through_running_node(
    frames: Iterable[Frame], namespace: str, image_topic: str, wait_seconds: float, paced: bool
) -> Generator[Pair, None, None]:
    """Through a node that runs in the user's own ROS domain."""
    check_middleware()
    from rclpy.exceptions import NameValidationException
    from rclpy.validate_namespace import validate_namespace
    from rclpy.validate_topic_name import validate_topic_name

    from augpod_ros.ros.replay.player import Player

    try:
        validate_topic_name(image_topic)
        validate_namespace(f"/{namespace.strip('/')}")
    except NameValidationException as error:
        raise InputError(" ".join(str(error).rstrip("^ ").split())) from error
    # Else rmw_zenoh may wait for ever for its router, before our own time limit starts.
    os.environ.setdefault("ZENOH_ROUTER_CHECK_ATTEMPTS", "1")
    with client_node(f"/{namespace.strip('/')}") as client:
        player = Player(client, image_topic)
        player.wait_for_node(wait_seconds)
        yield from player.play(frames, paced)


@contextmanager
def client_node(namespace: str) -> "Iterator[Node]":
    """A node with a context of its own, in the domain that the environment names now."""
    import rclpy
    from rclpy.context import Context
    from rclpy.node import Node

    context = Context()
    try:
        rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], context=context)
    except RuntimeError as error:
        raise InputError(f"ROS cannot start: {str(error).split(', at ')[0]}") from error
    try:
        node = Node("replay", namespace=namespace, context=context, start_parameter_services=False)
        try:
            yield node
        finally:
            node.destroy_node()
    finally:
        context.try_shutdown()
