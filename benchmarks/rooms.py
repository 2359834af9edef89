"""Rendered frames as a depth camera would give them, and where each object truly is."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from spoiling import sensed_depth

from augpod_ros.frames import Frame
from augpod_ros.imaging.geometry import rays
from augpod_ros.node_settings import NodeSettings
from augpod_ros.truth import mask_from_runs
from augpod_ros.virtual.built_in import BuiltInWorld
from augpod_ros.virtual.optics import Drawing, Lighting, Pose
from augpod_ros.virtual.options import DEBIAN_FURNITURE, RenderOptions
from augpod_ros.virtual.scene import Room
from augpod_ros.virtual.studio import Studio

DEPTH_NOISE = NodeSettings().depth_noise


class Place(NamedTuple):
    centre: np.ndarray  # of its true box, at the median of its exact depths
    thickness: float  # the range that holds 90% of those depths
    hidden: float  # the share of it that other things cover


class _RememberingWorld(BuiltInWorld):
    def draw(self, room: Room, pose: Pose, lighting: Lighting) -> Drawing:
        self._last = room, pose, lighting, super().draw(room, pose, lighting)
        return self._last[-1]

    def hidden_shares(self) -> Iterator[float]:
        """Of the labelled things in the last drawing, found by drawing each on its own."""
        room, pose, lighting, whole = self._last
        for number, item in enumerate(room.items, 1):
            if item.label and (seen := np.count_nonzero(whole.numbers == number)):
                alone = super().draw(replace(room, items=(item,), backdrop=()), pose, lighting)
                yield 1 - seen / max(np.count_nonzero(alone.numbers), seen)


def sensed_frames(hidden: bool = True, **flags: object) -> Iterator[tuple[Frame, list[Place]]]:
    """`flags` are those of `augpod render`. Without `hidden`, that share is not worked out."""
    options = RenderOptions(width=320, height=240, depth=True).updated(flags)
    random = np.random.default_rng(options.seed)
    with closing(_RememberingWorld(options, DEBIAN_FURNITURE)) as world:
        for frame in Studio(options, world).frames():
            objects, places = frame.truth.objects, []
            shares = world.hidden_shares() if hidden else [np.nan] * len(objects)
            for item, share in zip(objects, shares, strict=True):
                mask = mask_from_runs(item.mask_runs, options.width, options.height)
                near, middle, far = np.percentile(frame.depth[mask], [5, 50, 95])
                ray = rays(frame.camera, np.reshape(item.box, (1, 2, 2)).mean(axis=1))[0]
                places.append(Place(middle * ray, far - near, share))
            depth = sensed_depth(frame.depth, frame.camera.matrix[0, 0], DEPTH_NOISE, random)
            yield replace(frame, depth=depth), places
