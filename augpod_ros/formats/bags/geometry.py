"""The depth, CameraInfo and TF of a bag's frames. Trouble with any of them never costs a frame."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError
from augpod_ros.formats.bags import realsense
from augpod_ros.formats.bags.cameras import Cameras, first_messages
from augpod_ros.formats.bags.follower import Follower
from augpod_ros.formats.bags.reader import Bag
from augpod_ros.formats.bags.transforms import FrameTransforms
from augpod_ros.formats.bags.types import Topic
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.encodings import decode_depth
from augpod_ros.frames import Camera, Frame
from augpod_ros.imaging.geometry import scaled_camera
from augpod_ros.imaging.registering import Registration
from augpod_ros.limits import check_image_size
from augpod_ros.node_settings import NodeSettings
from augpod_ros.world.transform_buffer import TransformBuffer
from augpod_ros.world.transforms import IDENTITY, Rigid

Depth = NDArray[np.float32]

_TOLERANCE = NodeSettings().depth_tolerance
_ALIGNED = re.compile(r"aligned|registered|_to_(rgb|color)")
_RECTIFIED = re.compile(r"[/_]rect")


def with_geometry(
    frames: Iterator[Frame], bag: Bag, cameras: Cameras, image: Topic
) -> Iterator[Frame]:
    transforms = FrameTransforms(bag, image)
    camera = _camera_follower(bag, _infos(bag, cameras, image), image)
    depth = _Depths(bag, cameras, image)
    for frame in frames:
        stamp = frame.stamp_ns or 0
        frame = replace(frame, camera=camera.at(stamp), transforms=transforms.at(stamp))
        yield replace(frame, depth=depth.of(frame))
    camera.report()
    depth.follower.report()


def _infos(bag: Bag, cameras: Cameras, image: Topic) -> list[Topic]:
    return cameras.beside(image, bag.topics(messages.CAMERA_INFO), or_depth=True)


def _camera_follower(bag: Bag, topics: list[Topic], image: Topic) -> Follower[Camera]:
    convert = partial(_camera, rectified=bool(_RECTIFIED.search(image.name)))
    return Follower(bag, _only(bag, topics, image), convert, np.inf)


def _camera(message: Any, rectified: bool) -> Camera:
    camera = messages.camera_from_message(message, rectified)
    if not np.isfinite([*camera.matrix.flat, *camera.distortion]).all():
        raise InputError("it holds NaN or infinity")
    return camera


def _only(bag: Bag, topics: list[Topic], image: Topic) -> Topic | None:
    if len(topics) > 1:
        names = " and ".join(topic.name for topic in topics)
        bag.warn(f"{names} are left out, since each could belong to {image.name}")
    return topics[0] if len(topics) == 1 else None


class _Depths:
    """Depth as the colour camera would see it."""

    def __init__(self, bag: Bag, cameras: Cameras, image: Topic) -> None:
        self._bag, self._topic = bag, _depth_topic(bag, cameras, image)
        self.follower = Follower(bag, self._topic, self._decoded, _TOLERANCE)
        if self._topic:
            self._is_one_for_each = bag.count(self._topic) == bag.count(image)
            self._scale = realsense.millimetres_a_unit(bag, self._topic)
            colour_infos = _infos(bag, cameras, image)
            infos = [t for t in _infos(bag, cameras, self._topic) if t not in colour_infos]
            self._camera = _camera_follower(bag, infos, self._topic)

    def of(self, frame: Frame) -> Depth | None:
        if self._topic is None or not (found := self.follower.at(frame.stamp_ns or 0)):
            return None
        if not frame.stamp_ns and not self._is_one_for_each:
            self.follower.miss(InputError("the images have no stamps to pair it by"))
            return None
        depth, frame_id = found
        frame_id = realsense.frame_id(self._topic) or frame_id
        frame_ids = {frame_id.lstrip("/"), frame.frame_id.lstrip("/")} - {""}
        if len(frame_ids) < 2 or _ALIGNED.search(self._topic.name):
            return depth
        own = self._camera.at(frame.stamp_ns or 0)
        pose = _pose(frame, frame_id)
        if pose is None or not (own and frame.camera):
            lack = "TF between them" if own and frame.camera else "CameraInfo for both"
            self._bag.warn(
                f"{self._topic.name} is in frame '{frame_id}' and the images are in "
                f"'{frame.frame_id}'; without {lack}, they are taken to see from one place"
            )
        if not (own and frame.camera):
            return depth
        try:
            source = scaled_camera(own, *depth.shape[::-1])
            return _registration(_key(source), _key(frame.camera))(depth, pose or IDENTITY)
        except InputError as error:
            self.follower.miss(error)
            return None

    def _decoded(self, message: Any) -> tuple[Depth, str]:
        return decode_depth(message) * np.float32(self._scale), message.header.frame_id


def _depth_topic(bag: Bag, cameras: Cameras, image: Topic) -> Topic | None:
    """A driver offers its depth in several forms. Take one that is sound, and aligned if any is."""
    sound = [topic for topic in cameras.depths if any(map(_is_sound, first_messages(bag, topic)))]
    topics = cameras.beside(image, sound) or cameras.beside(image, cameras.depths)[:1]
    topics = [topic for topic in topics if _ALIGNED.search(topic.name)] or topics
    sensors = {re.sub(r"/compressed(Depth)?$", "", topic.name) for topic in topics}
    return topics[0] if len(sensors) == 1 else _only(bag, topics, image)


def _is_sound(message: Any) -> bool:
    with suppress(InputError):
        return bool(decode_depth(message).size)
    return False


def _pose(frame: Frame, depth_frame: str) -> Rigid | None:
    buffer = TransformBuffer.holding(frame.transforms)
    with suppress(InputError):
        pose = buffer.lookup(frame.frame_id, depth_frame, frame.stamp_ns or 0)
        # Simulators often stamp one of the two with a frame whose x, not z, looks forward.
        return pose if pose.rotation[2, 2] > 0.5 else None
    return None


def _key(camera: Camera) -> tuple[Any, ...]:
    check_image_size(camera.width, camera.height)
    camera = scaled_camera(camera, camera.width, camera.height)  # which checks its numbers
    return (
        camera.width,
        camera.height,
        tuple(camera.matrix.flat),
        camera.distortion,
        camera.distortion_model,
    )


@lru_cache(maxsize=1)
def _registration(*keys: tuple[Any, ...]) -> Registration:
    return Registration(*(Camera(w, h, np.reshape(k, (3, 3)), *lens) for w, h, k, *lens in keys))
