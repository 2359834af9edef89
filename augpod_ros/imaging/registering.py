"""A depth image as another camera would have taken it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from augpod_ros.frames import Camera
from augpod_ros.imaging.geometry import rays
from augpod_ros.world.transforms import Rigid


class Registration:
    """From a depth camera to a colour camera. Making one is slow, and using it is not."""

    def __init__(self, source: Camera, target: Camera) -> None:
        self._source, self._rays = source, _every_ray(source).astype(np.float32)
        # Points land on the depth camera's own grid, where they leave only thin gaps.
        centred = _every_ray(target) @ source.matrix[:2].T
        self._lookup = centred.reshape(target.height, target.width, 2).astype(np.float32)

    def __call__(self, depth: NDArray[np.float32], to_target: Rigid) -> NDArray[np.float32]:
        """Metres, 0 where unknown. Of two surfaces that fall together, the nearer is kept."""
        width, height, matrix = self._source.width, self._source.height, self._source.matrix
        projection = matrix @ np.column_stack([to_target.rotation, to_target.translation])
        points = (self._rays * depth.reshape(-1, 1)).reshape(height, width, 3)
        x, y, z = cv2.split(cv2.transform(points, projection))
        with np.errstate(all="ignore"):
            x, y = np.rint(x / z), np.rint(y / z)
        seen = (depth > 0) & (z > 0) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        moved = np.full(height * width, np.inf, np.float32)
        np.minimum.at(moved, y[seen].astype(np.intp) * width + x[seen].astype(np.intp), z[seen])
        moved[np.isinf(moved)] = 0
        return np.asarray(
            cv2.remap(moved.reshape(height, width), self._lookup, None, cv2.INTER_NEAREST),
            np.float32,
        )


def _every_ray(camera: Camera) -> NDArray[np.float64]:
    rows, columns = np.indices((camera.height, camera.width)).reshape(2, -1)
    return rays(camera, np.column_stack([columns, rows]).astype(np.float64) + 0.5)
