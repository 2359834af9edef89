"""Camera poses, projection, lighting, and the sensor that turns light into a picture."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from augpod_ros.frames import Camera, RgbImage
from augpod_ros.virtual.meshes import Vector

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

    @classmethod
    def facing(cls, eye: Vector, pan: float, tilt: float) -> "Pose":
        return cls(eye, eye + np.array([np.cos(pan), np.tan(tilt), np.sin(pan)]))

    @property
    def angles(self) -> Vector:
        """Pan, from +x towards +z, and tilt, upwards, in radians."""
        x, y, z = self.rotation[2]
        return np.array([np.arctan2(z, x), np.arcsin(y)])

    def to_optical(self, points: Vector) -> Vector:
        return (points - self.eye) @ self.rotation.T


def pinhole(width: int, height: int) -> Camera:
    focal = max(width, height) / 2 / np.tan(np.radians(FIELD_OF_VIEW) / 2)
    matrix = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
    return Camera(width, height, matrix, distortion=(0.0,) * 5)


def half_view(camera: Camera) -> Vector:
    """The tangents of half the horizontal and half the vertical field of view."""
    return np.array([camera.width, camera.height]) / 2 / camera.matrix[0, 0]


@dataclass(frozen=True, eq=False)
class Lighting:
    night: bool
    lamp: Vector  # RGB strengths
    window: Vector
    ambient: Vector

    @classmethod
    def random(cls, rng: Generator, night: bool) -> "Lighting":
        warmth = rng.uniform(0.05, 0.3) if night else rng.uniform(-0.03, 0.1)
        colour = np.array([1, 1 - 0.45 * warmth, 1 - warmth])
        daylight = np.array([0.93, 0.97, 1.0])
        if night:
            return cls(night, colour * rng.uniform(0.6, 0.8), 0.05 * daylight, 0.33 * colour)
        lamp, window, ambient = rng.uniform((0.3, 0.2, 0.42), (0.5, 0.4, 0.52))
        return cls(night, lamp * colour, window * daylight, np.full(3, ambient))


@dataclass(frozen=True, eq=False)
class Drawing:
    light: RgbImage
    numbers: NDArray[np.integer]  # (H, W): 1 + the index in Room.items, or 0 for the backdrop
    depth: NDArray[np.float32]  # as in Frame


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
