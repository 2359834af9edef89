"""Tracks as points for a costmap."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from augpod_ros.world.tracker import Body
from augpod_ros.world.transforms import Array

Points = NDArray[np.float32]  # (N, 3)

SPACING = 0.035  # metres; at any angle, this leaves no empty cell in a costmap of 5 cm cells
MOST_GROWTH = 2.0  # metres; a track that is lost should not close the whole room
RING_RADIUS = 20.0
_SIGMAS = 2.146  # the radius that holds 90% of a 2D normal
_MOST_ROWS = 200
_RING_POINTS = 1600  # their rays are half a 5 cm cell apart at 6 m


def _circle(count: int) -> Array:
    angles = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


_DIRECTIONS, _RING = _circle(32), RING_RADIUS * _circle(_RING_POINTS)


def footprints(bodies: Iterable[Body], optical: bool = False) -> Points:
    """Each body's outline from above, grown by its 90% ellipse and filled, at its centre's height.

    Up is z, or -y in an `optical` frame.
    """
    level = _level_plane(optical)
    patches = [body.centre + _footprint(body, level) for body in bodies]
    return np.concatenate([np.zeros((0, 3)), *patches]).astype(np.float32)


def clearing_ring(centre: Array, optical: bool = False) -> Points:
    """Far points all round. A costmap clears the cells on the way to each, and so forgets."""
    return (centre + _RING @ _level_plane(optical)).astype(np.float32)


def _level_plane(optical: bool) -> Array:
    return np.eye(3)[[0, 2] if optical else [0, 1]]


def _footprint(body: Body, level: Array) -> Array:
    """(N, 3) offsets. The shape is convex, so it is known by how far it reaches each way."""
    x, y = level @ body.axes[:, 0]
    heading = np.arctan2(y, x)  # the grid follows the box, whose sides then stay straight
    cosine, sine = np.cos(heading), np.sin(heading)
    level = np.array([[cosine, sine], [-sine, cosine]]) @ level
    ways = _DIRECTIONS @ level
    sigmas = np.sqrt(np.maximum(((ways @ body.covariance) * ways).sum(axis=1), 0))
    reach = np.abs(ways @ body.axes) @ body.size / 2 + np.minimum(_SIGMAS * sigmas, MOST_GROWTH)
    reach += SPACING / 2
    spacing = max(SPACING, 2 * reach.max() / _MOST_ROWS)
    half = int(reach.max() / spacing)
    steps = spacing * np.arange(-half, half + 1)
    # Directions that point right bound each row on the right, and the others on the left.
    limits = (reach - steps[:, None] * _DIRECTIONS[:, 1]) / _DIRECTIONS[:, 0]
    right = _DIRECTIONS[:, 0] > 0
    first, last = limits[:, ~right].max(axis=1), limits[:, right].min(axis=1)
    rows, columns = ((steps >= first[:, None]) & (steps <= last[:, None])).nonzero()
    return np.column_stack([steps[columns], steps[rows]]) @ level
