"""RViz markers: boxes and corner ellipses over the picture, and ellipsoids in space."""

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Quaternion
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from augpod_ros.detections import Detections
from augpod_ros.frames import Camera
from augpod_ros.imaging.drawing import class_colour, ellipse_points
from augpod_ros.imaging.geometry import CHI_SQUARED_90_3D, Array, Position, rays
from augpod_ros.ros.messages.conversions import point, vector

# As shares of the picture's height.
_LINE_WIDTH = 0.005
_RIM_WIDTH = 0.005  # added to a line's, in black, so that it shows on a bright wall
_TEXT_HEIGHT = 0.045
# As shares of the text's height.
_SPACE_WIDTH = 0.3
_LETTER_WIDTH = 0.5
_BEHIND = 1.002  # times the distance: hidden by what it backs, and on the same pixels
_BLACK = ColorRGBA(a=1.0)
_LIFETIME = Duration(sec=15)  # for a node that is killed; a running one clears its markers
_TEXT_METRES = 0.15
_THINNEST_METRES = 0.002  # RViz rejects a scale of zero


def no_markers(header: Header) -> MarkerArray:
    """Clears the frame before. With a namespace, rviz2 would clear only that one."""
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])


def image_markers(
    header: Header, detections: Detections, camera: Camera, origin: Array, distance: float
) -> MarkerArray:
    """Markers on a plane `distance` in front of the camera, where it sees them on their pixels."""
    message = no_markers(header)
    picture_height = float(distance * camera.height / camera.matrix[1, 1])

    def place(pixels: Array) -> Array:
        return origin + distance * rays(camera, pixels)

    def outline(namespace: str, index: int, pixels: Array, width: float) -> None:
        marker = _marker(header, namespace, Marker.LINE_STRIP, detections, index)
        marker.scale.x = width * picture_height
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in place(pixels).tolist()]
        marker.points.append(marker.points[0])
        rim = backing(marker, marker.scale.x + _RIM_WIDTH * picture_height)
        rim.points = marker.points
        message.markers += [rim, marker]

    def backing(marker: Marker, width: float) -> Marker:
        black = _marker(header, f"{marker.ns}_backing", Marker.LINE_STRIP, detections, marker.id)
        black.color, black.scale.x = _BLACK, width
        black.pose.position.z = (_BEHIND - 1) * distance
        return black

    def label(index: int, x: float, y: float) -> None:
        half_height = _TEXT_HEIGHT * camera.height / 2
        text = _label(header, detections, index, np.zeros(3), _TEXT_HEIGHT * picture_height)
        half_width = _LETTER_WIDTH * len(text.text) * half_height
        x = max(min(x, camera.width - half_width), half_width)
        y = max(y - half_height, half_height)
        left, middle, right = place(np.array([(x - half_width, y), (x, y), (x + half_width, y)]))
        text.pose.position = point(middle)
        plate = backing(text, text.scale.z)
        plate.points = [point(left), point(right)]
        message.markers += [plate, text]

    ellipses = ellipse_points(detections)[:, :, ::2]
    for index, (x1, y1, x2, y2) in enumerate(detections.boxes):
        outline("boxes", index, np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]), _LINE_WIDTH)
        for corner, namespace in enumerate(("top_left", "bottom_right")):
            if detections.covariances[index, corner].any():
                outline(namespace, index, ellipses[index, corner], 0.7 * _LINE_WIDTH)
        label(index, (x1 + x2) / 2, y1)
    return message


def ellipsoid_markers(
    header: Header, detections: Detections, positions: list[Position]
) -> MarkerArray:
    """Each position's 90% ellipsoid, with its label."""
    message = no_markers(header)
    for position in positions:
        variances, axes = np.linalg.eigh(position.covariance)
        axes[:, 0] *= np.sign(np.linalg.det(axes))  # a rotation, not a reflection
        x, y, z, w = Rotation.from_matrix(axes).as_quat().tolist()
        diameters = 2 * np.sqrt(CHI_SQUARED_90_3D * np.maximum(variances, 0))
        marker = _marker(header, "ellipsoids", Marker.SPHERE, detections, position.index)
        marker.pose.position = point(position.centre)
        marker.pose.orientation = Quaternion(x=x, y=y, z=z, w=w)
        marker.scale = vector(np.maximum(diameters, _THINNEST_METRES))
        marker.color.a = 0.6
        above = position.centre - (0, (position.size[1] + _TEXT_METRES) / 2, 0)
        message.markers += [marker, _label(header, detections, position.index, above, _TEXT_METRES)]
    return message


def _marker(
    header: Header, namespace: str, shape: int, detections: Detections, index: int
) -> Marker:
    name = detections.class_names[detections.class_ids[index]]
    red, green, blue = (part / 255 for part in class_colour(name))
    colour = ColorRGBA(r=red, g=green, b=blue, a=1.0)
    return Marker(
        header=header, ns=namespace, id=index, type=shape, color=colour, lifetime=_LIFETIME
    )


def _label(header: Header, detections: Detections, index: int, at: Array, height: float) -> Marker:
    marker = _marker(header, "labels", Marker.TEXT_VIEW_FACING, detections, index)
    name = detections.class_names[detections.class_ids[index]]
    marker.text = f"{name} {detections.scores[index]:.2f}"
    marker.pose.position = point(at)
    marker.scale.x, marker.scale.z = _SPACE_WIDTH * height, height
    return marker
