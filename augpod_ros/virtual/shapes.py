"""Seeded models of what the furniture libraries lack."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import trimesh
from numpy.random import Generator
from numpy.typing import ArrayLike

from augpod_ros.virtual import textures
from augpod_ros.virtual.meshes import Glow, Model, Part, Texture, Vector, assemble

WHITE = (0.95, 0.95, 0.93)
SECTIONS = 16
Z_UP_TO_Y_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def box(size: ArrayLike, centre: ArrayLike, colour: ArrayLike) -> Part:
    mesh = trimesh.creation.box(size)
    mesh.unmerge_vertices()
    return _painted(mesh.vertices + np.asarray(centre), mesh.vertex_normals, mesh.faces, colour)


def panel(
    corner: ArrayLike, right: ArrayLike, up: ArrayLike, texture: Texture, repeat: bool = False
) -> Part:
    """A textured rectangle. With `repeat`, the texture covers one square metre."""
    uvs, edges = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]), np.array([right, up], float)
    return Part(
        positions=np.asarray(corner) + uvs @ edges,
        normals=np.tile(np.cross(*edges), (4, 1)),
        uvs=uvs * np.linalg.norm(edges, axis=1) if repeat else uvs,
        colours=np.ones((4, 3)),
        faces=np.array([[0, 1, 2], [0, 2, 3]]),
        texture=texture,
    )


def _painted(positions: Vector, normals: Vector, faces: ArrayLike, colour: ArrayLike) -> Part:
    colours = np.broadcast_to(np.asarray(colour, float), positions.shape)
    return Part(positions, normals, np.zeros((len(positions), 2)), colours, np.asarray(faces))


def _turned(profile: Sequence[tuple[float, float]] | Vector, colour: ArrayLike) -> Part:
    """A (radius, height) outline, turned about the vertical axis."""
    mesh = trimesh.creation.revolve(np.asarray(profile, float), sections=SECTIONS)
    positions, normals = mesh.vertices @ Z_UP_TO_Y_UP.T, mesh.vertex_normals @ Z_UP_TO_Y_UP.T
    return _painted(positions, normals, mesh.faces, colour)


def _ball(radius: float, centre: ArrayLike, colour: ArrayLike) -> Part:
    angles = np.linspace(0, np.pi, 9)
    ball = _turned(radius * np.column_stack([np.sin(angles), -np.cos(angles)]), colour)
    return replace(ball, positions=ball.positions + np.asarray(centre))


def apple(rng: Generator) -> Model:
    skin = rng.choice([(0.72, 0.08, 0.08), (0.8, 0.15, 0.12), (0.5, 0.72, 0.15)])
    outline = [(0, 6), (14, 0), (28, 10), (39, 32), (42, 52), (35, 70), (20, 77), (0, 67)]
    stalk = box((0.005, 0.026, 0.005), (0, 0.078, 0), (0.25, 0.15, 0.05))
    return assemble([_turned(np.array(outline) / 1000, skin), stalk])


def orange(rng: Generator) -> Model:
    peel = _ball(0.043, (0, 0, 0), (1.0, rng.uniform(0.45, 0.58), 0.04))
    return assemble([peel, _ball(0.004, (0, 0.041, 0), (0.3, 0.35, 0.1))])


def banana(rng: Generator) -> Model:
    outline = [(0, -100), (6, -98), (15, -80), (19, -50), (20, -15), (20, 15), (19, 45), (14, 72)]
    straight = _turned(np.array([*outline, (6, 88), (5, 108), (0, 110)]) / 1000, WHITE)
    across, along, up = straight.positions.T
    bend = rng.uniform(0.1, 0.16)
    radius, angle = bend + across, along / bend
    mesh = trimesh.Trimesh(
        np.column_stack([radius * np.sin(angle), up, radius * np.cos(angle)]),
        straight.faces,
        process=False,
    )
    peel = np.where(np.abs(along[:, None]) > 0.095, (0.3, 0.22, 0.08), (0.96, 0.83, 0.18))
    return assemble([_painted(mesh.vertices, mesh.vertex_normals, mesh.faces, peel)])


def bowl(rng: Generator) -> Model:
    radius, height = rng.uniform(0.075, 0.11), rng.uniform(0.055, 0.08)
    outside = np.array([(0, 0), (0.45, 0), (0.5, 0.1), (0.75, 0.35), (0.92, 0.68), (1, 1)])
    inside = np.array([(1, 1), (0.95, 1), (0.86, 0.68), (0.68, 0.38), (0.4, 0.17), (0, 0.12)])
    glaze = textures.random_colour(rng, (0, 0.8), (0.5, 1))
    return assemble(
        [_turned(outside * (radius, height), glaze), _turned(inside * (radius, height), WHITE)]
    )


def wine_glass(rng: Generator) -> Model:
    glass = (0.78, 0.86, 0.9)
    wine = rng.choice(np.array([glass, (0.45, 0.05, 0.14), (0.88, 0.82, 0.5)]))
    sections: list[tuple[ArrayLike, ArrayLike]] = [
        ([(0, 0), (36, 0), (36, 3), (6, 9), (5, 80), (12, 90)], glass),
        ([(12, 90), (32, 104), (42, 125), (43, 140), (0, 140)], wine),
        ([(43, 140), (41, 165), (34, 198), (32, 198), (39, 165), (41, 140)], glass),
    ]
    return assemble([_turned(np.array(outline) / 1000, colour) for outline, colour in sections])


def cake(rng: Generator) -> Model:
    radius, height = rng.uniform(0.1, 0.13), rng.uniform(0.07, 0.1)
    icing = tuple(rng.choice(np.array([(0.3, 0.16, 0.09), (0.97, 0.92, 0.8), (0.96, 0.65, 0.72)])))
    sponge = (0.85, 0.65, 0.35)
    layers = [
        _turned([(radius, height * layer / 4), (radius, height * (layer + 1) / 4)], colour)
        for layer, colour in enumerate([sponge, icing, sponge, icing])
    ]
    top = _turned([(radius, height), (0.95 * radius, height + 0.005), (0, height + 0.005)], icing)
    cherries = [
        _ball(0.012, (0.75 * radius * x, height + 0.013, 0.75 * radius * z), (0.75, 0.05, 0.1))
        for x, z in ((np.sin(angle), np.cos(angle)) for angle in np.arange(8) * np.pi / 4)
    ]
    return assemble([*layers, top, *cherries])


def book(rng: Generator) -> Model:
    width, height, depth = rng.uniform((0.13, 0.02, 0.2), (0.18, 0.045, 0.25))
    colour = textures.random_colour(rng, (0.3, 0.9), (0.3, 0.9))
    cover = textures.book_cover(rng, colour)
    return assemble(
        [
            box((width - 0.006, height - 0.006, depth - 0.008), (0, height / 2, 0), WHITE),
            box((width, 0.003, depth), (0, 0.0015, 0), colour),
            box((0.004, height - 0.001, depth), (0.002 - width / 2, height / 2, 0), colour),
            panel((-width / 2, height, depth / 2), (width, 0, 0), (0, 0, -depth), cover),
        ]
    )


def keyboard(rng: Generator) -> Model:
    case, caps = rng.choice(np.array([(0.06, 0.26), (0.55, 0.92), (0.7, 0.12)])).tolist()
    key = box((0.019, 0.008, 0.019), (0, 0.016, 0), [caps] * 3)
    keys = [
        replace(key, positions=key.positions + np.array([column - 8, 0, row - 2]) * 0.025)
        for row in range(5)
        for column in range(17)
        if column != 13 and not (row == 4 and 3 <= column <= 8)
    ]
    space = box((0.144, 0.008, 0.019), (-0.0625, 0.016, 0.05), [caps] * 3)
    return assemble([box((0.44, 0.012, 0.145), (0, 0.006, 0), [case] * 3), space, *keys])


def mouse(rng: Generator) -> Model:
    shade = rng.choice([0.1, 0.25, 0.6, 0.9])
    dome = _turned([(0, 0), (0.95, 0), (1, 0.25), (0.88, 0.6), (0.55, 0.9), (0, 1)], [shade] * 3)
    trim = [0.75 if shade < 0.5 else 0.1] * 3
    wheel = box((0.2, 0.3, 0.3), (0, 0.88, -0.45), trim)
    seam = box((0.9, 0.1, 0.04), (0, 0.94, -0.1), trim)
    return assemble([dome, wheel, seam], (0.068, 0.038, 0.115))


def counter_sink(rng: Generator) -> Model:
    """A basin that stands on the worktop, with its tap."""
    width, depth, height = rng.uniform((0.42, 0.32, 0.08), (0.52, 0.38, 0.12))
    colour, steel = [rng.choice([0.7, 0.95])] * 3, (0.55, 0.57, 0.6)
    ends = [box((0.025, height, depth), (x * width / 2, height / 2, 0), colour) for x in (-1, 1)]
    sides = [box((width, height, 0.025), (0, height / 2, z * depth / 2), colour) for z in (-1, 1)]
    bottom = box((width, 0.01, depth), (0, 0.005, 0), 0.8 * np.array(colour))
    drain = _turned([(0.03, 0.012), (0, 0.012)], (0.1, 0.1, 0.1))
    tap = [
        box((0.03, 0.28, 0.03), (0, 0.14, -depth / 2 - 0.02), steel),
        box((0.025, 0.025, 0.18), (0, 0.27, -depth / 2 + 0.06), steel),
        box((0.025, 0.04, 0.025), (0, 0.24, -depth / 2 + 0.137), steel),
        box((0.14, 0.025, 0.025), (0, 0.17, -depth / 2 - 0.02), steel),
    ]
    return assemble([*ends, *sides, bottom, drain, *tap])


def wall_clock(rng: Generator) -> Model:
    radius = rng.uniform(0.13, 0.2)
    outline = np.array([(1.12, 0), (1.12, 0.25), (1, 0.25), (1, 0.15)]) * radius
    rim = _turned(outline, textures.random_colour(rng, (0, 0.8), (0.05, 0.7)))
    disc = _turned([(radius, 0.15 * radius), (0, 0.15 * radius)], (1, 1, 1))
    uvs = disc.positions[:, ::2] / (2 * radius) + 0.5
    face = replace(disc, uvs=uvs, texture=textures.clock_face(rng))
    return assemble(
        [
            replace(
                part, positions=part.positions @ Z_UP_TO_Y_UP, normals=part.normals @ Z_UP_TO_Y_UP
            )
            for part in (rim, face)
        ]
    )


def picture(rng: Generator) -> Model:
    width, height = rng.uniform((0.4, 0.4), (0.9, 0.7))
    wood = np.array([0.6, 0.42, 0.25]) * rng.uniform(0.5, 1.4)
    frame = box((width + 0.05, height + 0.05, 0.03), (width / 2, height / 2, -0.017), wood)
    canvas = panel((0, 0, 0), (width, 0, 0), (0, height, 0), textures.painting(rng))
    return assemble([frame, canvas])


def rug(rng: Generator) -> Model:
    pile = panel((0, 0.003, 1.5), (2.2, 0, 0), (0, 0, -1.5), textures.rug(rng))
    return assemble([pile, box((2.2, 0.001, 1.5), (1.1, 0, 0.75), WHITE)])


def window(rng: Generator) -> Model:
    width, height = rng.uniform((0.9, 1.0), (1.6, 1.25))
    view = panel((0, 0, -0.02), (width, 0, 0), (0, height, 0), textures.outdoors(rng))
    posts = [box((0.06, height, 0.05), (x, height / 2, 0), WHITE) for x in (0, width / 2, width)]
    rails = [
        box((width + 0.08, 0.06, 0.06), (width / 2, y, 0), WHITE) for y in (0, 0.7 * height, height)
    ]
    return assemble([replace(view, glow=Glow.BY_DAY), *posts, *rails])


def shell(rng: Generator, size: Vector, tiled: bool) -> Model:
    """The floor, walls, skirting boards and ceiling of a room."""
    width, height, depth = size
    corners = np.array([[-1, 0, -1], [1, 0, -1], [1, 0, 1], [-1, 0, 1]]) * size / 2
    paint = textures.wall(rng, tiled and rng.random() < 0.6)
    parts = [
        panel(corners[3], (width, 0, 0), (0, 0, -depth), textures.floor(rng, tiled), repeat=True),
        box((width, 0.01, depth), (0, height + 0.005, 0), WHITE),
    ]
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        parts.append(panel(start, end - start, (0, height, 0), paint, repeat=True))
        skirting = np.abs(end - start) + np.array([0.01, 0.08, 0.01])
        parts.append(box(skirting, (start + end) / 2 + np.array([0, 0.04, 0]), WHITE))
    return assemble(parts)
