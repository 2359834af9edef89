from contextlib import closing

import numpy as np
import pytest
from support.unrealcv_server import box_distance

pytest.importorskip("trimesh")
pytest.importorskip("moderngl")

from augpod_ros.virtual import shapes
from augpod_ros.virtual.labels import MIN_PIXELS, truth_from_numbers
from augpod_ros.virtual.meshes import assemble
from augpod_ros.virtual.optics import Lighting, Pose, pinhole
from augpod_ros.virtual.renderer import Renderer
from augpod_ros.virtual.scene import Item, Room
from augpod_ros.virtual.viewpoints import overview

DAY = Lighting.random(np.random.default_rng(0), night=False)
POSE = Pose(np.array([0.7, 1.3, 1.9]), np.array([-0.1, 0.5, 0.0]))


def standing(model, position):
    return Item(model, "book", np.ones(3), np.ones(3), np.array(position, float))


def box_room(*boxes):
    size = np.array([6, 2.6, 5.0])
    shell = standing(shapes.shell(np.random.default_rng(0), size, False), (0, 0, 0))
    items = [
        standing(assemble([shapes.box(extent, (0, 0, 0), (1, 0, 0))]), position)
        for extent, position in boxes
    ]
    return Room("test", size, tuple(items), (shell,), np.array([0, 2.5, 0]), np.array([0, 1, 2]))


def rays(camera, pose):
    rows, columns = np.indices((camera.height, camera.width))
    pixels = np.dstack([columns, rows, np.ones_like(rows)])
    return pixels @ np.linalg.inv(camera.matrix).T @ pose.rotation


def test_up_is_up_and_right_is_right():
    towards_minus_z = Pose(np.zeros(3), np.array([0, 0, -1.0]))
    assert towards_minus_z.to_optical(np.array([1.0, 2, -3])) == pytest.approx([1, -2, 3])


@pytest.mark.parametrize("size", [(160, 120), (99, 131)])
def test_masks_and_depth_equal_ray_casting(opengl, size):
    room = box_room(((0.8, 0.9, 0.5), (-0.2, 0, -0.4)), ((0.3, 0.6, 0.3), (0.1, 0, 0.4)))
    camera = pinhole(*size)
    with closing(Renderer(camera)) as renderer:
        drawing = renderer.draw(room, POSE, DAY)
    distances = np.array([box_distance(POSE.eye, rays(camera, POSE), i.bounds) for i in room.items])
    assert np.isfinite(distances).all(axis=0).sum() > 100  # one box hides part of the other
    nearest = distances.min(axis=0)
    expected = np.where(np.isfinite(nearest), distances.argmin(axis=0) + 1, 0)
    # OpenGL rounds corners to 1/256 of a pixel, which can move an edge over a pixel's centre.
    assert (drawing.numbers != expected).sum() <= 2
    boxes = (expected > 0) & (drawing.numbers == expected)
    assert drawing.depth[boxes] == pytest.approx(nearest[boxes], abs=1e-3)
    is_red = drawing.light[:, :, 0] > 3 * drawing.light[:, :, 1].astype(int)
    assert (is_red == (drawing.numbers > 0)).all()


def test_things_cast_shadows(opengl):
    with closing(Renderer(pinhole(160, 120))) as renderer:
        empty = renderer.draw(box_room(), POSE, DAY)
        shaded = renderer.draw(box_room(((0.6, 0.05, 0.6), (0, 0.6, 0))), POSE, DAY)
    darker = shaded.light.sum(axis=2) < 0.8 * empty.light.sum(axis=2)
    assert 0.02 < (darker & (shaded.numbers == 0)).mean() < 0.3


def test_each_pixel_of_a_furnished_room_lies_on_its_object(opengl, rooms):
    camera = pinhole(160, 120)
    with closing(Renderer(camera)) as renderer:
        for room in rooms[:6]:
            pose = overview(room, 1.2)
            drawing = renderer.draw(room, pose, DAY)
            points = pose.eye + rays(camera, pose) * drawing.depth[:, :, None]
            assert drawing.numbers.any()
            for number, item in enumerate(room.items, start=1):
                seen = points[drawing.numbers == number]
                assert ((seen > item.bounds[0] - 0.01) & (seen < item.bounds[1] + 0.01)).all()
            inside = room.size / 2 - np.abs(points - room.size * (0, 0.5, 0))
            assert np.abs(inside.min(axis=2))[drawing.numbers == 0].max() < 0.01


def test_every_visible_object_with_a_class_is_labelled():
    numbers = np.zeros((40, 60), np.uint8)
    numbers[2:12, 5:25], numbers[20:30, 5:25], numbers[35, : MIN_PIXELS - 1] = 1, 2, 4
    truth = truth_from_numbers(numbers, ["cup", None, "bed", "fork"])
    assert [(item.class_name, item.box, item.is_crowd) for item in truth.objects] == [
        ("cup", (5, 2, 25, 12), False),
        ("fork", (0, 35, MIN_PIXELS - 1, 36), True),
    ]
