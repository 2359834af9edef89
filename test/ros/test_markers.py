import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo
from support.ros_graph import next_header
from visualization_msgs.msg import Marker, MarkerArray

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.imaging.geometry import Position
from augpod_ros.ros.messages.camera_info import display_camera, physical_camera
from augpod_ros.ros.messages.markers import ellipsoid_markers, image_markers

COVARIANCES = np.array([[[9.0, 4.0], [4.0, 25.0]], [[16.0, -6.0], [-6.0, 4.0]]])
CHAIR = Detections([(100, 50, 400, 300)], [COVARIANCES], [(0.8,)], ["arm chair"])
K = np.array([[500.0, 0, 330], [0, 520, 230], [0, 0, 1]])
P = np.array([[450.0, 0, 320, -45], [0, 460, 240, 0], [0, 0, 1, 0]])


def info(projection=P):
    return CameraInfo(
        width=640,
        height=480,
        distortion_model="plumb_bob",
        d=[-0.2, 0.05, 0.0, 0.0, 0.0],
        k=K.ravel(),
        p=projection.ravel(),
    )


def sent(markers):
    return deserialize_message(serialize_message(markers), MarkerArray).markers


@pytest.mark.parametrize(("given", "used"), [(P, P), (0 * P, K @ np.eye(3, 4))])
def test_markers_project_back_onto_their_pixels(given, used):
    camera, origin = display_camera(info(given), 640, 480)
    pixels = {}
    for marker in sent(image_markers(next_header(), CHAIR, camera, origin, 1.5)):
        points = np.reshape([(p.x, p.y, p.z, 1) for p in marker.points], (-1, 4)) @ used.T
        pixels[marker.ns] = points[:, :2] / points[:, 2:] + 0.5
    box = [(100, 50), (400, 50), (400, 300), (100, 300), (100, 50)]
    np.testing.assert_allclose(pixels["boxes"], box)
    for name, corner, covariance in zip(
        ("top_left", "bottom_right"), CHAIR.boxes.reshape(2, 2), COVARIANCES, strict=True
    ):
        offsets = pixels[name] - corner
        distances = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1)
        np.testing.assert_allclose(distances, 4.605, atol=1e-3)


def test_a_cropped_and_binned_image():
    cropped = info()
    cropped.roi.x_offset, cropped.roi.y_offset = 100, 40
    cropped.roi.width, cropped.roi.height = 400, 300
    camera = physical_camera(cropped, 200, 150, rectified=False)
    np.testing.assert_allclose(camera.matrix[:2], [(250, 0, 114.75), (0, 260, 94.75)])
    assert camera.distortion[0] == -0.2
    assert physical_camera(cropped, 200, 150, rectified=True).distortion == ()


def test_a_camera_info_that_cannot_be_used():
    with pytest.raises(InputError, match="not calibrated"):
        display_camera(CameraInfo(width=640, height=480), 640, 480)
    with pytest.raises(InputError, match="640x480, which does not fit the 1280x720 image"):
        display_camera(info(), 1280, 720)


@pytest.mark.parametrize(("field", "index"), [("d", 0), ("k", 2), ("p", 3), ("p", 7)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_camera_info_that_is_not_finite(field, index, value):
    broken = info()
    getattr(broken, field)[index] = value
    with pytest.raises(InputError, match=f"NaN or infinity in {field.upper()}"):
        physical_camera(broken, 640, 480, rectified=field == "p")


def test_each_array_first_clears_every_namespace():
    camera, origin = display_camera(info(), 640, 480)
    clear, *others = sent(image_markers(next_header(), CHAIR, camera, origin, 1.0))
    assert (clear.action, clear.ns) == (Marker.DELETEALL, "")
    assert all(marker.ns and marker.lifetime.sec for marker in others)


def test_an_ellipsoid_has_its_covariances_shape():
    for seed in range(6):
        factor = np.random.default_rng(seed).normal(size=(3, 3))
        position = Position(0, np.array([1.0, 2, 3]), factor @ factor.T, np.ones(3))
        _, sphere, label = sent(ellipsoid_markers(next_header(), CHAIR, [position]))
        q, scale = sphere.pose.orientation, sphere.scale
        axes = (
            Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix() * (scale.x, scale.y, scale.z) / 2
        )
        np.testing.assert_allclose(axes @ axes.T / 6.251, position.covariance, atol=1e-6)
        assert label.text == "arm chair 0.80"
        assert label.scale.x == pytest.approx(0.3 * label.scale.z)  # the width of a space
