import math
import sqlite3
from contextlib import closing
from types import SimpleNamespace as Fields

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from support.recordings import detections, detections_at, header, image_at, record, record_ros1

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.types import make
from augpod_ros.formats.core import messages
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames

POSE = "geometry_msgs/PoseWithCovariance pose"
# The fields of ObjectHypothesisWithPose, and those of Detection2D after its box.
OLD_LAYOUTS = {
    "noetic": (f"int64 id;float64 score;{POSE}", "sensor_msgs/Image source_img"),
    "foxy": (
        f"string id;float64 score;{POSE}",
        "sensor_msgs/Image source_img;bool is_tracking;string tracking_id",
    ),
    "galactic": (f"ObjectHypothesis hypothesis;{POSE}", "string id"),
}


def old_store(release):
    store = get_typestore(Stores.ROS1_NOETIC if release == "noetic" else Stores.ROS2_FOXY)
    result, rest = OLD_LAYOUTS[release]
    for name, fields in {
        "ObjectHypothesis": "string class_id;float64 score",
        "ObjectHypothesisWithPose": result,
        "BoundingBox2D": "geometry_msgs/Pose2D center;float64 size_x;float64 size_y",
        "Detection2D": f"std_msgs/Header header;ObjectHypothesisWithPose[] results;"
        f"BoundingBox2D bbox;{rest}",
        "Detection2DArray": "std_msgs/Header header;Detection2D[] detections",
    }.items():
        store.register(get_types_from_msg(fields.replace(";", "\n"), f"vision_msgs/msg/{name}"))
    return store


def boxes_2d(label="1"):
    """A Detection2DArray that also has the fields of every older layout."""
    message = messages.detections_2d_message(make, header(7), detections(4))
    (item,) = message.detections
    item.results = item.results[:1]
    item.results[0].hypothesis.class_id = item.results[0].id = label
    item.results[0].score = 0.75
    item.bbox.center.x, item.bbox.center.y = 8.0, 7.0
    item.source_img, item.is_tracking, item.tracking_id = image_at(7, 0), False, ""
    item.source_img.header.seq = 0
    return message


def label_info(*names):
    classes = [
        make("vision_msgs/msg/VisionClass", class_id=number, class_name=name)
        for number, name in enumerate(names)
    ]
    return make(messages.LABEL_INFO, header=header(0), class_map=classes, threshold=0.0)


def only_detection(bag, **options):
    ((_, found),) = pair_detections(open_frames(bag), bag, **options)
    return found.class_names[found.class_ids[0]], found.scores[0], found.boxes[0].tolist()


@pytest.mark.parametrize(
    ("release", "has_definitions"),
    [("noetic", True), ("foxy", True), ("foxy", False), ("galactic", True), ("galactic", False)],
)
def test_older_layouts(tmp_path, release, has_definitions):
    content = [("/image", image_at(7, 0)), ("/yolo", boxes_2d(1 if release == "noetic" else "1"))]
    if release == "noetic":
        bag = record_ros1(tmp_path / "a.bag", content, store=old_store(release))
    else:
        bag = record(tmp_path / "a", content, store=old_store(release))
    if not has_definitions:
        with closing(sqlite3.connect(bag / "a.db3")) as database:
            database.execute("DROP TABLE message_definitions")
    assert only_detection(bag, class_names={0: "x", 1: "cup"}) == ("cup", 0.75, [4, 2, 12, 12])


def test_numeric_classes_need_names(tmp_path):
    content = [("/image", image_at(7, 0)), ("/yolo/boxes", boxes_2d())]
    named = record(tmp_path / "named", [*content, ("/labels", label_info("x", "mug"))])
    assert only_detection(named)[0] == "mug"
    with pytest.raises(InputError, match="class 1 is not among the 1 named"):
        only_detection(named, class_names={0: "cup"})
    with pytest.raises(InputError, match="--detections-classes"):
        only_detection(record(tmp_path / "plain", content))


def test_our_recording_is_unambiguous_until_another_detector_joins(tmp_path):
    content = [("/image", image_at(7, 0)), ("/detections", detections_at(7, 9))]
    content += [("/detections_2d", boxes_2d("cup")), ("/label_info", label_info("cup", "bowl"))]
    assert only_detection(record(tmp_path / "ours", content))[2][0] == 9
    both = record(tmp_path / "both", [*content, ("/yolo", boxes_2d())])
    with pytest.raises(InputError, match=r"--detections-topic: /detections .*/yolo"):
        only_detection(both)
    with pytest.raises(InputError, match="no LabelInfo names it"):  # ours does not speak for it
        only_detection(both, topic="/yolo")


def test_our_own_detection2darray_reads_back():
    message = messages.detections_2d_message(make, header(7), detections(4))
    found = messages.detections_from_2d_message(message)
    assert (found.class_names, found.label_probs.tolist()) == (("cup", "bowl"), [[0.75, 0.125]])
    assert np.array_equal(found.boxes, detections(4).boxes)


def test_a_turned_box_without_a_class_is_kept():
    box = Fields(center=Fields(x=10, y=10, theta=math.pi / 2), size_x=8, size_y=2)
    found = messages.detections_from_2d_message(Fields(detections=[Fields(results=[], bbox=box)]))
    np.testing.assert_allclose(found.boxes, [[9, 6, 11, 14]])
    assert found.scores.tolist() == [0]
