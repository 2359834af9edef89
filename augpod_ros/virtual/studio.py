"""Labelled frames of a world, as independent views or as a drive."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, repeat
from typing import Protocol

import numpy as np
from numpy.random import Generator

from augpod_ros.frames import Camera, Frame
from augpod_ros.virtual.driving import Stop, tour
from augpod_ros.virtual.labels import truth_from_numbers
from augpod_ros.virtual.odometry import OPTICAL_FRAME, object_transforms, robot_transforms
from augpod_ros.virtual.optics import Drawing, Lighting, Pose, Sensor
from augpod_ros.virtual.options import CAMERA_HEIGHTS, SPLITS, RenderOptions
from augpod_ros.virtual.scene import Item, Room
from augpod_ros.virtual.viewpoints import look_at, overview, pick_subject
from augpod_ros.virtual.walking import stroll

ATTEMPTS = 30
DRIVE_STOPS = 40
MIN_SUBJECT_SHARE = 0.0015  # of the picture's pixels
SLIVER_SHARE = 0.0005
MAX_SLIVERS = 1
TOO_NEAR = 0.45  # metres
MAX_TOO_NEAR_SHARE = 0.05
FIRST_STAMP_NS = 1_000_000_000  # a zero stamp means "unset" in ROS


class World(Protocol):
    camera: Camera

    def room(self, index: int) -> Room: ...

    def person(self, rng: Generator) -> Item | None: ...

    def draw(self, room: Room, pose: Pose, lighting: Lighting) -> Drawing: ...


@dataclass(frozen=True, eq=False)
class _Setting:
    """All that a frame depends on but its pose."""

    room_index: int
    room: Room
    camera_height: str
    lighting: Lighting
    sensor: Sensor
    rng: Generator


class Studio:
    def __init__(self, options: RenderOptions, world: World) -> None:
        self._options, self._world = options, world

    def frames(self) -> Iterator[Frame]:
        return self._drive() if self._options.drive else self.views(range(self._options.frames))

    def views(self, indices: range) -> Iterator[Frame]:
        """Each depends on the options and its index alone."""
        options, room = self._options, None
        for index in indices:
            rooms_before, view = divmod(index, options.views_per_room)
            room_index = options.room + rooms_before
            if room is None or view == 0:
                room = self._world.room(room_index)
            rng = self._rng(room_index, view + 1)
            height = options.camera_height or list(CAMERA_HEIGHTS)[index % len(CAMERA_HEIGHTS)]
            night = bool(rng.random() < options.night_share)
            lighting, sensor = Lighting.random(rng, night), Sensor.random(rng, night)
            setting = _Setting(room_index, room, height, lighting, sensor, rng)
            yield self._frame(index, setting, self._good_view(setting)[1])

    def _drive(self) -> Iterator[Frame]:
        options = self._options
        room, rng = self._world.room(options.room), self._rng(options.room, 0, 1)
        height = options.camera_height or "medium"
        day, night = (
            _Setting(
                options.room,
                room,
                height,
                Lighting.random(rng, dark),
                Sensor.random(rng, dark),
                rng,
            )
            for dark in (False, True)
        )
        stops = [self._good_view(day)[0] for _ in range(DRIVE_STOPS)]
        days = options.frames - round(options.frames * options.night_share)
        poses = list(islice(tour(room, stops, options.rate), max(days, options.frames - days)))
        furniture = object_transforms(room.items, FIRST_STAMP_NS)
        for setting, indices in ((day, range(days)), (night, range(days, options.frames))):
            for index, pose, people in zip(indices, poses, self._people(room, poses), strict=False):
                scene = replace(room, items=room.items + people) if people else room
                drawing = self._world.draw(scene, pose, setting.lighting)
                frame = self._frame(index, replace(setting, room=scene), drawing)
                stamp = frame.stamp_ns or 0
                walking = object_transforms(people, stamp, len(room.items) + 1, static=False)
                robot = robot_transforms(pose, stamp, FIRST_STAMP_NS)
                yield replace(frame, transforms=robot + furniture + walking)

    def _people(self, room: Room, poses: list[Pose]) -> Iterator[tuple[Item, ...]]:
        """Who walks in the room at each pose; the same on every call."""
        options, rng = self._options, self._rng(self._options.room, 0, 2)
        if person := options.walker and self._world.person(rng):
            return zip(stroll(person, room, poses, self._world.camera, options.rate, rng))
        return repeat(())

    def _rng(self, *stream: int) -> Generator:
        return np.random.default_rng(
            [SPLITS.index(self._options.split), self._options.seed, *stream]
        )

    def _good_view(self, setting: _Setting) -> tuple[Stop, Drawing]:
        room, rng, height = setting.room, setting.rng, CAMERA_HEIGHTS[setting.camera_height]
        view = None
        for _ in range(ATTEMPTS):
            subject = pick_subject(room, height, rng)
            if pose := look_at(room, room.items[subject], height, self._world.camera, rng):
                view = Stop(pose, subject), self._world.draw(room, pose, setting.lighting)
                if _shows_clearly(room, view[1], subject):
                    break
        if view is None:
            pose = overview(room, height)
            view = Stop(pose, subject), self._world.draw(room, pose, setting.lighting)
        return view

    def _frame(self, index: int, setting: _Setting, drawing: Drawing) -> Frame:
        options, room = self._options, setting.room
        name = (
            f"{options.split}-{options.seed}-{index:06d}-room{setting.room_index}-{room.type}"
            f"-{setting.camera_height}-{'night' if setting.lighting.night else 'day'}"
        )
        timed = options.drive or options.writes_bag
        return Frame(
            f"{name}.{options.image_format}",
            read_image=setting.sensor.capture(drawing.light, setting.rng).copy,
            truth=truth_from_numbers(
                drawing.numbers, [item.label for item in room.items], options.drive
            ),
            stamp_ns=FIRST_STAMP_NS + round(index * 1e9 / options.rate) if timed else None,
            frame_id=OPTICAL_FRAME if timed else "",
            depth=drawing.depth if options.writes_depth else None,
            camera=self._world.camera,
        )


def _shows_clearly(room: Room, drawing: Drawing, subject: int) -> bool:
    areas = np.bincount(drawing.numbers.ravel(), minlength=len(room.items) + 1)[1:]
    shares = areas / drawing.numbers.size * [item.label is not None for item in room.items]
    too_near = (drawing.depth > 0) & (drawing.depth < TOO_NEAR)
    return bool(
        shares[subject] >= MIN_SUBJECT_SHARE
        and np.count_nonzero((shares > 0) & (shares < SLIVER_SHARE)) <= MAX_SLIVERS
        and too_near.mean() <= MAX_TOO_NEAR_SHARE
    )
