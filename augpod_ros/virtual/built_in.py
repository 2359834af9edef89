"""The built-in world: seeded rooms of library furniture, drawn with OpenGL."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from augpod_ros.virtual.catalog import Catalog
from augpod_ros.virtual.furniture import Furniture
from augpod_ros.virtual.optics import Drawing, Lighting, Pose, pinhole
from augpod_ros.virtual.options import RenderOptions
from augpod_ros.virtual.renderer import Renderer
from augpod_ros.virtual.rooms import build_room
from augpod_ros.virtual.scene import Item, Room


class BuiltInWorld:
    def __init__(self, options: RenderOptions, furniture: Path) -> None:
        self.camera = pinhole(options.width, options.height)
        self._options = options
        self._catalog = Catalog(Furniture(furniture))
        self._renderer = Renderer(self.camera)

    def room(self, index: int) -> Room:
        return build_room(self._catalog, self._options.split, self._options.seed, index)

    def person(self, rng: Generator) -> Item | None:
        return Item(
            self._catalog.pick("person", rng), "person", np.ones(3), np.ones(3), np.zeros(3)
        )

    def draw(self, room: Room, pose: Pose, lighting: Lighting) -> Drawing:
        return self._renderer.draw(room, pose, lighting)

    def close(self) -> None:
        self._renderer.close()
