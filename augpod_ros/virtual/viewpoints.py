"""Where a robot that inspects a room would stand, and what it would look at."""

from collections import Counter

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from augpod_ros.frames import Camera
from augpod_ros.virtual.meshes import Vector
from augpod_ros.virtual.optics import Pose, half_view
from augpod_ros.virtual.scene import QUARTER_TURN, Item, Room

ROBOT_RADIUS = 0.2
GRID_STEP = 0.08
STEEPEST_LOOK = np.radians(55)
CANDIDATES = 8
SPECK_SIDE = 0.028  # of the picture's longer side
# Evens out the classes: some fill the background of many views, and others are in few rooms.
SUBJECT_WEIGHTS = {
    "chair": 0.4, "potted plant": 0.4, "dining table": 0.4, "clock": 0.35, "person": 0.6,
    "television": 0.5, "cup": 0.6, "bottle": 0.6, "microwave": 0.7, "sink": 0.7,
    "bed": 1.5, "toilet": 2.5, "knife": 2.5, "fork": 2.5, "spoon": 2.5, "banana": 1.8, "book": 1.4,
}  # fmt: skip


def clearance(room: Room, spots: Vector) -> Vector:
    """The distance along the floor from each (N, 2) x, z spot to the nearest thing or wall."""
    nearest = (room.size[::2] / 2 - np.abs(spots)).min(axis=1)
    for low, high in (item.bounds[:, ::2] for item in room.items):
        outside = np.maximum(low - spots, spots - high).clip(0)
        nearest = np.minimum(nearest, np.hypot(*outside.T))
    return nearest


def floor_grid(room: Room) -> Vector:
    """(N, 2) x, z spots that cover the floor."""
    axes = [np.arange(-side / 2, side / 2, GRID_STEP) for side in room.size[::2]]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def overview(room: Room, height: float) -> Pose:
    """From the most open spot towards the farthest thing."""
    spots = floor_grid(room)
    eye = np.insert(spots[clearance(room, spots).argmax()], 1, height)
    centres = np.array([item.bounds.mean(axis=0) for item in room.items])
    return Pose(eye, centres[np.linalg.norm(centres - eye, axis=1).argmax()])


def pick_subject(room: Room, height: float, rng: Generator) -> int:
    """The index of a labelled item that can be seen from this height."""
    counts = Counter(item.label for item in room.items)
    weights = np.array(
        [
            SUBJECT_WEIGHTS.get(item.label, 1) / counts[item.label]
            if item.label and (item.position[1] < height - 0.35 or item.size[1] > 0.18)
            else 0.0
            for item in room.items
        ]
    )
    weights += 1e-9  # a room may hold nothing else to look at
    return int(rng.choice(len(weights), p=weights / weights.sum()))


def look_at(
    room: Room, subject: Item, height: float, camera: Camera, rng: Generator
) -> Pose | None:
    """A view of the subject with few specks in it, or None if there is nowhere to stand."""
    centre = subject.bounds.mean(axis=0)
    eyes = _standpoints(room, subject, height, rng)
    rise = np.abs(height - centre[1])
    gentle = np.arctan2(rise, np.linalg.norm((eyes - centre)[:, ::2], axis=1)) < STEEPEST_LOOK
    eyes = eyes[gentle & (clearance(room, eyes[:, ::2]) > ROBOT_RADIUS)][:CANDIDATES]
    poses = [
        Pose(eye, centre + rng.uniform(-1, 1, 3) * (0.3, 0.15, 0.3) * np.linalg.norm(eye - centre))
        for eye in eyes
    ]
    return min(poses, key=lambda pose: specks(room, pose, camera).sum(), default=None)


def _standpoints(
    room: Room, subject: Item, height: float, rng: Generator, count: int = 64
) -> Vector:
    distances = np.linalg.norm(subject.size) * rng.uniform(0.7, 1.7, count)
    distances += rng.uniform(0.35, 0.9, count)
    # What stands square to the room has its back to a wall, and is seen from the front.
    spread = 1.1 if room.fronts_known and subject.yaw % QUARTER_TURN == 0 else np.pi
    angles = subject.yaw + rng.uniform(-spread, spread, count)
    x, _, z = subject.position
    return np.column_stack(
        [x + distances * np.sin(angles), np.full(count, height), z + distances * np.cos(angles)]
    )


def specks(room: Room, pose: Pose, camera: Camera) -> NDArray[np.bool_]:
    """Which items are labelled and in view, but too small or thin to recognise."""
    corners = pose.to_optical(np.array([item.corners for item in room.items]))
    tangents = half_view(camera)
    seen = corners[:, :, :2] / corners[:, :, 2:].clip(1e-3)
    in_view = (np.abs(seen.mean(axis=1)) < tangents).all(axis=1)
    sides = np.ptp(seen, axis=1).min(axis=1) / (2 * tangents.max())
    return in_view & (sides < SPECK_SIDE) & [item.label is not None for item in room.items]
