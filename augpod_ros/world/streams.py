"""Placing the tracks of stored frames in the world, as the node does with live ones."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.frames import Frame
from augpod_ros.imaging.geometry import Position, locate, scaled_camera
from augpod_ros.tracking.streams import Tracked
from augpod_ros.uncertainty.stored import frame_size
from augpod_ros.world.tracker import Body, WorldTracker
from augpod_ros.world.transform_buffer import TransformBuffer


class Placed(NamedTuple):
    tracked: Tracked
    frame_id: str  # of the bodies
    bodies: dict[int, Body]  # by track id
    problem: str  # why this frame's detections could not be located; its bodies are predictions


def place_tracks(
    tracked: Iterable[Tracked], target_frame: str, depth_noise: float
) -> Iterator[Placed]:
    """The frames need their geometry. An empty `target_frame` is each frame's optical frame."""
    world, setting = WorldTracker(), None
    for step in tracked:
        frame, problem = step.frame, ""
        if frame.stamp_ns is None:
            raise InputError(f"frame '{frame.name}' has no time, which positions need")
        frame_id, stamp = target_frame or frame.frame_id, frame.stamp_ns / 1e9
        if setting != (setting := (frame.sequence, frame_id)):
            world.reset()
        if step.detections is not None:
            try:
                positions = frame_positions(frame, step.detections, target_frame, depth_noise)
            except InputError as error:
                problem = str(error)
            else:
                world.update(step.detections, positions, stamp)
        yield Placed(step, frame_id, world.predict(step.tracks.ids, stamp), problem)


def frame_positions(
    frame: Frame, detections: Detections, target_frame: str, depth_noise: float
) -> list[Position]:
    """Raises InputError if the frame lacks depth, a camera or the transform."""
    if frame.depth is None:
        raise InputError("there is no depth image")
    if frame.camera is None:
        raise InputError("there is no CameraInfo")
    camera = scaled_camera(frame.camera, *frame_size(frame))
    positions = locate(detections, frame.depth, camera, depth_noise)
    if not target_frame:
        return positions
    buffer = TransformBuffer.holding(frame.transforms)
    rigid = buffer.lookup(target_frame, frame.frame_id, frame.stamp_ns or 0)
    return [position.moved(rigid) for position in positions]
