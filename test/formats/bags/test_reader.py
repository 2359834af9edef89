import shutil
import sqlite3
import struct

import numpy as np
import pytest
from support.recordings import header, image_at, picture, record, record_ros1

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.types import make
from augpod_ros.formats.core import messages
from augpod_ros.formats.decoding import decoded
from augpod_ros.formats.sources import open_frames

ROS2_KINDS = [("sqlite3", None), ("sqlite3", "file"), ("sqlite3", "message"), ("mcap", None)]
ROS2_KINDS += [("mcap", "file"), ("mcap", "message"), ("mcap", "storage")]
KINDS = [*ROS2_KINDS, ("ros1", None), ("ros1", "bz2"), ("ros1", "lz4")]


def camera(numbers):
    return [("/cam/image_raw", image_at(1000 + number, number)) for number in numbers]


def recording(folder, kind, compression, numbers):
    """The bag, and the file in it that holds the messages."""
    if kind == "ros1":
        return (record_ros1(folder / "a.bag", camera(numbers), compression),) * 2
    bag = record(folder / "a", camera(numbers), kind, compression)
    return bag, next(bag.glob("a.*"))


def numbers_in(path):
    frames = list(open_frames(path))
    for frame in frames:
        assert frame.frame_id == "eye"
        assert np.array_equal(frame.read_image(), picture(frame.stamp_ns - 1000))
    return [frame.stamp_ns - 1000 for frame in frames]


@pytest.mark.parametrize(("kind", "compression"), KINDS)
def test_every_kind_opens_whole_bare_and_without_metadata(tmp_path, kind, compression, caplog):
    bag, file = recording(tmp_path, kind, compression, range(3))
    assert numbers_in(bag) == numbers_in(file) == [0, 1, 2]
    (file.parent / "metadata.yaml").unlink(missing_ok=True)
    assert numbers_in(file.parent.rename(tmp_path.with_name(f"{tmp_path.name} é#1?%41"))) == [
        0,
        1,
        2,
    ]
    assert not caplog.messages


@pytest.mark.parametrize(("kind", "compression"), KINDS)
def test_a_truncated_bag_gives_what_it_holds_and_says_how_much(tmp_path, kind, compression, caplog):
    bag, file = recording(tmp_path, kind, compression, range(200))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    found = numbers_in(bag)
    assert found == list(range(len(found)))
    assert 100 < len(found) < 140
    assert f"damaged; {len(found)}{'' if kind == 'ros1' else ' of 200'} messages" in caplog.text


def test_a_database_cut_before_the_pages_that_index_its_rows(tmp_path):
    _, file = recording(tmp_path, "sqlite3", None, range(800))
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 10])
    assert 70 < len(numbers_in(file)) < 80


def test_large_messages_are_salvaged_whole(tmp_path):
    sizes = range(30, 70)
    images = [messages.image_message(make, header(n), picture(n, n, 50), "rgb8") for n in sizes]
    file = record(tmp_path / "a", [("/image", image) for image in images]) / "a.db3"
    file.write_bytes(file.read_bytes()[:-5000])
    frames = list(open_frames(file))
    assert len(frames) >= 38
    for frame, size in zip(frames, sizes, strict=False):
        assert np.array_equal(frame.read_image(), picture(size, size, 50))


def test_an_mcap_without_its_summary_loses_nothing(tmp_path):
    _, file = recording(tmp_path, "mcap", "storage", range(5))
    content = file.read_bytes()
    (summary,) = struct.unpack_from("<Q", content, len(content) - 28)
    file.write_bytes(content[:summary] + bytes(4096))
    assert numbers_in(file) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("compression", [None, "lz4"])
def test_a_ros1_bag_that_was_never_closed(tmp_path, compression):
    _, file = recording(tmp_path, "ros1", compression, range(12))
    content = bytearray(file.read_bytes())
    at = content.index(b"index_pos=") + 10
    del content[struct.unpack_from("<Q", content, at)[0] :]
    content[at : at + 8] = bytes(8)
    last_size = content.rindex(b"size=") + 9
    content[last_size : last_size + 4] = bytes(4)
    file.with_suffix(".bag.active").write_bytes(content)
    assert numbers_in(file.with_suffix(".bag.active")) == list(range(12))


def test_a_damaged_chunk_costs_only_its_own_frames(tmp_path, caplog):
    _, file = recording(tmp_path, "ros1", "bz2", range(30))
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0xFF
    file.write_bytes(content)
    found = numbers_in(file)
    assert found[-1] == 29 and 24 <= len(found) < 30
    assert f"{30 - len(found)} of 30 messages on /cam/image_raw are damaged" in caplog.text


def test_messages_left_in_the_write_ahead_log_are_read(tmp_path):
    bag, file = recording(tmp_path, "sqlite3", None, [4])
    recorder = sqlite3.connect(file, isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute("INSERT INTO messages SELECT 2, topic_id, timestamp + 1, data FROM messages")
    crashed = shutil.copytree(bag, tmp_path / "crashed")
    recorder.close()
    assert numbers_in(crashed) == [4, 4]


@pytest.mark.parametrize("kind", ["sqlite3", "mcap"])
def test_split_files_are_read_in_numeric_order(tmp_path, kind, caplog):
    (tmp_path / "split").mkdir()
    for number in (10, 2, 1):
        _, file = recording(tmp_path / str(number), kind, None, [number])
        file.rename(tmp_path / "split" / f"run_{number}{file.suffix}")
    (tmp_path / "split" / f"run_11{file.suffix}").touch()  # opened just before the crash
    assert numbers_in(tmp_path / "split") == [1, 2, 10]
    assert "damaged; 3 messages are left" in caplog.text


def test_depth_and_our_own_pictures_are_not_the_camera(tmp_path):
    depth = messages.image_message(make, header(1000), np.ones((24, 32), np.uint16), "16UC1")
    others = [(name, image_at(1000, 9)) for name in ("/annotated_image", "/a/instance_masks")]
    bag = record(tmp_path / "a", [("/cam/aligned", depth), *others, *camera([0])])
    assert numbers_in(bag) == [0]
    (frame,) = open_frames(bag, with_geometry=True)
    assert frame.depth[0, 0] == np.float32(0.001)
    with pytest.raises(InputError, match=r"/cam/aligned.*depth image"):
        list(decoded(open_frames(bag, image_topic="cam/aligned")))


def test_several_cameras_are_listed(tmp_path):
    bag = record(tmp_path / "a", [("/left", image_at(1, 1)), ("/right", image_at(2, 2))])
    listing = r"/left \(1 messages\), /right"
    with pytest.raises(InputError, match=f"--image-topic: {listing}"):
        open_frames(bag)
    with pytest.raises(InputError, match=f"no image topic '/rihgt'; it has {listing}"):
        open_frames(bag, image_topic="/rihgt")
    assert [frame.stamp_ns for frame in open_frames(bag, image_topic="right")] == [2]


@pytest.mark.parametrize(
    ("name", "topic", "count"),
    [
        ("robologs_tiny.bag", "/dvs/image_raw", 4),
        ("robologs_tiny.bag", "/dvs1/image_raw", 3),
        ("fiducials_aruco_images.bag", None, 1),
        ("ait_images", None, 3),
    ],
)
def test_real_bags_read_the_same_with_and_without_their_index(shared, tmp_path, name, topic, count):
    path = shared / "data/bags" / name
    pictures = [frame.read_image() for frame in open_frames(path, image_topic=topic)]
    assert len(pictures) == count
    if path.is_file():
        (tmp_path / name).write_bytes(path.read_bytes()[:-10])
        salvaged = [frame.read_image() for frame in open_frames(tmp_path / name, image_topic=topic)]
        assert np.array_equal(salvaged, pictures)


@pytest.mark.parametrize(("topic", "cause"), [("image", "bytes"), ("compressed_image", "picture")])
def test_a_real_bag_of_broken_images_is_refused(shared, topic, cause):
    frames = open_frames(
        shared / "data/bags/rosbagsrs_mcap", image_topic=f"/test/sensor_msgs/{topic}"
    )
    with pytest.raises(InputError, match=f"rosbagsrs_mcap: /test/sensor_msgs/{topic}.*{cause}"):
        list(decoded(frames))
