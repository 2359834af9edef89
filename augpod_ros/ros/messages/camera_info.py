"""The two cameras in a CameraInfo: the real one, and the one that RViz draws with."""

import numpy as np
from sensor_msgs.msg import CameraInfo

from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import camera_from_message
from augpod_ros.frames import Camera
from augpod_ros.imaging.geometry import Array, scaled_camera
from augpod_ros.limits import check_image_size


def physical_camera(info: CameraInfo, width: int, height: int, rectified: bool) -> Camera:
    """The camera that took a width x height image."""
    for field in "p" if rectified else "dk":
        _check_finite(info, field)
    return scaled_camera(camera_from_message(info, rectified), width, height)


def display_camera(info: CameraInfo, width: int, height: int) -> tuple[Camera, Array]:
    """A camera without distortion, and its (3,) centre, which is not 0 in a stereo pair.

    RViz shows the picture as it is and projects with P, whether the picture is rectified or not.
    """
    camera, projection = physical_camera(info, width, height, True), np.reshape(info.p, (3, 4))
    focal = projection.diagonal()[:2]
    return camera, np.append(-projection[:2, 3] / focal, 0) if focal.all() else np.zeros(3)


def image_size(info: CameraInfo) -> tuple[int, int]:
    """The width and height of the images that a CameraInfo comes with."""
    width = (info.roi.width or info.width) // max(info.binning_x, 1)
    height = (info.roi.height or info.height) // max(info.binning_y, 1)
    if not (width and height):
        raise InputError("CameraInfo has no image size")
    check_image_size(width, height)
    return width, height


def _check_finite(info: CameraInfo, field: str) -> None:
    if not np.isfinite(getattr(info, field)).all():
        raise InputError(f"CameraInfo has NaN or infinity in {field.upper()}")
