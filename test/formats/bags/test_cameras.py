"""Bags with several cameras, or with topics that are not ours."""

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.recordings import CLASSES, detections_at, header, image_at, record, truth_at

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.types import make
from augpod_ros.formats.core import messages
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames

THEORA = "theora_image_transport/msg/Packet"


def test_one_camera_of_a_stereo_pair_takes_neither_truth_nor_detections_of_the_other(tmp_path):
    left = image_at(1, 0)
    left.header.frame_id = "left"
    content = [("/left/image", left), ("/right/image", image_at(1, 1))]
    content += [("/right/ground_truth", truth_at(1, 1)), ("/detections", detections_at(1, 1))]
    bag = record(tmp_path / "bag", content)
    ((right, found),) = pair_detections(open_frames(bag, image_topic="/right/image"), bag)
    assert right.truth and len(found) == 1
    frames = open_frames(bag, image_topic="/left/image")
    assert [frame.truth for frame in frames] == [None]
    with pytest.raises(InputError, match=r"detected in /right/image, but .* of /left/image"):
        list(pair_detections(frames, bag))


def with_theora(path, *others):
    store = get_typestore(Stores.ROS2_HUMBLE)
    store.register(get_types_from_msg("std_msgs/Header header", THEORA))
    return record(path, [("/image/theora", store.types[THEORA](header(1))), *others], store=store)


@pytest.mark.parametrize("topic", [None, "/image/theora"])
def test_a_camera_of_an_unknown_type_is_named(tmp_path, topic):
    with pytest.raises(InputError, match=f"/image/theora has the type {THEORA}.*republish"):
        open_frames(with_theora(tmp_path / "bag"), image_topic=topic)


@pytest.mark.parametrize(("readable", "is_named"), [("/image", False), ("/thermal/image", True)])
def test_it_is_named_also_when_another_camera_is_taken(tmp_path, readable, is_named, caplog):
    open_frames(with_theora(tmp_path / "bag", (readable, image_at(1, 0))))
    assert (THEORA in caplog.text) == is_named


def test_recorded_tracks_are_scored_when_named(tmp_path):
    (seen,) = detections_at(1, 4).detections
    shared = ("class_id", "class_name", "label_probs", "top_left", "bottom_right")
    nothing = make("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=0.0)
    fields = {name: getattr(seen, name) for name in shared}
    fields |= dict.fromkeys(("position", "velocity", "size"), nothing)
    fields |= dict.fromkeys(("position_covariance", "velocity_covariance"), np.zeros(9))
    fields |= {"id": "12", "existence": 0.75, "unseen_for": 0.0, "has_position": False}
    track = make("augpod_ros/msg/Track", pixel_velocity=np.zeros(4), **fields)
    fields = {"image_width": 32, "image_height": 24, "class_names": list(CLASSES), "result_age": 0}
    fields |= {"calibrated": True, "clear_view": True, "view_problem": "", "position_frame": ""}
    tracks = make(
        messages.TRACKS, header=header(1), tracks=[track], camera_position=nothing, **fields
    )
    content = [("/image", image_at(1, 0)), ("/detections", detections_at(1, 0))]
    bag = record(tmp_path / "bag", [*content, ("/tracks", tracks)])
    ((_, plain),), ((_, found),) = (
        pair_detections(open_frames(bag), bag, topic=t) for t in (None, "/tracks")
    )
    assert (plain.boxes[0, 0], found.boxes[0, 0], found.track_ids[0]) == (0, 4, 12)
