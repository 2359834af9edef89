"""A robot's smooth tour of a room: it drives round the furniture from one view to the next."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import csgraph, csr_matrix
from scipy.spatial import KDTree

from augpod_ros.virtual.meshes import Vector
from augpod_ros.virtual.optics import Pose
from augpod_ros.virtual.scene import Room
from augpod_ros.virtual.viewpoints import GRID_STEP, ROBOT_RADIUS, clearance, floor_grid

# Means over a leg. Legs start and end at rest, and peak at 1.5 times these.
SPEED = 0.5  # metres a second
TURN_RATE = np.radians(30)
MIN_LEG_SECONDS = 1.0
SMOOTHING_CELLS = 2.0


@dataclass(frozen=True, eq=False)
class Stop:
    pose: Pose
    subject: int  # the index of the item that it looks at


class Floor:
    """The spots where the robot fits, joined to their neighbours."""

    def __init__(self, room: Room) -> None:
        spots = floor_grid(room)
        free = clearance(room, spots)
        self.spots, free = spots[free > ROBOT_RADIUS], free[free > ROBOT_RADIUS]
        self._tree = KDTree(self.spots)
        starts, ends = self._tree.query_pairs(1.5 * GRID_STEP, output_type="ndarray").T
        lengths = np.linalg.norm(self.spots[starts] - self.spots[ends], axis=1)
        # Steps near furniture cost more, which leaves space to round off the corners.
        costs = lengths * (1 + (2 * ROBOT_RADIUS / free[starts]) ** 4)
        self._graph = csr_matrix((costs, (starts, ends)), shape=(len(free), len(free)))
        self._regions = csgraph.connected_components(self._graph, directed=False)[1]

    def region(self, point: Vector) -> int:
        """Equal for points with a way between them."""
        return int(self._regions[self._nearest(point)])

    def path(self, start: Vector, end: Vector) -> Vector:
        """(N, 3) points at the height of `start`."""
        previous = csgraph.dijkstra(
            self._graph, directed=False, indices=self._nearest(end), return_predecessors=True
        )[1]
        nodes = [self._nearest(start)]
        while previous[nodes[-1]] >= 0:
            nodes.append(previous[nodes[-1]])
        between = np.insert(self.spots[nodes[1:-1]], 1, start[1], axis=1)
        path = np.vstack([start, between, end])
        path[1:-1] = gaussian_filter1d(path, SMOOTHING_CELLS, axis=0, mode="nearest")[1:-1]
        return path

    def _nearest(self, point: Vector) -> int:
        return int(self._tree.query(point[::2])[1])


def tour(room: Room, stops: Sequence[Stop], rate: float) -> Iterator[Pose]:
    """Poses without end, `rate` a second. The next stop is the nearest of the least seen things."""
    floor = Floor(room)
    region = Counter(floor.region(stop.pose.eye) for stop in stops).most_common(1)[0][0]
    stops = [stop for stop in stops if floor.region(stop.pose.eye) == region]
    here = stops[0]
    visits = Counter([here.subject])
    while True:
        start = here.pose
        here = min(
            stops,
            key=lambda stop: (
                visits[stop.subject],
                _seconds(start, stop.pose, float(np.linalg.norm(stop.pose.eye - start.eye))),
            ),
        )
        visits[here.subject] += 1
        yield from _leg(start, here.pose, floor.path(start.eye, here.pose.eye), rate)


def distances_along(path: Vector) -> Vector:
    return np.cumsum([0, *np.linalg.norm(np.diff(path, axis=0), axis=1)])


def eased(path: Vector, seconds: float, rate: float) -> tuple[Vector, Vector]:
    """From rest to rest: at each frame, the share of the path that is done and the point there."""
    steps, travelled = int(np.ceil(seconds * rate)), distances_along(path)
    times = np.arange(steps) / steps
    progress = times * times * (3 - 2 * times)
    points = [np.interp(progress * travelled[-1], travelled, axis) for axis in path.T]
    return progress, np.column_stack(points)


def _leg(start: Pose, end: Pose, path: Vector, rate: float) -> Iterator[Pose]:
    seconds = _seconds(start, end, distances_along(path)[-1])
    for progress, eye in zip(*eased(path, seconds, rate), strict=True):
        yield Pose.facing(eye, *(start.angles + progress * _turn(start, end)))


def _turn(start: Pose, end: Pose) -> Vector:
    """The change of pan and tilt, the short way round."""
    return (end.angles - start.angles + np.pi) % (2 * np.pi) - np.pi


def _seconds(start: Pose, end: Pose, distance: float) -> float:
    turning = float(np.linalg.norm(_turn(start, end))) / TURN_RATE
    return max(distance / SPEED, turning, MIN_LEG_SECONDS)
