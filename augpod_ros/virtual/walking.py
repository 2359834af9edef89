"""A person who strolls round the furniture, keeps out of the robot's way, and is often in view."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from augpod_ros.frames import Camera
from augpod_ros.virtual.driving import Floor, distances_along, eased
from augpod_ros.virtual.meshes import Vector
from augpod_ros.virtual.optics import Pose, half_view
from augpod_ros.virtual.scene import Item, Room

SPEED = 0.7  # metres a second, as the mean over a leg; it peaks at 1.5 times this
TURN_RATE = np.radians(180)
GAP = 0.6  # metres between the person's middle and the camera
MIN_LEG_SECONDS = 2.0
_GOALS = 48  # tried for each leg
_FORESIGHT_SECONDS = 2.0  # a leg should not end where the robot is about to be
_WELL_SEEN = 1.3  # metres; from nearer, a person fills the picture
_MIDDLE = np.array([0.8, 1.0])  # of the view
_HIPS = np.array([0, 0.7, 0])


def stroll(
    person: Item, room: Room, poses: Sequence[Pose], camera: Camera, rate: float, rng: Generator
) -> Iterator[Item]:
    """The person at each of the robot's poses, and perhaps a little longer."""
    floor = Floor(room)
    spots = np.insert(floor.spots, 1, 0, axis=1)
    spots = spots[[floor.region(spot) == floor.region(poses[0].eye) for spot in spots]]
    foresight = round(_FORESIGHT_SECONDS * rate)

    def merit(points: Vector, first: int) -> tuple[float, float]:
        """First keeping the gap, then walking in view."""
        ahead = poses[first : first + len(points) + foresight]
        places = points[np.minimum(np.arange(len(ahead)), len(points) - 1)]
        gaps = np.linalg.norm((places - [pose.eye for pose in ahead])[:, ::2], axis=1)
        seen = np.array([p.to_optical(at + _HIPS) for p, at in zip(ahead, places, strict=True)])
        in_view = (np.abs(seen[:, :2]) < seen[:, 2:] * half_view(camera) * _MIDDLE).all(axis=1)
        speeds = rate * np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1)
        return min(gaps.min(), GAP), np.mean(in_view * (gaps > _WELL_SEEN) * (speeds + 0.1))

    def leg(start: Vector, goal: Vector) -> Vector:
        path = floor.path(start, goal)
        seconds = max(distances_along(path)[-1] / SPEED, MIN_LEG_SECONDS)
        return np.vstack([eased(path, seconds, rate)[1][1:], goal])

    here = max(rng.choice(spots, _GOALS), key=lambda spot: merit(spot[None], 0))
    done, yaw = 0, rng.uniform(-np.pi, np.pi)
    while done < len(poses):
        legs = [leg(here, goal) for goal in rng.choice(spots, _GOALS)]
        for point in legs[max(range(_GOALS), key=lambda n: merit(legs[n], done))]:
            x, _, z = point - here
            turn = (np.arctan2(x, z) - yaw + np.pi) % (2 * np.pi) - np.pi
            yaw += np.clip(turn, -TURN_RATE / rate, TURN_RATE / rate)
            here, done = point, done + 1
            yield replace(person, position=point, yaw=yaw)
