"""Seeded textures for floors, walls, pictures and the things that `shapes` builds."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from augpod_ros.virtual.meshes import Texture, Vector

SIDE = 256


def random_colour(
    rng: Generator, saturation: tuple[float, float], value: tuple[float, float]
) -> Vector:
    hue = rng.random()
    return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(*saturation), rng.uniform(*value)))


def floor(rng: Generator, tiled: bool) -> Texture:
    """Covers one square metre, and repeats."""
    if tiled:
        return _tiles(rng, int(rng.choice([2, 4])), random_colour(rng, (0, 0.25), (0.4, 0.9)))
    if rng.random() < 0.25:
        return _texture(random_colour(rng, (0.05, 0.4), (0.35, 0.7)) * _noise(rng, 128, 128, 0.07))
    wood = colorsys.hsv_to_rgb(*rng.uniform((0.05, 0.25, 0.4), (0.11, 0.65, 0.85)))
    shade = _noise(rng, 4, 128, 0.06)
    for top in range(0, SIDE, 32):
        shade[top : top + 32] *= rng.uniform(0.85, 1.1)
        shade[top] *= 0.65
        shade[top : top + 32, rng.integers(SIDE)] *= 0.65
    return _texture(shade * wood)


def wall(rng: Generator, tiled: bool) -> Texture:
    """Covers one square metre, and repeats."""
    colour = random_colour(rng, (0.02, 0.25), (0.7, 0.95))
    if rng.random() < 0.5:
        colour = np.array(colorsys.hsv_to_rgb(0.1, *rng.uniform((0.02, 0.8), (0.22, 0.97))))
    if tiled:
        return _tiles(rng, int(rng.choice([4, 8])), colour)
    shade = _noise(rng, 64, 64, 0.012)
    if rng.random() < 0.3:
        shade[:, np.arange(SIDE) // rng.choice([8, 16, 32]) % 2 == 0] *= rng.uniform(0.85, 0.95)
    return _texture(shade * colour)


def painting(rng: Generator) -> Texture:
    """Abstract, so that it shows nothing that would need a label."""
    canvas = np.full((SIDE, SIDE, 3), random_colour(rng, (0, 0.4), (0.6, 1)))
    for _ in range(rng.integers(4, 12)):
        corners = rng.integers(0, SIDE, (3, 2)).astype(np.int32)
        cv2.fillConvexPoly(canvas, corners, random_colour(rng, (0.3, 0.9), (0.3, 1)).tolist())
    cv2.rectangle(canvas, (0, 0), (SIDE, SIDE), (0.95, 0.94, 0.9), 44)
    return _texture(canvas)


def rug(rng: Generator) -> Texture:
    canvas = np.zeros((SIDE, SIDE, 3))
    for border in np.cumsum([0, *rng.integers(5, 24, 4)]):
        inside = slice(border, SIDE - border)
        canvas[inside, inside] = random_colour(rng, (0.1, 0.6), (0.35, 0.8))
    return _texture(canvas * _noise(rng, 128, 128, 0.06))


def outdoors(rng: Generator) -> Texture:
    rows = np.linspace(0, 1, SIDE)[:, None, None]
    sky = (1 - rows) * [0.55, 0.75, 1.0] + rows * [1.0, 1.0, 1.0]
    trees = rows > 0.68 * _noise(rng, 12, 1, 0.12)
    return _texture(np.where(trees, _noise(rng, 40, 40, 0.15) * [0.45, 0.62, 0.35], sky))


def book_cover(rng: Generator, colour: Vector) -> Texture:
    lettering = np.zeros((SIDE, SIDE), np.uint8)
    ink = (0.1, 0.1, 0.1) if colour.mean() > 0.55 else (0.95, 0.92, 0.8)
    for line in range(2):
        word = "".join(rng.choice(list("AEHIKLMNORST"), 6))
        cv2.putText(lettering, word, (35, 55 + 42 * line), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (1,), 5)
    canvas = np.where(lettering[:, :, None], ink, colour)
    panel = random_colour(rng, (0.2, 0.9), (0.4, 1)).tolist()
    cv2.rectangle(canvas, (45, 125), (210, int(rng.integers(150, 230))), panel, cv2.FILLED)
    return _texture(canvas)


def clock_face(rng: Generator) -> Texture:
    canvas = np.full((SIDE, SIDE, 3), 0.96)
    strokes = [(hour * np.pi / 6, 92, 116, 8) for hour in range(12)]
    strokes += [(rng.uniform(0, 2 * np.pi), 0, length, 10) for length in (60, 92)]
    for angle, inner, outer, width in strokes:
        ends = SIDE / 2 + np.outer([inner, outer], [np.sin(angle), np.cos(angle)])
        cv2.polylines(canvas, [ends.astype(np.int32)], False, (0.05, 0.05, 0.05), width)
    return _texture(canvas)


def _tiles(rng: Generator, count: int, colour: Vector) -> Texture:
    step = SIDE // count
    shade = np.kron(rng.uniform(0.92, 1.05, (count, count)), np.ones((step, step)))[:, :, None]
    joints = np.arange(SIDE) % step < 2
    shade[joints[:, None] | joints] = 0.72
    return _texture(shade * _noise(rng, 24, 24, 0.02) * colour)


def _noise(rng: Generator, columns: int, rows: int, strength: float) -> Vector:
    """(SIDE, SIDE, 1) smooth factors around 1."""
    coarse = rng.normal(1, strength, (rows, columns))
    return np.asarray(cv2.resize(coarse, (SIDE, SIDE)), float)[:, :, None]


def _texture(rgb: Vector) -> Texture:
    return (np.dstack([rgb, np.ones((SIDE, SIDE))]).clip(0, 1) * 255).astype(np.uint8)
