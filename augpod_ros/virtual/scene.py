"""A room and the things in it. It is centred on the origin, with its floor at y = 0."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from augpod_ros.virtual.meshes import Model, Vector

QUARTER_TURN = np.pi / 2
_CORNERS = np.array(list(product((-0.5, 0.5), (0, 1), (-0.5, 0.5))))


def yaw_matrix(yaw: float) -> Vector:
    """Its columns are a thing's right, up and front."""
    return np.array([[np.cos(yaw), 0, np.sin(yaw)], [0, 1, 0], [-np.sin(yaw), 0, np.cos(yaw)]])


@dataclass(frozen=True, eq=False)
class Item:
    model: Model
    label: str | None
    scale: Vector  # (3,)
    tint: Vector  # (3,)
    position: Vector  # of the middle of its base
    yaw: float = 0.0

    @property
    def size(self) -> Vector:
        return self.model.size * self.scale

    @cached_property
    def corners(self) -> Vector:
        return self.to_room(_CORNERS * self.size)

    @cached_property
    def bounds(self) -> Vector:
        """(2, 3): the lowest and highest coordinates."""
        return np.array([self.corners.min(axis=0), self.corners.max(axis=0)])

    def to_room(self, offsets: Vector) -> Vector:
        return offsets @ yaw_matrix(self.yaw).T + self.position


@dataclass(frozen=True, eq=False)
class Room:
    type: str
    size: Vector  # width, height, depth
    items: tuple[Item, ...]
    backdrop: tuple[Item, ...]  # the shell and the rug
    lamp: Vector  # the ceiling light, which casts the shadows
    window: Vector  # where daylight comes from
    fronts_known: bool = True  # whether the yaws say which way things face
