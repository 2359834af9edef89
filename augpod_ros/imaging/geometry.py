"""From pixels and depth to positions in a camera's optical frame: x right, y down, z forward."""

from dataclasses import dataclass, field, replace
from itertools import repeat

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.detections import Detections, box_iou
from augpod_ros.errors import InputError
from augpod_ros.frames import Camera
from augpod_ros.imaging.depth_groups import Groups, depth_groups
from augpod_ros.world.transforms import Rigid

Array = NDArray[np.float64]

CHI_SQUARED_90_3D = 6.251  # the squared Mahalanobis radius that holds 90% of a 3D normal
_SIGMA_OF_SPREAD = 0.16  # a median's error, as a share of the range between the quartiles
_HIDDEN_SHIFT, _HIDDEN_DEPTH = 0.4, 0.5  # sigmas of a wholly hidden object, as shares of its size
_LEAST_PART = 0.1  # of the weight
_EDGE = 0.015  # a box this near the picture's edge, as a share of its length, is cut by it
_SAME_OBJECT = 0.7  # intersection over union
_MOST_NEIGHBOURS = 8  # keeps a crowd from costing the square of its size
_PRECISELY = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)
# OpenCV 5 folded the iterative form into the plain one.
_undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)


@dataclass(frozen=True, eq=False)
class Position:
    """Where a detection's visible surface is: its box centre, at the object's median depth."""

    index: int  # into the frame's Detections
    centre: Array  # (3,), metres
    covariance: Array  # (3, 3), square metres
    size: Array  # (3,): the box's width and height at that depth, and the range of its depths
    axes: Array = field(default_factory=lambda: np.eye(3))  # its columns: the directions of `size`
    cut: Array = field(
        default_factory=lambda: np.zeros(3)
    )  # 1 where the picture's edge ends `size`

    def moved(self, rigid: Rigid) -> "Position":
        """The same position in another frame."""
        turn = rigid.rotation
        covariance = turn @ self.covariance @ turn.T
        return replace(
            self, centre=rigid.apply(self.centre), covariance=covariance, axes=turn @ self.axes
        )


def scaled_camera(camera: Camera, width: int, height: int) -> Camera:
    """The same camera, for its images after binning or resizing to another size."""
    if min(camera.matrix[0, 0], camera.matrix[1, 1]) <= 0 or not np.isfinite(camera.matrix).all():
        raise InputError("the camera is not calibrated: CameraInfo has no focal length")
    if min(camera.width, camera.height) < 1:
        raise InputError("CameraInfo has no image size")
    _check_same_view("CameraInfo", (camera.width, camera.height), (width, height))
    x, y = width / camera.width, height / camera.height
    resize = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return replace(camera, width=width, height=height, matrix=resize @ camera.matrix)


def rays(camera: Camera, pixels: Array) -> Array:
    """The (N, 3) points at z = 1 that appear at (N, 2) continuous pixels."""
    centred = np.ascontiguousarray(pixels - 0.5).reshape(-1, 1, 2)
    distortion = np.array(camera.distortion, dtype=np.float64)
    model, count = camera.distortion_model, len(distortion)
    if model in ("equidistant", "fisheye") and count >= 4:
        flat = cv2.fisheye.undistortPoints(centred, camera.matrix, distortion[:4])
    elif not distortion.any():
        flat = (centred - camera.matrix[:2, 2]) / camera.matrix.diagonal()[:2]
    elif model in ("plumb_bob", "rational_polynomial") and count in (4, 5, 8, 12, 14):
        flat = _undistort(centred, camera.matrix, distortion, R=None, P=None, criteria=_PRECISELY)
    else:
        raise InputError(f"unknown distortion model '{model}' with {count} coefficients")
    return np.column_stack([flat.reshape(-1, 2), np.ones(len(centred))])


def locate(
    detections: Detections, depth: NDArray[np.float32], camera: Camera, noise: float
) -> list[Position]:
    """Positions of the detections that have valid depth.

    `depth` is in metres, 0 where unknown, and aligned with the image at any scale. `noise` is the
    sensor's standard deviation at 1 m; it grows with the square of the distance.
    """
    _check_same_view("the depth image", depth.shape[::-1], (camera.width, camera.height))
    size, focal, boxes = (camera.width, camera.height), camera.matrix[0, 0], detections.boxes
    masks = [None] * len(boxes) if detections.masks is None else detections.masks
    found = {
        index: groups
        for index, (box, mask) in enumerate(zip(boxes, masks, strict=True))
        if (groups := depth_groups(box, mask, depth, size, focal, noise))
    }
    if not found:
        return []
    indices = np.array(list(found))
    boxes, depths = boxes[indices], []
    for box, groups in zip(boxes, found.values(), strict=True):
        others = [found[index] for index in indices[_neighbours(box, boxes)]]
        depths.append(_own_depth(groups, groups.chances(others)))
    z, doubt, thickness, hidden = np.array(depths).T

    # The centre, half a pixel from it each way, and the two corners.
    steps = np.array([[0, 0], [0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])[:, None]
    pixels = np.array([*((boxes[:, :2] + boxes[:, 2:]) / 2 + steps), boxes[:, :2], boxes[:, 2:]])
    points = rays(camera, pixels.reshape(-1, 2)).reshape(len(pixels), -1, 3) * z[:, None]
    centres, right, left, down, up, top_left, bottom_right = points
    jacobians = np.dstack([right - left, down - up, centres / z[:, None]])
    measured = np.zeros((len(z), 3, 3))  # of the centre's column, its row and its depth
    measured[:, :2, :2] = detections.covariances[indices].sum(axis=1) / 4
    measured[:, 2, 2] = doubt + (noise * z**2) ** 2
    sizes = np.column_stack([np.abs(bottom_right - top_left)[:, :2], thickness])
    # A detector often misses a part of what is partly hidden, and its corners do not say so.
    measured[:, [0, 1], [0, 1]] += (
        hidden[:, None] * (_HIDDEN_SHIFT * (boxes[:, 2:] - boxes[:, :2])) ** 2
    )
    measured[:, 2, 2] += hidden * _HIDDEN_DEPTH**2 * sizes[:, 0] * sizes[:, 1]
    covariances = jacobians @ measured @ jacobians.swapaxes(1, 2)
    cut = np.minimum(boxes[:, :2], size - boxes[:, 2:]) < _EDGE * max(size)
    cut = np.column_stack([cut, cut.any(axis=1)]).astype(np.float64)
    return list(map(Position, found, centres, covariances, sizes, repeat(np.eye(3)), cut))


def _neighbours(box: Array, boxes: Array) -> NDArray[np.intp]:
    """The boxes that overlap this one most, but not those that show the same object again."""
    overlaps = box_iou(box[None], boxes)[0]
    (touching,) = ((overlaps > 0) & (overlaps < _SAME_OBJECT)).nonzero()
    return touching[overlaps[touching].argsort()[-_MOST_NEIGHBOURS:]]


def _own_depth(groups: Groups, chances: Array) -> tuple[float, float, float, float]:
    """The likeliest group's median, a variance that spans all, its thickness and hidden share."""
    nearest, near, middle, far, farthest = groups.quantiles.T
    best = chances.argmax()
    variance = chances @ ((middle - middle[best]) ** 2 + (_SIGMA_OF_SPREAD * (far - near)) ** 2)
    # A chair's seat and back may be two groups. Each is large, and near for a thing so wide.
    parts = np.abs(middle / middle[best] - 1) < groups.width / 2
    parts &= groups.shares >= _LEAST_PART
    parts[best] = True
    return (
        middle[best],
        variance,
        farthest[parts].max() - nearest[parts].min(),
        float(chances @ groups.hidden),
    )


def _check_same_view(name: str, size: tuple[int, ...], image_size: tuple[int, int]) -> None:
    if abs(size[0] * image_size[1] / (size[1] * image_size[0]) - 1) > 0.02:
        raise InputError(
            f"{name} is {size[0]}x{size[1]}, which does not fit the "
            f"{image_size[0]}x{image_size[1]} image"
        )
