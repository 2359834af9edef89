"""Labelled frames of built-in rooms."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from augpod_ros.frames import Frame
from augpod_ros.virtual.catalog import Catalog
from augpod_ros.virtual.furniture import Furniture
from augpod_ros.virtual.labels import truth_from_numbers
from augpod_ros.virtual.optics import CAMERA_HEIGHTS, Sensor, pinhole
from augpod_ros.virtual.options import SPLITS, RenderOptions
from augpod_ros.virtual.renderer import Drawing, Lighting, Renderer
from augpod_ros.virtual.rooms import Room, build_room
from augpod_ros.virtual.viewpoints import look_at, overview, pick_subject

ATTEMPTS = 30
MIN_SUBJECT_SHARE = 0.0015  # of the picture's pixels
SLIVER_SHARE = 0.0005
MAX_SLIVERS = 1
TOO_NEAR = 0.45  # metres
MAX_TOO_NEAR_SHARE = 0.05


class Studio:
    """Holds the loaded models and a renderer. A frame depends on the options and its index only."""

    def __init__(self, options: RenderOptions, furniture: Path) -> None:
        self._options = options
        self._camera = pinhole(options.width, options.height)
        self._catalog = Catalog(Furniture(furniture))
        self._renderer = Renderer(self._camera)

    def close(self) -> None:
        self._renderer.close()

    def views(self, indices: range) -> Iterator[Frame]:
        """Independent views, in which the camera heights take turns."""
        options, room = self._options, None
        for index in indices:
            room_index, view = divmod(index, options.views_per_room)
            if room is None or view == 0:
                room = build_room(self._catalog, options.split, options.seed, room_index)
            rng = np.random.default_rng(
                [SPLITS.index(options.split), options.seed, room_index, view + 1]
            )
            height = list(CAMERA_HEIGHTS)[index % len(CAMERA_HEIGHTS)]
            night = bool(rng.random() < options.night)
            lighting, sensor = Lighting.random(rng, night), Sensor.random(rng, night)
            drawing = self._good_view(room, CAMERA_HEIGHTS[height], lighting, rng)
            name = options.frame_name(index, f"room{room_index}-{room.type}", height, night)
            yield self._frame(name, room, drawing, sensor, rng)

    def _good_view(self, room: Room, height: float, lighting: Lighting, rng: Generator) -> Drawing:
        drawing = None
        for _ in range(ATTEMPTS):
            subject = pick_subject(room, height, rng)
            if pose := look_at(room, room.items[subject], height, self._camera, rng):
                drawing = self._renderer.draw(room, pose, lighting)
                if _shows_clearly(room, drawing, subject):
                    break
        return drawing or self._renderer.draw(room, overview(room, height), lighting)

    def _frame(
        self, name: str, room: Room, drawing: Drawing, sensor: Sensor, rng: Generator
    ) -> Frame:
        return Frame(
            name,
            read_image=sensor.capture(drawing.light, rng).copy,
            truth=truth_from_numbers(drawing.numbers, [item.label for item in room.items]),
            depth=drawing.depth if self._options.depth else None,
            camera=self._camera,
        )


def _shows_clearly(room: Room, drawing: Drawing, subject: int) -> bool:
    areas = np.bincount(drawing.numbers.ravel(), minlength=len(room.items) + 1)[1:]
    shares = areas / drawing.numbers.size * [item.label is not None for item in room.items]
    return bool(
        shares[subject] >= MIN_SUBJECT_SHARE
        and np.count_nonzero((shares > 0) & (shares < SLIVER_SHARE)) <= MAX_SLIVERS
        and (drawing.depth < TOO_NEAR).mean() <= MAX_TOO_NEAR_SHARE
    )
