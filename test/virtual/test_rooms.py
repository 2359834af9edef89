from itertools import combinations, islice

import numpy as np
import pytest

pytest.importorskip("trimesh")

from augpod_ros.classes import CHALLENGE_CLASSES
from augpod_ros.virtual import driving
from augpod_ros.virtual.catalog import KINDS, credits_text
from augpod_ros.virtual.optics import pinhole
from augpod_ros.virtual.rooms import build_room
from augpod_ros.virtual.scene import yaw_matrix
from augpod_ros.virtual.viewpoints import ROBOT_RADIUS, clearance, look_at, overview

HUNG_ON_WALLS = {None, "clock", "television"}


def is_on_top(item, support):
    height = support.model.top[0] * support.scale[1]
    local = (item.position - support.position) @ yaw_matrix(support.yaw) / support.scale
    return np.isclose(item.position[1], height) and support.model.is_level_at(local[None])


def test_rooms_show_every_class(rooms):
    assert {item.label for room in rooms for item in room.items} == {*CHALLENGE_CLASSES, None}


def test_things_are_inside_and_apart(rooms):
    for room in rooms:
        for item in room.items:
            assert (np.abs(item.corners) <= room.size * (0.5, 1, 0.5)).all()
        for first, second in combinations(room.items, 2):
            low = np.maximum(first.bounds[0], second.bounds[0])
            high = np.minimum(first.bounds[1], second.bounds[1])
            assert (high - low < 1e-5).any() or is_on_top(second, first)


def test_nothing_floats(rooms):
    raised = [
        (room, item)
        for room in rooms
        for item in room.items
        if item.position[1] > 0 and item.label not in HUNG_ON_WALLS
    ]
    assert len(raised) > 100
    for room, item in raised:
        standing = [other for other in room.items if other.position[1] == 0]
        below = [
            other
            for other in standing
            if (np.abs(item.position - other.position) < np.ptp(other.bounds, axis=0) / 2)[
                ::2
            ].all()
        ]
        assert any(is_on_top(item, other) for other in below), item.label


@pytest.mark.parametrize(
    ("label", "lowest", "highest"),
    [("cup", 0.05, 0.2), ("chair", 0.7, 1.3), ("person", 1.4, 2), ("cell phone", 0.005, 0.03)],
)
def test_things_are_upright_and_life_size(rooms, label, lowest, highest):
    heights = [item.size[1] for room in rooms for item in room.items if item.label == label]
    assert lowest < min(heights) <= max(heights) < highest


def test_no_room_is_in_both_splits(catalog, rooms):
    training = [build_room(catalog, "train", 7, index) for index in range(6)]
    assert {round(room.size[0] * 100) % 2 for room in training} == {0}
    assert {round(room.size[0] * 100) % 2 for room in rooms} == {1}


def test_credits_name_each_model_with_its_author_and_licence(furniture):
    text = credits_text(furniture)
    assert all(f"({name})" in text for kind in KINDS.values() for name in kind.models)
    heading = next(part for part in text.split("\n\n") if "bath_jay_hardy) by Jay-Artist" in part)
    assert heading.startswith("Creative Commons Attribution 3.0")


def test_a_drive_is_smooth_and_keeps_off_the_furniture(rooms):
    rng, rate = np.random.default_rng(0), 10
    for room in rooms[:6]:
        poses = [look_at(room, item, 1.2, pinhole(64, 48), rng) for item in room.items]
        stops = [driving.Stop(pose, index) for index, pose in enumerate(poses) if pose]
        drive = list(islice(driving.tour(room, stops, rate), 400))
        eyes = np.array([pose.eye for pose in drive])
        speeds = np.linalg.norm(np.diff(eyes, axis=0), axis=1) * rate
        looks = np.array([pose.rotation[2] for pose in drive])
        turns = np.linalg.norm(np.diff(looks, axis=0), axis=1) * rate
        assert speeds.sum() / rate > 3
        assert speeds.max() <= 1.5 * driving.SPEED
        assert turns.max() <= 1.5 * driving.TURN_RATE
        assert clearance(room, eyes[:, ::2]).min() > 0.75 * ROBOT_RADIUS
        assert eyes[:, 1] == pytest.approx(1.2)


def test_a_robot_with_one_stop_stays_there(rooms):
    pose = overview(rooms[0], 0.9)
    for later in islice(driving.tour(rooms[0], [driving.Stop(pose, 0)], 5), 12):
        assert later.eye == pytest.approx(pose.eye)
        assert later.rotation == pytest.approx(pose.rotation)
