"""The two cameras in a CameraInfo: the real one, and the one that RViz draws with."""

import numpy as np
from sensor_msgs.msg import CameraInfo

from augpod_ros.frames import Camera
from augpod_ros.imaging.geometry import Array, scaled_camera


def physical_camera(info: CameraInfo, width: int, height: int, rectified: bool) -> Camera:
    """The camera that took a width x height image."""
    if rectified:
        return display_camera(info, width, height)[0]
    return _fitted(info, np.reshape(info.k, (3, 3)), tuple(info.d), width, height)


def display_camera(info: CameraInfo, width: int, height: int) -> tuple[Camera, Array]:
    """A camera without distortion, and its (3,) centre, which is not 0 in a stereo pair.

    RViz shows the picture as it is and projects with P, whether the picture is rectified or not.
    """
    projection = np.reshape(info.p, (3, 4))
    if not projection.diagonal()[:2].all():
        return _fitted(info, np.reshape(info.k, (3, 3)), (), width, height), np.zeros(3)
    origin = np.append(-projection[:2, 3] / projection.diagonal()[:2], 0)
    return _fitted(info, projection[:, :3], (), width, height), origin


def _fitted(
    info: CameraInfo, matrix: Array, distortion: tuple[float, ...], width: int, height: int
) -> Camera:
    """CameraInfo describes the whole sensor; the image may be a window of it, and binned."""
    window = info.roi
    cropped = matrix.copy()
    cropped[:2, 2] -= (window.x_offset, window.y_offset)
    size = (window.width or info.width, window.height or info.height)
    return scaled_camera(Camera(*size, cropped, distortion, info.distortion_model), width, height)
