import json
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.formats.datasets import write_bag
from augpod_ros.formats.sources import open_frames
from augpod_ros.imaging.geometry import CHI_SQUARED_90_3D
from augpod_ros.virtual.odometry import object_frame
from augpod_ros.world.transform_buffer import TransformBuffer

MODEL = ("--model", "uadet-tiny", "--precision", "float32")  # the same on every processor


@pytest.fixture(scope="module")
def day():
    return list(open_frames(DEMO_DRIVE, with_geometry=True))[:40]


@pytest.fixture
def track(augpod, tmp_path):
    def run(frames, *flags):
        write_bag(frames, tmp_path / "bag", overwrite=True)
        return augpod("track", tmp_path / "bag", "--positions", tmp_path / "p.json", *MODEL, *flags)

    return run


def written(folder):
    return json.loads((folder / "p.json").read_text())["positions"]


def test_furniture_stands_still_and_the_walker_walks_while_the_robot_drives(track, day, tmp_path):
    assert track(day, "--target-frame", "odom", "--out", tmp_path / "t.txt").status == 0
    still, off = defaultdict(list), defaultdict(list)
    for frame, result in zip(day, written(tmp_path), strict=True):
        assert (result["stamp_ns"], result["frame_id"]) == (frame.stamp_ns, "odom")
        tf = TransformBuffer.holding(frame.transforms)
        for item in result["tracks"]:
            truths = [o for o in frame.truth.objects if o.class_name == item["class"]]
            if truths and "position" in item:
                places = [tf.lookup("odom", object_frame(o.track_id), 0) for o in truths]
                gaps = [np.linalg.norm(p.translation - item["position"]) for p in places]
                off[item["class"]].append(min(gaps))
                velocity = np.array(item["velocity"])
                squared = velocity @ np.linalg.solve(item["velocity_covariance"], velocity)
                still[item["class"] == "person"].append(squared < CHI_SQUARED_90_3D)
    assert np.median(off["laptop"]) < 0.15 and np.median(off["person"]) < 0.5
    assert len(still[False]) > 60 and 0.85 < np.mean(still[False]) < 0.99
    assert np.mean(still[True]) < 0.75
    assert (tmp_path / "t.txt").stat().st_size


def test_a_frame_without_its_transform_is_named_and_gets_predictions(track, day, tmp_path, caplog):
    track([*day[:3], replace(day[3], transforms=())], "--target-frame", "odom")
    assert "1 of 4 frames could not be located" in caplog.text
    *_, before, last = written(tmp_path)
    assert not before["position_problem"] and "behind" in last["position_problem"]
    assert any("position" in item for item in last["tracks"])


def test_positions_are_in_the_optical_frame_by_default(track, day, tmp_path):
    for _ in range(2):  # our own file is replaced freely
        assert track([replace(frame, transforms=()) for frame in day[:3]]).status == 0
    last = written(tmp_path)[-1]
    assert last["frame_id"] == "camera_optical_frame"
    assert last["tracks"] and all(1 < item["position"][2] < 4 for item in last["tracks"])


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        ({}, ("--target-frame", "odon"), "did you mean 'odom'"),
        ({"depth": None}, (), "no depth image"),
        ({"camera": None}, (), "no CameraInfo"),
        ({}, ("--frame-rate", 3), "leave out --frame-rate"),
    ],
)
def test_what_cannot_be_placed_leaves_no_file(track, day, tmp_path, change, flags, cause):
    outcome = track([replace(frame, **change) for frame in day[:2]], *flags)
    assert outcome.status == 1 and cause in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


def test_another_file_is_kept(track, day, tmp_path):
    (tmp_path / "p.json").write_text("mine")
    assert "--overwrite" in track(day[:1]).err
    assert (tmp_path / "p.json").read_text() == "mine"
