"""The two cameras in a CameraInfo: the real one, and the one that RViz draws with."""

import numpy as np
from sensor_msgs.msg import CameraInfo

from augpod_ros.errors import InputError
from augpod_ros.frames import Camera
from augpod_ros.imaging.geometry import Array, scaled_camera


def physical_camera(info: CameraInfo, width: int, height: int, rectified: bool) -> Camera:
    """The camera that took a width x height image."""
    if rectified:
        return display_camera(info, width, height)[0]
    distortion = tuple(_finite(info, "d").tolist())
    return _fitted(info, _finite(info, "k").reshape(3, 3), distortion, width, height)


def display_camera(info: CameraInfo, width: int, height: int) -> tuple[Camera, Array]:
    """A camera without distortion, and its (3,) centre, which is not 0 in a stereo pair.

    RViz shows the picture as it is and projects with P, whether the picture is rectified or not.
    """
    projection = _finite(info, "p").reshape(3, 4)
    if not projection.diagonal()[:2].all():
        return _fitted(info, _finite(info, "k").reshape(3, 3), (), width, height), np.zeros(3)
    origin = np.append(-projection[:2, 3] / projection.diagonal()[:2], 0)
    return _fitted(info, projection[:, :3], (), width, height), origin


def _finite(info: CameraInfo, field: str) -> Array:
    values = np.array(getattr(info, field), np.float64)
    if not np.isfinite(values).all():
        raise InputError(f"CameraInfo has NaN or infinity in {field.upper()}")
    return values


def _fitted(
    info: CameraInfo, matrix: Array, distortion: tuple[float, ...], width: int, height: int
) -> Camera:
    """CameraInfo describes the whole sensor; the image may be a window of it, and binned."""
    window = info.roi
    cropped = matrix.copy()
    cropped[:2, 2] -= (window.x_offset, window.y_offset)
    size = (window.width or info.width, window.height or info.height)
    return scaled_camera(Camera(*size, cropped, distortion, info.distortion_model), width, height)
