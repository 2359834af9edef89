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
