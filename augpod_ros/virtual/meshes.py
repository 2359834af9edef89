"""Triangle models. Metres, y up, the front towards +z, the origin at the middle of the base."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]
Texture = NDArray[np.uint8]  # (H, W, 4), RGBA, the top row first

TOP_CELLS = 96
DETAIL_CELLS = 56
DETAILED_FACES = 2500


class Glow(Enum):
    NONE = auto()
    BY_DAY = auto()  # the view through a window
    BY_NIGHT = auto()  # a lamp


@dataclass(frozen=True, eq=False)
class Part:
    """Triangles that are drawn in one call."""

    positions: Vector  # (V, 3)
    normals: Vector  # (V, 3)
    uvs: Vector  # (V, 2), with v up as in OBJ files
    colours: Vector  # (V, 3) in 0..1; multiplies the texture
    faces: NDArray[np.int64]  # (F, 3)
    texture: Texture | None = None
    glow: Glow = Glow.NONE


@dataclass(frozen=True, eq=False)
class Model:
    parts: tuple[Part, ...]
    size: Vector  # width, height, depth

    @cached_property
    def top(self) -> tuple[float, NDArray[np.bool_]]:
        """The height of the largest level surface, and a (z, x) grid of where it is uncovered."""
        triangles = np.concatenate([part.positions[part.faces] for part in self.parts])
        peaks = triangles[:, :, 1].max(axis=1)
        cells = np.rint((triangles[:, :, ::2] / self.size[::2] + 0.5) * (TOP_CELLS - 1))
        heights = np.zeros((TOP_CELLS, TOP_CELLS), np.float32)
        for index in np.argsort(peaks, kind="stable"):
            cv2.fillConvexPoly(heights, cells[index].astype(np.int32), (float(peaks[index]),))
        level = float(np.median(heights[heights > 0]))
        return level, np.abs(heights - level) < 0.002

    def is_level_at(self, points: Vector) -> bool:
        """Whether the top surface lies under all of the (N, 3) points."""
        cells = np.rint((points[:, ::2] / self.size[::2] + 0.5) * (TOP_CELLS - 1)).astype(int)
        if cells.min() < 0 or cells.max() >= TOP_CELLS:
            return False
        return bool(self.top[1][cells[:, 1], cells[:, 0]].all())


def assemble(parts: Sequence[Part], size: ArrayLike | None = None) -> Model:
    """A model of the parts, stood on the origin and stretched to `size` if that is given."""
    points = np.concatenate([part.positions for part in parts])
    low, high = points.min(axis=0), points.max(axis=0)
    extent = np.maximum(high - low, 1e-6)
    wanted = extent if size is None else np.asarray(size, float)
    base = np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2])
    scale = wanted / extent
    fitted = [
        replace(part, positions=(part.positions - base) * scale, normals=part.normals / scale)
        for part in parts
    ]
    if sum(len(part.faces) for part in parts) > DETAILED_FACES:
        fitted = [_simplified(part, wanted / DETAIL_CELLS) for part in fitted]
    plain = [part for part in fitted if part.texture is None]
    merged = [part for part in fitted if part.texture is not None]
    merged += [_joined(plain)] if plain else []
    return Model(tuple(part for part in merged if len(part.faces)), wanted)


def _joined(parts: Sequence[Part]) -> Part:
    starts = np.cumsum([0] + [len(part.positions) for part in parts[:-1]])
    return Part(
        np.concatenate([part.positions for part in parts]),
        np.concatenate([part.normals for part in parts]),
        np.concatenate([part.uvs for part in parts]),
        np.concatenate([part.colours for part in parts]),
        np.concatenate([part.faces + start for part, start in zip(parts, starts, strict=True)]),
    )


def _simplified(part: Part, cell_size: Vector) -> Part:
    """Vertex clustering: software rendering spends most of its time on sub-pixel triangles."""
    keys = np.rint(part.positions / cell_size).astype(np.int64) @ [1, 1 << 10, 1 << 20]
    _, first, cells = np.unique(keys, return_index=True, return_inverse=True)
    corners = cells[part.faces]
    faces = part.faces[(corners != np.roll(corners, 1, axis=1)).all(axis=1)]
    used, renumbered = np.unique(faces.ravel(), return_inverse=True)
    return replace(
        part,
        positions=part.positions[first[cells[used]]],
        normals=part.normals[used],
        uvs=part.uvs[used],
        colours=part.colours[used],
        faces=renumbered.reshape(-1, 3),
    )
