import cv2
import numpy as np
import pytest
import yaml
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from augpod_ros.world.obstacles import MOST_GROWTH, RING_RADIUS, clearing_ring, footprints
from augpod_ros.world.tracker import Body

CELL = 0.05


def body(size, sigmas, degrees=0.0):
    axes = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    covariance = axes @ np.diag(np.square(sigmas)) @ axes.T
    return Body(np.array([2.0, 1, 0.5]), covariance, np.array(size), axes, np.zeros(3), np.eye(3))


@pytest.mark.parametrize("degrees", [0, 30, 100])
def test_a_footprint_is_the_box_grown_by_its_ellipse(degrees):
    couch = body((2.0, 0.6, 1.0), (0.05, 0.3, 5.0), degrees)
    points = footprints([couch])
    assert points.dtype == np.float32 and (points[:, 2] == 0.5).all()
    along, across = np.abs((points - couch.centre) @ couch.axes).max(axis=0)[:2]
    assert along == pytest.approx(1 + 2.146 * 0.05, abs=0.08)
    assert across == pytest.approx(0.3 + 2.146 * 0.3, abs=0.08)
    errors = np.random.default_rng(0).multivariate_normal(np.zeros(3), couch.covariance, 2000)
    corners = couch.centre + errors + couch.axes @ couch.size / 2
    assert np.mean(KDTree(points[:, :2]).query(corners[:, :2])[0] < CELL / 2) > 0.9


def test_no_cell_inside_is_left_empty_in_a_turned_costmap():
    points = footprints([body((2.0, 2.0, 1.0), (0, 0, 0))]) - (2, 1, 0)
    cells = {*map(tuple, Rotation.from_euler("z", 0.7).apply(points)[:, :2] // CELL)}
    assert cells >= {(x, y) for x in range(-12, 12) for y in range(-12, 12)}


def test_in_an_optical_frame_the_footprint_is_level_too():
    points = footprints([body((0.4, 1.8, 1.0), (0, 0, 0))], optical=True)
    np.testing.assert_allclose(np.ptp(points, axis=0), (0.4, 0, 1.0), atol=0.06)


def test_the_cloud_is_bounded_and_never_loses_a_body():
    assert footprints([]).shape == (0, 3)
    assert len(footprints([body((0, 0, 0), (0, 0, 0))])) == 1
    lost = footprints([body((0, 0, 0), (50, 50, 50))])
    assert np.ptp(lost[:, 0]) == pytest.approx(2 * MOST_GROWTH, abs=0.1)
    assert len(footprints([body((500, 500, 1), (1, 1, 1))])) < 50_000


def test_the_ring_wipes_every_cell_that_the_shipped_layer_can_mark(pytestconfig):
    document = yaml.safe_load((pytestconfig.rootpath / "config/nav2_obstacles.yaml").read_bytes())
    layer = document["local_costmap"]["local_costmap"]["ros__parameters"]["tracked_layer"]
    marking, wiping = layer["objects"]["obstacle_max_range"], layer["wiper"]["raytrace_max_range"]
    assert marking < wiping < RING_RADIUS
    marked = cv2.circle(np.zeros((241, 241), np.uint8), (120, 120), round(marking / CELL), 1, -1)
    for end in clearing_ring(np.zeros(3))[:, :2]:
        # Nav2 aims each ray at the cell where it leaves the map.
        cv2.line(
            marked, (120, 120), (120.5 + 120 * end / np.abs(end).max()).astype(int).tolist(), 0
        )
    assert not marked.any()
