"""Ways to spoil a picture, as a camera would. Lengths are for a picture 640 pixels long."""

import cv2
import numpy as np
from numpy.random import Generator

from augpod_ros.frames import RgbImage

SENSOR_NOISE = 1.5  # grey levels; it comes after the lens, so blur does not remove it
BASELINE = 0.06  # metres between the lenses of the depth camera


def _captured(light: np.ndarray, random: Generator, noise: float = SENSOR_NOISE) -> RgbImage:
    noisy = light + np.float32(noise) * random.standard_normal(light.shape, np.float32)
    return noisy.round().clip(0, 255).astype(np.uint8)


def shaken(image: RgbImage, length: float, random: Generator) -> RgbImage:
    length *= max(image.shape) / 640
    angle, reach = random.uniform(0, np.pi), int(length / 2) + 1
    path = np.linspace(-length / 2, length / 2, 400)
    edges = np.arange(-reach, reach + 2) - 0.5
    kernel = np.histogram2d(path * np.sin(angle), path * np.cos(angle), (edges, edges))[0]
    return _captured(cv2.filter2D(image, -1, kernel / kernel.sum()), random)


def defocused(image: RgbImage, sigma: float, random: Generator) -> RgbImage:
    return _captured(cv2.GaussianBlur(image, (0, 0), sigma * max(image.shape) / 640), random)


def noisy(image: RgbImage, sigma: float, random: Generator) -> RgbImage:
    return _captured(image, random, sigma)


def overexposed(image: RgbImage, gain: float, random: Generator) -> RgbImage:
    return _captured(image * np.float32(gain), random)


def darkened(image: RgbImage, divisor: float, random: Generator) -> RgbImage:
    return _captured(image / np.float32(divisor), random)


def covered(image: RgbImage, share: float, random: Generator) -> RgbImage:
    """Something too near to be in focus hides this share of the picture, from one side."""
    turns = int(random.integers(4))
    image = np.rot90(image, turns)
    across = np.linspace(0, 1, image.shape[1], dtype=np.float32)[:, None]
    cover = np.clip((share - across) / 0.1 + (1 if share == 1 else 0.5), 0, 1)
    colour = random.uniform(5, 160) * random.uniform(0.6, 1, 3) * (0.7 + 0.3 * across)
    return _captured(np.rot90(image * (1 - cover) + colour * cover, -turns), random).copy()


def sensed_depth(depth: np.ndarray, focal: float, noise: float, random: Generator) -> np.ndarray:
    """Exact depth as a stereo camera would give it. `noise` is as the node's `depth_noise`."""

    def blotches(across: int) -> np.ndarray:
        coarse = random.standard_normal((across * 3 // 4, across), np.float32)
        smooth = cv2.resize(coarse, depth.shape[::-1], interpolation=cv2.INTER_CUBIC)
        return smooth / smooth.std()

    # Matching windows fatten what is near, and leave points that float between two surfaces.
    window = (2 * round(max(depth.shape) / 320) + 1,) * 2
    inverse = np.where(blotches(40) > -0.5, cv2.dilate(1 / depth, np.ones(window)), 1 / depth)
    inverse = np.where(blotches(80) > 0.5, cv2.blur(inverse, window), inverse)
    # The second lens cannot see what lies just left of something nearer.
    columns = np.arange(depth.shape[1]) - focal * BASELINE * inverse
    shadowed = np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1] < columns - 0.5
    # Half of the variance is a slow warp, which no averaging over an object removes.
    inverse += noise * np.sqrt(0.5) * (blotches(4) + blotches(120))
    inverse = np.round(inverse / (noise / 2)) * (noise / 2)
    holes = shadowed | (blotches(30) > 1.4) | (inverse < 1 / 10) | (inverse > 1 / 0.3)
    return np.where(holes, 0, 1 / inverse.clip(0.01)).astype(np.float32)
