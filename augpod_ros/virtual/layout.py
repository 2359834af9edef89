"""Placing things in a room, so that each is supported and none runs into another.

Wall k is the one behind a thing whose yaw is k quarter turns.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from numpy.random import Generator

from augpod_ros.virtual.catalog import KINDS, Catalog, label_of
from augpod_ros.virtual.meshes import Vector
from augpod_ros.virtual.scene import QUARTER_TURN, Item, yaw_matrix
from augpod_ros.virtual.textures import random_colour

ATTEMPTS = 25
WALL_GAP = 0.01
BACK, FRONT = -1, 1
_FOOTPRINT = np.array(list(product((-0.5, 0, 0.5), (0,), (-0.5, 0, 0.5))))


def _overlaps(bounds: Vector, others: list[Vector]) -> bool:
    boxes = np.reshape(others, (-1, 2, 3))
    shared = np.minimum(bounds[1], boxes[:, 1]) - np.maximum(bounds[0], boxes[:, 0])
    return bool((shared > 1e-6).all(axis=1).any())


class Layout:
    """Each method tries to add one thing of a kind, and gives None where it finds no space."""

    def __init__(self, size: Vector, catalog: Catalog, rng: Generator) -> None:
        self.size, self.rng = size, rng
        self.items: list[Item] = []
        self._catalog = catalog
        self._walkways: list[Vector] = []

    def wall_length(self, wall: int) -> float:
        return float(self.size[2 if wall % 2 else 0])

    def at_wall(
        self,
        kind: str,
        wall: int | None = None,
        *,
        start: float | None = None,
        elevation: float = 0.0,
        walkway: float = 0.5,
    ) -> Item | None:
        """`start` is the distance from the wall's left end; `walkway` stays free in front."""
        item = self._new(kind)
        width, height, depth = item.size
        for _ in range(ATTEMPTS if start is None else 1):
            side = int(self.rng.integers(4)) if wall is None else wall
            length = self.wall_length(side)
            left = self.rng.random() * (length - width) if start is None else start
            back = WALL_GAP - self.wall_length(side + 1) / 2
            offset = np.array([left + (width - length) / 2, elevation, back + depth / 2])
            yaw = side * QUARTER_TURN
            placed = replace(item, position=yaw_matrix(yaw) @ offset, yaw=yaw)
            ahead = [[-width / 2, 0, depth / 2], [width / 2, height, depth / 2 + walkway]]
            clear = np.sort(placed.to_room(np.array(ahead)), axis=0)
            if not _overlaps(clear, [other.bounds for other in self.items]) and self._add(placed):
                self._walkways.append(clear)
                return placed
        return None

    def on_floor(self, kind: str, *, central: bool = False) -> Item | None:
        item = self._new(kind)
        for attempt in range(ATTEMPTS):
            spread = 0.1 + 0.2 * attempt / ATTEMPTS if central else 0.5
            position = self.rng.uniform(-spread, spread, 3) * self.size * (1, 0, 1)
            turns = self.rng.integers(4) if central else self.rng.uniform(0, 4)
            if placed := self._add(replace(item, position=position, yaw=turns * QUARTER_TURN)):
                return placed
        return None

    def around(self, anchor: Item, kind: str, sides: list[int], gap: float) -> None:
        """Things of one model that face `anchor`. Side 0 is its front."""
        item = self._new(kind)
        for side in sides:
            reach = anchor.size[0 if side % 2 else 2] / 2 + gap + item.size[2] / 2
            yaw = anchor.yaw + side * QUARTER_TURN
            offset = yaw_matrix(yaw) @ (self.rng.uniform(-0.15, 0.15), 0, reach)
            facing = yaw + np.pi + self.rng.uniform(-1, 1) * min(gap, 0.2)
            placed = replace(item, position=anchor.position + offset, yaw=facing)
            self._add(placed, may_block=True)

    def on_top(self, support: Item, kind: str, edge: int | None = None) -> Item | None:
        """With an `edge`, the thing faces as its support does and stands as near that as it can."""
        aligned = edge is not None
        item = self._new(kind)
        level = support.model.top[0] * support.scale[1]
        for attempt in range(ATTEMPTS):
            spare = (support.size - item.size * aligned) / 2
            across, forward = self.rng.uniform(-1, 1, 2)
            forward = forward if edge is None else edge * (1 - 2 * attempt / ATTEMPTS)
            turn = 0.0 if aligned else self.rng.uniform(0, 2 * np.pi)
            offset = np.array([across * spare[0], level, forward * spare[2]])
            footprint = (_FOOTPRINT * item.size) @ yaw_matrix(turn).T + offset
            if support.model.is_level_at(footprint / support.scale):
                placed = replace(item, position=support.to_room(offset), yaw=support.yaw + turn)
                if self._add(placed, support=support, may_block=True):
                    return placed
        return None

    def floor_covering(self, kind: str) -> Item:
        """Thin enough for furniture to stand on, so it takes no space and is not in `items`."""
        return replace(self._new(kind), yaw=self.rng.integers(2) * QUARTER_TURN)

    def _new(self, name: str) -> Item:
        kind = KINDS[name]
        tinted = kind.tinted and self.rng.random() < 0.6
        return Item(
            self._catalog.pick(name, self.rng),
            label_of(name),
            scale=self.rng.uniform(*kind.scale) * np.array(kind.stretch, float),
            tint=random_colour(self.rng, (0.1, 0.55), (0.7, 1)) if tinted else np.ones(3),
            position=np.zeros(3),
        )

    def _add(self, item: Item, support: Item | None = None, may_block: bool = False) -> Item | None:
        taken = [other.bounds for other in self.items if other is not support]
        inside = (np.abs(item.bounds) <= self.size * (0.5, 1, 0.5)).all()
        if not inside or _overlaps(item.bounds, taken if may_block else taken + self._walkways):
            return None
        self.items.append(item)
        return item
