"""A drive's TF: where the robot and each labelled object truly are, with z up as ROS has it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from augpod_ros.virtual.optics import Pose
from augpod_ros.virtual.scene import Item
from augpod_ros.world.transforms import Rigid, Transform

FIXED_FRAME, OPTICAL_FRAME = "odom", "camera_optical_frame"
_ROOM_TO_FIXED = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
_OPTICAL = Rigid(np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]), np.zeros(3))


def object_frame(track_id: int) -> str:
    return f"object_{track_id}"


def robot_transforms(pose: Pose, stamp_ns: int, start_ns: int) -> tuple[Transform, ...]:
    """The base turns on the floor, and the camera tilts on a mast."""
    (x, y, z), (pan, tilt) = _ROOM_TO_FIXED @ pose.eye, pose.angles
    base = Rigid(Rotation.from_euler("z", -pan).as_matrix(), np.array([x, y, 0]))
    mast = Rigid(Rotation.from_euler("y", -tilt).as_matrix(), np.array([0, 0, z]))
    return (
        base.stamped(FIXED_FRAME, "base_link", stamp_ns),
        mast.stamped("base_link", "camera_link", stamp_ns),
        _OPTICAL.stamped("camera_link", OPTICAL_FRAME, start_ns, static=True),
    )


def object_transforms(
    items: Sequence[Item], stamp_ns: int, first_id: int = 1, static: bool = True
) -> tuple[Transform, ...]:
    """The middle of each labelled item."""
    return tuple(
        Rigid(np.eye(3), _ROOM_TO_FIXED @ item.bounds.mean(axis=0)).stamped(
            FIXED_FRAME, object_frame(track_id), stamp_ns, static
        )
        for track_id, item in enumerate(items, first_id)
        if item.label
    )
