"""From pixels and depth to positions in a camera's optical frame: x right, y down, z forward."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.frames import Camera
from augpod_ros.world.transforms import Rigid

Array = NDArray[np.float64]

CHI_SQUARED_90_3D = 6.251  # the squared Mahalanobis radius that holds 90% of a 3D normal
_MIN_DEPTH_PIXELS = 4
_MIN_VALID_SHARE = 0.1  # with less, the few returns are more likely to be background
_SAMPLES_A_SIDE = 64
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

    def moved(self, rigid: Rigid) -> "Position":
        """The same position in another frame."""
        turn = rigid.rotation
        covariance = turn @ self.covariance @ turn.T
        return Position(
            self.index, rigid.apply(self.centre), covariance, self.size, turn @ self.axes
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
    positions = []
    for index, box in enumerate(detections.boxes):
        mask = None if detections.masks is None else detections.masks[index]
        seen = _object_depths(box, mask, depth, camera)
        valid = seen[seen > 0]
        if len(valid) < max(_MIN_DEPTH_PIXELS, _MIN_VALID_SHARE * len(seen)):
            continue
        nearest, near, z, far, farthest = np.percentile(valid, [5, 15.9, 50, 84.1, 95])
        centre = (box[:2] + box[2:]) / 2
        steps = np.array([[0, 0], [0.5, 0], [-0.5, 0], [0, 0.5], [0, -0.5]])
        ray, right, left, down, up = rays(camera, centre + steps)
        jacobian = np.column_stack([z * (right - left), z * (down - up), ray])
        measured = np.zeros((3, 3))  # of the centre's column, its row and its depth
        measured[:2, :2] = detections.covariances[index].sum(axis=0) / 4
        measured[2, 2] = ((far - near) / 2) ** 2 + (noise * z**2) ** 2
        top_left, bottom_right = z * rays(camera, box.reshape(2, 2))
        size = np.append(np.abs(bottom_right - top_left)[:2], farthest - nearest)
        positions.append(Position(index, z * ray, jacobian @ measured @ jacobian.T, size))
    return positions


def _object_depths(
    box: Array, mask: NDArray[np.bool_] | None, depth: NDArray[np.float32], camera: Camera
) -> NDArray[np.float32]:
    """Depths on a grid over the object's mask, or without one over the middle of its box."""
    near, far = box[:2], box[2:]
    if mask is None:
        near, far = near + (far - near) / 4, far - (far - near) / 4
    columns, rows = (
        np.unique(np.linspace(near[axis], far[axis], _SAMPLES_A_SIDE, endpoint=False).astype(int))
        for axis in (0, 1)
    )
    columns = columns[(columns >= 0) & (columns < camera.width)]
    rows = rows[(rows >= 0) & (rows < camera.height)]
    depth_rows = (2 * rows + 1) * depth.shape[0] // (2 * camera.height)
    depth_columns = (2 * columns + 1) * depth.shape[1] // (2 * camera.width)
    seen = depth[np.ix_(depth_rows, depth_columns)]
    return seen.ravel() if mask is None else seen[mask[np.ix_(rows, columns)]]


def _check_same_view(name: str, size: tuple[int, ...], image_size: tuple[int, int]) -> None:
    if abs(size[0] * image_size[1] / (size[1] * image_size[0]) - 1) > 0.02:
        raise InputError(
            f"{name} is {size[0]}x{size[1]}, which does not fit the "
            f"{image_size[0]}x{image_size[1]} image"
        )
