from dataclasses import replace

import cv2
import numpy as np
import pytest

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.frames import Camera
from augpod_ros.imaging.geometry import locate, rays

PINHOLE = Camera(640, 480, np.array([[500.0, 0, 319.5], [0, 480, 239.5], [0, 0, 1]]))
BARREL = replace(PINHOLE, distortion=(-0.3, 0.1, 0.002, -0.001, 0.0))
FISHEYE = replace(PINHOLE, distortion=(0.05, -0.02, 0.0, 0.0), distortion_model="equidistant")
COVARIANCES = np.array([[[9.0, 4.0], [4.0, 25.0]], [[16.0, -6.0], [-6.0, 4.0]]])
WALL = np.full((480, 640), 2, np.float32)


def things(*boxes, masks=None):
    count = len(boxes)
    return Detections(boxes, [COVARIANCES] * count, np.ones((count, 1)), ["thing"], masks=masks)


@pytest.mark.parametrize("camera", [PINHOLE, BARREL, FISHEYE])
def test_rays_undo_the_lens(camera):
    points = np.column_stack([np.random.default_rng(0).uniform(-0.55, 0.55, (50, 2)), np.ones(50)])
    project = cv2.fisheye.projectPoints if camera is FISHEYE else cv2.projectPoints
    distortion, still = np.array(camera.distortion or [0.0] * 5), np.zeros(3)
    pixels = project(points[:, None], still, still, camera.matrix, distortion)[0][:, 0] + 0.5
    np.testing.assert_allclose(rays(camera, pixels), points, atol=1e-6)


def test_the_covariance_is_the_spread_of_the_position():
    random, box, noise = np.random.default_rng(0), np.array([480.0, 330, 600, 450]), 0.01
    (position,) = locate(things(box), WALL, BARREL, noise)
    corners = [random.multivariate_normal(box[2 * i :][:2], COVARIANCES[i], 4000) for i in (0, 1)]
    points = rays(BARREL, np.mean(corners, axis=0)) * random.normal(2, noise * 2**2, (4000, 1))
    whitened = np.linalg.solve(
        np.linalg.cholesky(position.covariance), (points - position.centre).T
    )
    np.testing.assert_allclose(np.cov(whitened), np.eye(3), atol=0.08)
    np.testing.assert_allclose(whitened.mean(axis=1), 0, atol=0.08)


def test_invalid_depth_is_skipped_at_any_scale():
    depth = WALL[::2, ::2].copy()
    depth[:, :160] = 0
    depth[::2] = 0
    (position,) = locate(things((20, 20, 200, 200), (370, 190, 470, 290)), depth, PINHOLE, 0.005)
    assert position.index == 1
    np.testing.assert_allclose(position.centre, (0.4, 0, 2), atol=1e-9)
    np.testing.assert_allclose(position.size, (0.4, 100 * 2 / 480, 0), atol=1e-9)


def test_a_mask_keeps_the_background_out():
    frame = np.zeros((1, 480, 640), bool)
    frame[0, 100:300, 100:300] = True
    frame[0, 120:280, 120:280] = False
    depth = np.where(frame[0], np.float32(1), WALL)
    (position,) = locate(things((100, 100, 300, 300), masks=frame), depth, PINHOLE, 0.005)
    assert position.centre[2] == 1


def test_what_cannot_be_located():
    assert not locate(things((700, 500, 800, 600), (5, 5, 5, 5)), WALL, PINHOLE, 0.005)
    with pytest.raises(InputError, match="depth image is 640x360"):
        locate(things(), WALL[:360], PINHOLE, 0.005)
    with pytest.raises(InputError, match="unknown distortion model 'omni'"):
        rays(replace(BARREL, distortion_model="omni"), np.zeros((1, 2)))


def scene(*surfaces, wall=7.0):
    """Each surface is a box and its depth. Later ones hide earlier ones."""
    depth = np.full((480, 640), wall, np.float32)
    for (x1, y1, x2, y2), metres in surfaces:
        depth[y1:y2, x1:x2] = metres
    return depth


def depth_and_sigma(position):
    return position.centre[2], position.covariance[2, 2] ** 0.5


MONITOR, PERSON = (280, 200, 360, 260), (200, 60, 340, 460)


def test_depth_of_a_nearer_detection_is_not_this_objects():
    depth = scene((MONITOR, 5.5), (PERSON, 2.4))
    monitor, person = locate(things(MONITOR, PERSON), depth, PINHOLE, 0.005)
    assert monitor.centre[2] == 5.5 and monitor.size[2] == 0
    assert depth_and_sigma(person) == pytest.approx((2.4, 0.03), abs=0.01)


def test_the_covariance_spans_groups_that_could_each_be_the_object():
    (position,) = locate(things(MONITOR), scene((MONITOR, 5.5), (PERSON, 2.4)), PINHOLE, 0.005)
    z, sigma = depth_and_sigma(position)
    assert max(abs(z - 5.5), abs(z - 2.4)) < 3 * sigma


def test_a_thing_on_a_detected_table_keeps_its_depth():
    cup, table = (300, 220, 330, 260), (100, 245, 540, 460)
    depth = scene((table, 2), (cup, 2))
    depth[220:245, 300:305] = 7
    z, sigma = depth_and_sigma(locate(things(cup, table), depth, PINHOLE, 0.005)[0])
    assert z == 2 and sigma < 0.25


def test_a_thin_person_has_neither_the_walls_depth_nor_its_distance_as_a_size():
    arms, trunk = (200, 140, 340, 160), (255, 60, 285, 460)
    (position,) = locate(things(PERSON), scene((arms, 2.5), (trunk, 2.4)), PINHOLE, 0.005)
    assert position.centre[2] == pytest.approx(2.4) and position.size[2] < 0.15


def test_a_partly_hidden_object_is_less_sure_sideways_too():
    free, hidden = (
        locate(things(MONITOR, PERSON), scene((MONITOR, 5.5), *front), PINHOLE, 0.005)[0]
        for front in ([], [(PERSON, 2.4)])
    )
    assert hidden.covariance[1, 1] > 4 * free.covariance[1, 1]


def test_any_boxes_and_depths_give_proper_covariances():
    random = np.random.default_rng(0)
    values = np.array([0, np.nan, np.inf, -1, 1e-3, 0.5, 2, 2.1, 65, 1e6], np.float32)
    for _ in range(20):
        depth = random.choice(random.choice(values, 4), (24, 32))
        boxes = np.sort(random.uniform(-200, 800, (12, 2, 2)), axis=1).reshape(-1, 4)
        for position in locate(things(*boxes), depth, PINHOLE, 0.005):
            assert position.centre[2] in depth and np.isfinite(position.size).all()
            assert np.isfinite(position.covariance).all() and position.covariance.trace() > 0
