from dataclasses import replace

import numpy as np
import pytest
from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
from support.recordings import frame, image_at, record, record_ros1

from augpod_ros.formats.bags.types import make
from augpod_ros.formats.core import messages
from augpod_ros.formats.datasets import write_bag
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Camera
from augpod_ros.world.transform_buffer import TransformBuffer
from augpod_ros.world.transforms import Transform

MS, SECOND, UPRIGHT = 10**6, 10**9, (0, 0, 0, 1)


def depth_at(stamp, millimetres, frame_id="eye", encoding="16UC1"):
    values = np.broadcast_to(millimetres, (24, 32)).astype(np.uint16)
    return messages.image_message(
        make, messages.header_message(make, stamp, frame_id), values, encoding
    )


def info(focal, distortion=()):
    matrix = np.array([[focal, 0, 15.5], [0, focal, 11.5], [0, 0, 1]], float)
    camera = Camera(32, 24, matrix, distortion)
    return messages.camera_message(make, messages.header_message(make, 0, ""), camera)


def tf(parent, child, stamp, x):
    return messages.transforms_message(make, [Transform(parent, child, stamp, (x, 0, 0), UPRIGHT)])


def read(path, content, **choices):
    return list(open_frames(record(path / "bag", content), with_geometry=True, **choices))


def millimetres(frames):
    return [None if item.depth is None else round(item.depth[0, 0] * 1000) for item in frames]


def test_each_frame_gets_the_nearest_depth_within_the_nodes_tolerance(tmp_path, caplog):
    content = [("/image", image_at(n * 100 * MS, n)) for n in range(1, 6)]
    content += [
        ("/depth", depth_at(ms * MS, ms)) for ms in (10, 20, 85, 105, 181, 10**7, 321, 400, 520)
    ]
    assert millimetres(read(tmp_path, content)) == [105, 181, None, 400, 520]
    assert "1 of 5 frames go without /depth" in caplog.text and "0.021 s" in caplog.text


def test_bad_depth_and_camera_info_cost_no_frame(tmp_path, caplog):
    short = depth_at(2, 7)
    short.data = short.data[:100]
    content = [("/image", image_at(n, n)) for n in (1, 2, 3)]
    content += [("/depth", message) for message in (depth_at(1, 5), short, depth_at(3, 9))]
    assert millimetres(read(tmp_path, content)) == [5, None, 9]
    assert "1 of 3 frames go without /depth" in caplog.text


@pytest.mark.parametrize("camera", [info(np.nan), info(30, (np.inf, 0, 0, 0, 0))])
def test_camera_info_that_is_not_finite_is_left_out(tmp_path, caplog, camera):
    (only,) = read(tmp_path, [("/image", image_at(1, 0)), ("/camera_info", camera)])
    assert only.camera is None and "holds NaN" in caplog.text


def test_of_all_that_a_driver_offers_the_sound_and_aligned_depth_is_taken(tmp_path, caplog):
    empty = {"format": "rgb8; compressedDepth", "data": np.zeros(0, np.uint8)}
    content = [
        ("/cam/color/image_raw", image_at(1, 0)),
        (
            "/cam/color/image_raw/compressedDepth",
            make(messages.COMPRESSED_IMAGE, header=depth_at(1, 0).header, **empty),
        ),
        ("/cam/depth/image_rect_raw", depth_at(1, 1, "other")),
        ("/cam/aligned_depth_to_color/image_raw", depth_at(1, 2)),
        ("/cam/aligned_infra_to_color/image_raw", depth_at(1, 3)),
    ]
    assert millimetres(read(tmp_path, content)) == [2]
    assert not caplog.messages


def test_another_cameras_depth_and_camera_info_are_not_borrowed(tmp_path):
    content = [(f"/{name}/image", image_at(1, 0)) for name in ("front", "rear")]
    content += [("/rear/depth", depth_at(1, 5)), ("/rear/camera_info", info(30))]
    (front,) = read(tmp_path, content, image_topic="/front/image")
    assert front.depth is None and front.camera is None


@pytest.mark.parametrize(("name", "focal", "distortion"), [("raw", 30, 0.25), ("rect", 20, 0)])
def test_a_rectified_topic_gets_the_rectified_camera(tmp_path, name, focal, distortion):
    message = info(30, (0.25, 0, 0, 0, 0))
    message.p[[0, 5]] = 20
    (item,) = read(tmp_path, [(f"/image_{name}", image_at(1, 0)), ("/camera_info", message)])
    assert (item.camera.matrix[0, 0], sum(item.camera.distortion)) == (focal, distortion)


def post():
    """At 1 m and 3 m to the wall, in the columns right of the middle: x is 0 to 0.2 m at f = 20."""
    values = np.full((24, 32), 3000)
    values[:, 16:20] = 1000
    return values


def test_depth_is_moved_into_the_colour_camera(tmp_path, caplog):
    content = [("/color/image", image_at(1, 0)), ("/color/camera_info", info(40))]
    content += [("/depth/image", depth_at(1, post(), "left")), ("/depth/camera_info", info(20))]
    (item,) = read(tmp_path, [*content, ("/tf_static", tf("eye", "left", 0, 0.1))])
    assert np.flatnonzero(item.depth[12] == 1).tolist() == list(range(20, 28))
    assert not caplog.messages


def test_realsenses_own_units_and_extrinsics(tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)

    def old_info(focal):
        fields = vars(info(focal)).items()
        return store.types[messages.CAMERA_INFO](
            **{k.upper() if len(k) == 1 else k: v for k, v in fields}
        )

    colour, depth = "/device_0/sensor_1/Color_0", "/device_0/sensor_0/Depth_0"
    content = [
        (f"{colour}/image/data", image_at(1, 0)),
        (f"{colour}/info/camera_info", old_info(40)),
        (f"{colour}/tf/0", tf("", "", 0, 0.1).transforms[0].transform),
        (f"{depth}/image/data", depth_at(1, 10 * post(), encoding="mono16")),
        (f"{depth}/info/camera_info", old_info(20)),
        (f"{depth}/tf/0", tf("", "", 0, 0).transforms[0].transform),
        ("/device_0/sensor_0/option/Depth Units/value", make("std_msgs/msg/Float32", data=1e-4)),
    ]
    (item,) = open_frames(record_ros1(tmp_path / "a.bag", content), with_geometry=True)
    assert np.flatnonzero(np.isclose(item.depth[12], 1)).tolist() == list(range(20, 28))


def x_in_map(item):
    buffer = TransformBuffer()
    for transform in item.transforms:
        buffer.add(transform)
    return buffer.lookup("map", "eye", item.stamp_ns).translation[0]


@pytest.mark.parametrize("namespace", ["", "/robot"])
def test_each_frame_brings_its_own_tf_also_after_packing(augpod, tmp_path, namespace):
    """The robot drives at 1 m/s. One publisher dates ahead, and one has the wrong clock."""
    content = [(f"{namespace}/tf_static", tf("base", "eye", 0, 0.5))]
    for step in range(300):
        stamp = 100 * SECOND + step * 200 * MS
        news = [tf("odom", "base", stamp, step / 5), tf("map", "odom", stamp + SECOND, 100)]
        content += [(f"{namespace}/tf", m) for m in (*news, tf("map", "tag", 10**18 + step, 0))]
    times = [2.05, 2.1, 2.2, 31.5, 58.01]
    content += [(f"{namespace}/image", image_at(round((100 + t) * SECOND), 0)) for t in times]
    frames = read(tmp_path, [*content, ("/other/tf_static", tf("base", "eye", 0, 9))])
    assert augpod("pack", tmp_path / "bag", "--out", tmp_path / "packed").status == 0
    for items in (frames, list(open_frames(tmp_path / "packed", with_geometry=True))):
        assert list(map(x_in_map, items)) == pytest.approx([100.5 + t for t in times])
        assert max(len(item.transforms) for item in items) == 5
    with Reader(tmp_path / "packed") as reader:
        (static,) = reader.topics["/tf_static"].connections
    assert static.msgcount == 1
    assert static.ext.offered_qos_profiles[0].durability == QosDurability.TRANSIENT_LOCAL


def test_compact_depth_keeps_millimetres(tmp_path):
    depth = np.array([[0, 0.0014, 1.2346, 70]], np.float32)
    write_bag([replace(frame(0), depth=depth)], tmp_path / "bag", compact_depth=True)
    (item,) = open_frames(tmp_path / "bag", with_geometry=True)
    assert item.depth[0] == pytest.approx([0, 0.001, 1.235, 0])


def test_without_stamps_depth_at_another_rate_is_not_paired(tmp_path, caplog):
    content = [("/image", image_at(0, 0))] * 3 + [("/depth", depth_at(0, 5))] * 2
    assert millimetres(read(tmp_path, content)) == [None] * 3
    assert "no stamps" in caplog.text
