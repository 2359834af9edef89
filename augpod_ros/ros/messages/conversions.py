"""Building rclpy's messages. Those that also go into bags are laid out in formats.messages."""

import array
import importlib
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header
from vision_msgs.msg import (
    BoundingBox3D,
    Detection3D,
    Detection3DArray,
    LabelInfo,
    ObjectHypothesisWithPose,
    VisionClass,
)

from augpod_ros.detections import Detections
from augpod_ros.formats.core.messages import id_strings
from augpod_ros.imaging.geometry import Array, Position

_UNKNOWN_ANGLE_VARIANCE = np.pi**2 / 3  # of an angle that is uniform on the circle
_XYZ = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate("xyz")
]


@cache
def _message_type(type_name: str) -> type:
    module, _, name = type_name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), name)


def make(type_name: str, **fields: Any) -> Any:
    """The message builder that formats.messages asks for."""
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    message = _message_type(type_name)(**{k: v for k, v in fields.items() if k not in arrays})
    for name, values in arrays.items():
        target = getattr(message, name)
        if isinstance(target, array.array):
            # Assigning would visit every element in Python.
            target.frombytes(np.ascontiguousarray(values, target.typecode).view(np.uint8).data)
        else:
            target[:] = values
    return message


def point(position: Array) -> Point:
    x, y, z = position.tolist()
    return Point(x=x, y=y, z=z)


def vector(values: Array) -> Vector3:
    x, y, z = values.tolist()
    return Vector3(x=x, y=y, z=z)


def quaternion(axes: Array) -> Quaternion:
    x, y, z, w = Rotation.from_matrix(axes).as_quat().tolist()
    return Quaternion(x=x, y=y, z=z, w=w)


def cloud_message(header: Header, points: NDArray[np.float32]) -> PointCloud2:
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header,
        height=1,
        width=len(points),
        fields=_XYZ,
        point_step=12,
        row_step=12 * len(points),
        data=np.ascontiguousarray(points, "<f4").reshape(-1).view(np.uint8),
        is_dense=True,
    )


def label_info_message(stamp: Time, class_names: Sequence[str], threshold: float) -> LabelInfo:
    return LabelInfo(
        header=Header(stamp=stamp),
        class_map=[
            VisionClass(class_id=index, class_name=name) for index, name in enumerate(class_names)
        ],
        threshold=float(threshold),
    )


def detections_3d_message(
    header: Header, detections: Detections, positions: list[Position]
) -> Detection3DArray:
    message, ids = Detection3DArray(header=header), id_strings(detections)
    for position in positions:
        pose = Pose(position=point(position.centre), orientation=quaternion(position.axes))
        covariance = np.eye(6) * _UNKNOWN_ANGLE_VARIANCE
        covariance[:3, :3] = position.covariance
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id = detections.class_names[detections.class_ids[position.index]]
        result.hypothesis.score = float(detections.scores[position.index])
        result.pose.pose = pose
        result.pose.covariance = covariance.ravel()
        box = BoundingBox3D(center=pose, size=vector(position.size))
        message.detections.append(
            Detection3D(header=header, results=[result], bbox=box, id=ids[position.index])
        )
    return message
