import os
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest

from augpod_ros.classes import CHALLENGE_CLASSES
from augpod_ros.common.paths import PACKAGE_DATA
from augpod_ros.formats.sources import open_frames
from augpod_ros.imaging.geometry import rays
from augpod_ros.truth import mask_from_runs
from augpod_ros.virtual.odometry import object_frame
from augpod_ros.world.transform_buffer import TransformBuffer

SMALL = ("--width", 160, "--height", 120)


@pytest.fixture
def render(augpod, opengl, furniture, tmp_path):
    def run(name, *flags):
        outcome = augpod("render", "--out", tmp_path / name, *SMALL, *flags)
        assert outcome.status == 0, outcome.err
        return list(open_frames(tmp_path / name, with_geometry=True))

    return run


def brightness(frame):
    return frame.read_image().max(axis=2).mean()


def masks(frame):
    return [(item.class_name, item.mask_runs.tolist()) for item in frame.truth.objects]


def test_a_dataset_has_three_heights_by_day_and_night(render, tmp_path):
    frames = render("views", "--frames", 10, "--night", 0.5, "--depth")
    words = [frame.name.removesuffix(".jpg").split("-") for frame in frames]
    assert {name[-2] for name in words} == {"tall", "medium", "short"}
    assert {name[-1] for name in words} == {"day", "night"}
    for frame, name in zip(frames, words, strict=True):
        assert 15 < brightness(frame) < 50 if name[-1] == "night" else brightness(frame) > 60
        assert frame.truth.class_names == CHALLENGE_CLASSES
        assert any(not item.is_crowd for item in frame.truth.objects)
        assert 0.1 < frame.depth.min() < frame.depth.max() < 8
        assert frame.camera.matrix[:2, 2] == pytest.approx([79.5, 59.5])
    assert "Creative Commons" in (tmp_path / "views/CREDITS.txt").read_text(encoding="utf-8")


def test_frames_depend_on_the_seed_and_split_but_not_on_workers(render):
    flags = ("--frames", 4, "--views-per-room", 2, "--image-format", "png")
    one, two = (render(f"{count}", *flags, "--workers", count) for count in (1, 2))
    assert [masks(frame) for frame in one] == [masks(frame) for frame in two]
    assert np.array_equal([f.read_image() for f in one], [f.read_image() for f in two])
    assert masks(render("seed", "--frames", 1, "--seed", 1)[0]) != masks(one[0])
    assert masks(render("split", "--frames", 1, "--split", "test")[0]) != masks(one[0])


def test_a_drive_repeats_by_night(render, tmp_path):
    frames = render("drive.mcap", "--drive", "--frames", 8, "--rate", 2, "--room", 5)
    assert np.diff([frame.stamp_ns for frame in frames]).tolist() == [500_000_000] * 7
    assert not np.array_equal(frames[0].depth, frames[3].depth)
    for day, night in zip(frames[:4], frames[4:], strict=True):
        assert brightness(night) < 50 < brightness(day)
        assert masks(day) == masks(night)
        assert np.array_equal(day.depth, night.depth)
        assert night.camera.width == 160
    assert (tmp_path / "drive.mcap.CREDITS.txt").is_file()


def test_a_drives_tf_puts_each_objects_pixels_where_it_stands(render):
    frames = render("drive", "--drive", "--frames", 24, "--rate", 2, "--night", 0)
    paths = defaultdict(list)
    for frame in frames:
        buffer = TransformBuffer()
        for transform in frame.transforms:
            buffer.add(transform)
        for item in frame.truth.objects:
            rows, columns = mask_from_runs(item.mask_runs, 160, 120).nonzero()
            points = rays(frame.camera, np.column_stack([columns, rows]) + 0.5)
            points *= frame.depth[rows, columns, None]
            name = object_frame(item.track_id)
            points = buffer.lookup(name, frame.frame_id, frame.stamp_ns).apply(points)
            reach = 0.2 if item.class_name in ("cup", "apple", "orange", "bowl") else 1.5
            assert np.linalg.norm(points, axis=1).max() < reach
            place = buffer.lookup("odom", name, frame.stamp_ns).translation
            assert place[2] + points[:, 2].min() > -0.02  # z is up, and the floor is at 0
            paths[item.track_id, item.class_name].append(place)
    assert len(paths) == len(dict(paths.keys()))  # an identity keeps its class
    ((_, moving),) = [key for key, path in paths.items() if np.ptp(path, axis=0).any()]
    assert moving == "person"


def test_the_embedded_drive_is_small_labelled_and_credited():
    folder = PACKAGE_DATA / "drive"
    assert sum(file.stat().st_size for file in folder.iterdir()) < 3_000_000
    frames = list(open_frames(folder, with_geometry=True))
    assert [brightness(frame) < 50 for frame in frames] == [False] * 40 + [True] * 40
    assert all(frame.truth.objects and frame.camera and frame.depth.any() for frame in frames)
    assert all(item.track_id for frame in frames for item in frame.truth.objects)
    assert all({"base_link", "object_22"} <= {t.child for t in f.transforms} for f in frames)
    assert "Creative Commons" in (folder / "CREDITS.txt").read_text(encoding="utf-8")


def test_an_existing_output_is_kept(augpod, furniture, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "already exists" in augpod("render", "--out", tmp_path).err
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_missing_furniture_names_the_package(augpod, tmp_path):
    pytest.importorskip("trimesh")
    pytest.importorskip("moderngl")
    outcome = augpod("render", "--out", tmp_path / "out", "--furniture", tmp_path)
    assert outcome.status == 1
    assert "sweethome3d-furniture" in outcome.err
    assert not any(tmp_path.iterdir())


def test_missing_egl_names_the_packages(opengl, furniture, tmp_path):
    outcome = subprocess.run(
        [
            sys.executable,
            "-m",
            "augpod_ros.cli",
            "render",
            "--out",
            tmp_path / "out",
            "--workers=2",
        ],
        env=os.environ | {"GLCONTEXT_LINUX_LIBEGL": str(tmp_path / "absent.so")},
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 1
    assert len(outcome.stderr.splitlines()) == 1
    assert "libegl1" in outcome.stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--frames", 0), "frames must be"),
        (("--width", 100_000), "width must be"),
        (("--split", "val"), "unknown split"),
        (("--level", "level.yaml"), "go together"),
    ],
)
def test_bad_flags(augpod, tmp_path, flags, message):
    assert message in augpod("render", "--out", tmp_path / "out", *flags).err
