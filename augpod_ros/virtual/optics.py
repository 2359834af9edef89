"""Camera poses, projection, and the sensor that turns light into a picture."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from augpod_ros.frames import Camera, RgbImage
from augpod_ros.virtual.meshes import Vector

CAMERA_HEIGHTS = {"tall": 1.55, "medium": 1.2, "short": 0.9}  # metres
FIELD_OF_VIEW = 60.0  # degrees across the picture's longer side


@dataclass(frozen=True, eq=False)
class Pose:
    """A camera with no roll, in a world whose y is up."""

    eye: Vector
    target: Vector

    @cached_property
    def rotation(self) -> Vector:
        """Its rows are the optical frame's axes: right, down and forward."""
        x, y, z = (self.target - self.eye) / np.linalg.norm(self.target - self.eye)
        level = np.hypot(x, z)
        down = (x * y / level, -level, z * y / level)
        return np.array([(-z / level, 0, x / level), down, (x, y, z)])

    def to_optical(self, points: Vector) -> Vector:
        return (points - self.eye) @ self.rotation.T


def pinhole(width: int, height: int, field_of_view: float = FIELD_OF_VIEW) -> Camera:
    focal = max(width, height) / 2 / np.tan(np.radians(field_of_view) / 2)
    matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return Camera(width, height, matrix, distortion=(0.0,) * 5)


def half_view(camera: Camera) -> Vector:
    """The tangents of half the horizontal and half the vertical field of view."""
    return np.array([camera.width, camera.height]) / 2 / camera.matrix[0, 0]


@dataclass(frozen=True)
class Sensor:
    brightness: float  # the mean of max(R, G, B) that the exposure aims at
    read_noise: float  # standard deviation in grey levels
    shot_noise: float  # variance per grey level

    @classmethod
    def random(cls, rng: Generator, night: bool) -> "Sensor":
        if night:
            return cls(rng.uniform(16, 48), rng.uniform(1.0, 2.5), rng.uniform(0.03, 0.12))
        return cls(rng.uniform(110, 165), 0.7, 0.005)

    def capture(self, light: RgbImage, rng: Generator) -> RgbImage:
        """Exposure, lens blur and noise."""
        value = np.maximum(np.maximum(light[:, :, 0], light[:, :, 1]), light[:, :, 2])
        gain = self.brightness / max(float(value.mean()), 1.0)
        signal = cv2.GaussianBlur(light.astype(np.float32), (3, 3), 0.55) * np.float32(gain)
        spread = np.sqrt(self.read_noise**2 + self.shot_noise * signal)
        noisy = signal + spread * rng.standard_normal(signal.shape, np.float32)
        return np.rint(noisy).clip(0, 255).astype(np.uint8)
