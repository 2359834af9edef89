"""Each rule is tf2's, from its cache.cpp and buffer_core.cpp, unless the test says otherwise."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from augpod_ros.errors import InputError
from augpod_ros.world.transform_buffer import LateTransform, MissingTransform, TransformBuffer
from augpod_ros.world.transforms import Rigid, Transform

SECOND = 1_000_000_000
EPOCH = 1_800_000_000 * SECOND  # a float cannot hold such stamps to the nanosecond


def link(parent, child, seconds=None, x=0.0, degrees=0.0):
    half = math.radians(degrees) / 2
    stamp = 0 if seconds is None else EPOCH + round(seconds * SECOND)
    turn = (0.0, 0.0, math.sin(half), math.cos(half))
    return Transform(parent, child, stamp, (x, 0.0, 0.0), turn, static=seconds is None)


def filled(*transforms):
    buffer = TransformBuffer()
    for transform in transforms:
        buffer.add(transform)
    return buffer


def pose(buffer, target, source, seconds=None):
    """x, y and the heading in degrees."""
    rigid = buffer.lookup(target, source, 0 if seconds is None else EPOCH + round(seconds * SECOND))
    heading = math.degrees(math.atan2(rigid.rotation[1, 0], rigid.rotation[0, 0]))
    return pytest.approx((*rigid.translation[:2], heading), abs=1e-9)


def test_each_link_is_interpolated_before_they_are_joined():
    late, early = link("odom", "base", 4, x=4, degrees=120), link("odom", "base", 0)
    buffer = filled(late, early, link("/base", "/camera", x=1))
    assert pose(buffer, "odom", "/camera", 3) == (3, 1, 90)
    assert pose(buffer, "camera", "odom", 3) == (-1, 3, -90)
    assert pose(buffer, "odom", "camera", 0) == (1, 0, 0)


def test_turns_take_the_short_way():
    buffer = filled(link("odom", "base", 0, degrees=170), link("odom", "base", 4, degrees=-170))
    assert pose(buffer, "odom", "base", 1) == (0, 0, 175)


def test_any_two_frames_of_a_tree_agree_with_its_poses():
    random, buffer = np.random.default_rng(0), TransformBuffer()
    poses = [np.eye(4)]
    for child in range(1, 12):
        parent, step = random.integers(child), np.eye(4)
        step[:3, :3] = Rotation.from_rotvec(random.normal(size=3)).as_matrix()
        step[:3, 3] = random.normal(size=3)
        poses.append(poses[parent] @ step)
        buffer.add(Rigid(step[:3, :3], step[:3, 3]).stamped(f"{parent}", f"{child}", EPOCH))
    for target, source in random.integers(12, size=(40, 2)):
        found = buffer.lookup(f"{target}", f"{source}", EPOCH)
        expected = np.linalg.solve(poses[target], poses[source])[:3]
        np.testing.assert_allclose(np.c_[found.rotation, found.translation], expected, atol=1e-9)


def test_nothing_is_extrapolated_by_a_nanosecond():
    buffer = filled(link("odom", "base", 0), link("odom", "base", 1), link("base", "camera"))
    with pytest.raises(
        LateTransform, match=r"from 'camera' to 'odom'.*'odom' -> 'base' is .* behind"
    ):
        buffer.lookup("odom", "camera", EPOCH + SECOND + 1)
    with pytest.raises(MissingTransform, match="'odom' -> 'base' starts") as caught:
        buffer.lookup("odom", "camera", EPOCH - 1)
    assert not isinstance(caught.value, LateTransform)


def test_a_stale_link_above_the_shared_ancestor_does_not_matter():
    buffer = filled(link("map", "odom", 0), link("odom", "a", 5, x=1), link("odom", "b", 5, x=3))
    assert pose(buffer, "a", "b", 5) == (2, 0, 0)
    assert pose(buffer, "unheard of", "unheard of", 5) == (0, 0, 0)


def test_stamp_zero_is_the_newest_moment_that_all_links_have():
    odometry = [link("odom", "base", seconds, x=seconds) for seconds in (0, 8)]
    buffer = filled(*odometry, link("map", "odom", 2), link("base", "camera"))
    assert pose(buffer, "map", "camera") == (2, 0, 0)
    assert pose(buffer, "odom", "camera") == (8, 0, 0)


def test_a_change_of_parent_is_not_interpolated():
    buffer = filled(link("table", "cup", 0, x=1), link("hand", "cup", 2, x=5))
    assert pose(buffer, "table", "cup", 1) == (1, 0, 0)
    assert pose(buffer, "hand", "cup", 2) == (5, 0, 0)


def test_stamp_zero_takes_the_parents_of_its_moment():
    cup = link("table", "cup", 0, x=1), link("hand", "cup", 2, x=5)
    buffer = filled(*cup, link("room", "table"), link("room", "hand", 1, x=10))
    assert pose(buffer, "room", "cup") == (1, 0, 0)


def test_the_last_word_wins():
    buffer = filled(link("a", "b", 1, x=1), link("a", "b", 1, x=2))
    assert pose(buffer, "a", "b", 1) == (2, 0, 0)
    buffer.add(link("a", "b", x=3))
    assert pose(buffer, "a", "b", 99) == (3, 0, 0)
    buffer.add(link("a", "b", 1, x=4))
    with pytest.raises(LateTransform):
        pose(buffer, "a", "b", 99)


def test_history_is_bounded_and_unlike_tf2s_survives_a_jump_back():
    buffer = filled(link("base", "camera"), *(link("odom", "base", t, x=t) for t in range(100)))
    assert pose(buffer, "odom", "camera", 69) == (69, 0, 0)
    with pytest.raises(MissingTransform, match=r"starts 1\.000 s later"):
        pose(buffer, "odom", "camera", 68)
    buffer.add(link("odom", "base", 2, x=-1))
    assert pose(buffer, "odom", "camera", 2) == (-1, 0, 0)
    buffer.forget_moving()
    assert buffer.links("base", "camera") and not buffer.links("odom", "camera")


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ([], "nothing has come on /tf"),
        ([("odom_", "camera")], "no frame 'odom'; did you mean 'odom_'"),
        ([("odom", "base"), ("mount", "camera")], "separate trees, under 'mount' and 'odom'"),
        ([("odom", "base"), ("mount", "camera"), ("camera", "mount")], "a loop through 'mount'"),
    ],
)
def test_a_missing_transform_is_explained(links, cause):
    with pytest.raises(MissingTransform, match=f"from 'camera' to 'odom': .*{cause}"):
        pose(filled(*(link(*pair) for pair in links)), "odom", "camera", 0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"child": "/a"}, "two frames"),
        ({"parent": ""}, "two frames"),
        ({"translation": (math.nan, 0, 0)}, "NaN"),
        ({"rotation": (0, 0, 0, 0)}, "quaternion"),
        ({"rotation": (0, 0, 0, 1.006)}, "quaternion"),
    ],
)
def test_what_tf2_ignores_is_refused(change, cause):
    buffer = filled(replace(link("a", "b", x=1), rotation=(0, 0, 0, 1.004)))
    with pytest.raises(InputError, match=cause):
        buffer.add(replace(link("a", "b"), **change))
    assert pose(buffer, "a", "b", 0) == (1, 0, 0)
