from dataclasses import replace

import numpy as np
import pytest
import yaml
from PIL import Image
from rosbags.highlevel import AnyReader
from support.recordings import assert_same_truth, detections, frame, picture, truth

from augpod_ros.formats.datasets import write_bag, write_coco_dataset
from augpod_ros.formats.results import pair_detections, write_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Camera


@pytest.mark.parametrize("name", ["bag", "é #1?%41/bag", "one.mcap", "one.db3"])
@pytest.mark.parametrize("compressed", [False, True])
def test_a_packed_bag_gives_the_very_frames_of_the_dataset(tmp_path, name, compressed):
    camera = Camera(32, 24, np.diag([30.0, 31, 1]), (0.1, 0, 0, 0, 0))
    geometry = {"depth": np.full((24, 32), 1.25, np.float32), "camera": camera}
    frames = [frame(n, name=name, **geometry) for n, name in enumerate(["b.jpg", "a.png", "c.jpg"])]
    write_coco_dataset(frames, tmp_path / "set")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture(2, 24, 32)).save(tmp_path / "set/images/c.jpg", exif=exif)
    dataset = open_frames(tmp_path / "set", with_geometry=True)
    assert write_bag(dataset, tmp_path / name, compressed=compressed) == 3
    bag = open_frames(tmp_path / name, with_geometry=True)
    assert (bag.count, bag.class_names, bag.categories) == (
        3,
        dataset.class_names,
        dataset.categories,
    )
    for ours, theirs in zip(bag, dataset, strict=True):
        assert (ours.name, ours.image_id) == (theirs.name, theirs.image_id)
        assert np.array_equal(ours.read_image(), theirs.read_image())
        assert_same_truth(ours.truth, theirs.truth)
        assert np.array_equal(ours.depth, theirs.depth)
        assert np.array_equal(ours.camera.matrix, camera.matrix)
        assert ours.camera.distortion == camera.distortion
    assert {path.name for path in tmp_path.iterdir()} == {"set", name.partition("/")[0]}


@pytest.mark.parametrize("stamps", [[9, 0, 9], [0, 0, 0]])
def test_frames_keep_their_order_whatever_their_stamps(tmp_path, stamps):
    write_bag([frame(n, stamp_ns=stamp) for n, stamp in enumerate(stamps)], tmp_path / "bag")
    read = [(f.stamp_ns, f.name, f.truth.boxes[0, 0]) for f in open_frames(tmp_path / "bag")]
    assert read == [(stamp, f"photo {n}.png", n) for n, stamp in enumerate(stamps)]


def test_each_frame_keeps_its_own_depth_when_stamps_repeat(tmp_path):
    depths = [np.full((24, 32), metres, np.float32) for metres in (1, 2, 3, 4)]
    frames = [frame(0, stamp_ns=n // 2, depth=depth) for n, depth in enumerate(depths)]
    write_bag(frames, tmp_path / "bag")
    read = open_frames(tmp_path / "bag", with_geometry=True)
    assert [item.depth[0, 0] for item in read] == [1, 2, 3, 4]


def test_humble_can_parse_the_metadata(tmp_path):
    write_bag([frame(0)], tmp_path / "bag")
    (metadata,) = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text()).values()
    assert metadata["storage_identifier"] == "sqlite3"  # it has no MCAP plugin by default
    for topic in metadata["topics_with_message_count"]:
        assert isinstance(topic["topic_metadata"]["offered_qos_profiles"], str)


def test_a_bag_carries_the_definitions_that_another_reader_needs(tmp_path):
    write_detections([(frame(3), detections(3))], tmp_path / "bag")
    with AnyReader([tmp_path / "bag"]) as reader:
        read = {c.topic: reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages()}
    assert read["/detections"].detections[0].top_left.x == 3
    assert read["/ground_truth"].objects[0].class_name == "cup"


@pytest.mark.parametrize("as_truth", [False, True])
def test_track_ids_of_truth_and_detections_come_back(tmp_path, as_truth):
    labels = truth(0)
    objects = (replace(labels.objects[0], track_id=7), labels.objects[1])
    pair = (
        frame(0, truth=replace(labels, objects=objects)),
        detections(0).with_track_ids(np.array([3])),
    )
    write_detections([pair], bag := tmp_path / "bag")
    frames = open_frames(None, truth=bag) if as_truth else open_frames(bag)
    ((item, found),) = pair_detections(frames, bag)
    assert [thing.track_id for thing in item.truth.objects] == [7, None]
    assert found.track_ids.tolist() == [3]
