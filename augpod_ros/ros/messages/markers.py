"""RViz markers: boxes and corner ellipses over the picture, and ellipsoids in space."""

from collections.abc import Mapping

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from augpod_ros.detections import Detections
from augpod_ros.formats.core.messages import id_strings
from augpod_ros.frames import Camera
from augpod_ros.imaging.drawing import ARROW_SECONDS, ellipse_points, object_colours
from augpod_ros.imaging.geometry import CHI_SQUARED_90_3D, Array, Position, rays
from augpod_ros.ros.messages.conversions import point, quaternion, vector
from augpod_ros.tracking.tracks import Tracks
from augpod_ros.world.tracker import Body

# As shares of the picture's height.
_LINE_WIDTH = 0.005
_RIM_WIDTH = 0.005  # added to a line's, in black, so that it shows on a bright wall
_TEXT_HEIGHT = 0.045
_SHORTEST_ARROW = 0.02
# As shares of the text's height.
_SPACE_WIDTH = 0.3
_LETTER_WIDTH = 0.5
_BEHIND = 1.002  # times the distance: hidden by what it backs, and on the same pixels
_PLATE_BEHIND = 1.03  # RViz turns a wide line towards the lens, which would cover half its text
_BLACK = ColorRGBA(a=1.0)
_LIFETIME = Duration(sec=15)  # for a node that is killed; a running one clears its markers
_TEXT_METRES = 0.1
_THINNEST_METRES = 0.002  # RViz rejects a scale of zero
_ARROW = np.array([(0, 0), (1, 0), (0.75, 0.12), (1, 0), (0.75, -0.12), (1, 0)])  # along, across
_ARROW_METRES = np.array([0.04, 0.12, 0.0])  # across the shaft and the head; RViz picks its length
_SLOWEST = 0.05  # metres a second


def no_markers(header: Header) -> MarkerArray:
    """Clears the frame before. With a namespace, rviz2 would clear only that one."""
    return MarkerArray(markers=[Marker(header=header, action=Marker.DELETEALL)])


def image_markers(
    header: Header,
    detections: Detections,
    camera: Camera,
    origin: Array,
    distance: float,
    velocities: Array | None = None,
) -> MarkerArray:
    """Markers on a plane `distance` in front of the camera, where it sees them on their pixels."""
    message, style = no_markers(header), _Style(header, detections)
    picture_height = float(distance * camera.height / camera.matrix[1, 1])

    def place(pixels: Array) -> Array:
        return origin + distance * rays(camera, pixels)

    def outline(namespace: str, index: int, pixels: Array, width: float) -> None:
        marker = style.marker(namespace, Marker.LINE_STRIP, index)
        marker.scale.x = width * picture_height
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in place(pixels).tolist()]
        marker.points.append(marker.points[0])
        rim = backing(marker, marker.scale.x + _RIM_WIDTH * picture_height)
        rim.points = marker.points
        message.markers += [rim, marker]

    def backing(marker: Marker, width: float) -> Marker:
        black = style.marker(f"{marker.ns}_backing", Marker.LINE_STRIP, marker.id)
        black.color, black.scale.x = _BLACK, width
        black.pose.position.z = (_BEHIND - 1) * distance
        return black

    def label(index: int, x: float, y: float) -> None:
        half_height = _TEXT_HEIGHT * camera.height / 2
        text = style.label(index, np.zeros(3), _TEXT_HEIGHT * picture_height)
        half_width = _LETTER_WIDTH * len(text.text) * half_height
        x = max(min(x, camera.width - half_width), half_width)
        y = max(y - half_height, half_height)
        left, middle, right = place(np.array([(x - half_width, y), (x, y), (x + half_width, y)]))
        text.pose.position = point(middle)
        plate = backing(text, text.scale.z)
        plate.points = [point(origin + _PLATE_BEHIND * (end - origin)) for end in (left, right)]
        message.markers += [plate, text]

    ellipses = ellipse_points(detections)[:, :, ::2]
    for index, (x1, y1, x2, y2) in enumerate(detections.boxes):
        outline("boxes", index, np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]), _LINE_WIDTH)
        for corner, namespace in enumerate(("top_left", "bottom_right")):
            if detections.covariances[index, corner].any():
                outline(namespace, index, ellipses[index, corner], 0.7 * _LINE_WIDTH)
        if velocities is not None:
            step = ARROW_SECONDS * velocities[index]
            if np.hypot(*step) >= _SHORTEST_ARROW * camera.height:
                arrow = ((x1 + x2) / 2, (y1 + y2) / 2) + _ARROW @ [step, step[::-1] * (1, -1)]
                outline("velocities", index, arrow, _LINE_WIDTH)
        label(index, (x1 + x2) / 2, y1)
    return message


def ellipsoid_markers(
    header: Header, detections: Detections, positions: list[Position], optical: bool = True
) -> MarkerArray:
    """Each position's 90% ellipsoid, with its label. Up is z, or -y in an `optical` frame."""
    up = np.array((0, -1, 0) if optical else (0, 0, 1))
    message, style = no_markers(header), _Style(header, detections)
    for position in positions:
        variances, axes = np.linalg.eigh(position.covariance)
        axes[:, 0] *= np.sign(np.linalg.det(axes))  # a rotation, not a reflection
        diameters = 2 * np.sqrt(CHI_SQUARED_90_3D * np.maximum(variances, 0))
        marker = style.marker("ellipsoids", Marker.SPHERE, position.index)
        marker.pose.position = point(position.centre)
        marker.pose.orientation = quaternion(axes)
        marker.scale = vector(np.maximum(diameters, _THINNEST_METRES))
        marker.color.a = 0.6
        height = np.abs(up @ position.axes) @ position.size
        above = position.centre + up * (height + _TEXT_METRES) / 2
        message.markers += [marker, style.label(position.index, above, _TEXT_METRES)]
    return message


def track_markers(
    header: Header, tracks: Tracks, bodies: Mapping[int, Body], optical: bool
) -> MarkerArray:
    """As `ellipsoid_markers`, with an arrow as long as the way that each covers in a second."""
    located = {row: bodies[id_] for row, id_ in enumerate(tracks.ids.tolist()) if id_ in bodies}
    positions = [
        Position(row, b.centre, b.covariance, b.size, b.axes) for row, b in located.items()
    ]
    shown = tracks.as_detections()
    message, style = ellipsoid_markers(header, shown, positions, optical), _Style(header, shown)
    for row, body in located.items():
        if np.linalg.norm(body.velocity) >= _SLOWEST:
            arrow = style.marker("velocities", Marker.ARROW, row)
            arrow.points = [point(body.centre), point(body.centre + body.velocity)]
            arrow.scale = vector(_ARROW_METRES)
            message.markers.append(arrow)
    return message


class _Style:
    """Gives each object the colour and the words that it has in the annotated image."""

    def __init__(self, header: Header, detections: Detections) -> None:
        self._header, self._detections, self._ids = header, detections, id_strings(detections)
        self._colours = (np.reshape(object_colours(detections), (-1, 3)) / 255).tolist()

    def marker(self, namespace: str, shape: int, index: int) -> Marker:
        red, green, blue = self._colours[index]
        colour = ColorRGBA(r=red, g=green, b=blue, a=1.0)
        return Marker(
            header=self._header,
            ns=namespace,
            id=index,
            type=shape,
            color=colour,
            lifetime=_LIFETIME,
        )

    def label(self, index: int, at: Array, height: float) -> Marker:
        marker, found = self.marker("labels", Marker.TEXT_VIEW_FACING, index), self._detections
        number = self._ids[index] and f"#{self._ids[index]} "
        name = found.class_names[found.class_ids[index]]
        marker.text = f"{number}{name} {found.scores[index]:.2f}"
        marker.pose.position = point(at)
        marker.scale.x, marker.scale.z = _SPACE_WIDTH * height, height
        return marker
