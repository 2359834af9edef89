"""Frames, detections and bags for tests. The bags are written by rosbags, not by our writer."""

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from augpod_ros.detections import Detections
from augpod_ros.formats.bags.types import make, typestore
from augpod_ros.formats.core import messages
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth, TruthObject, object_from_mask

CLASSES = ("cup", "bowl", "chair")
WIDTH, HEIGHT = 32, 24


def picture(seed, width=WIDTH, height=HEIGHT):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def truth(number):
    """The cup's left edge is at `number` modulo 20, so a wrong pairing shows."""
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[2:12, number % 20 : number % 20 + 8] = True
    crowd = TruthObject("bowl", (1.5, 13.0, 9.25, 20.0), is_crowd=True)
    return Truth(WIDTH, HEIGHT, CLASSES, (object_from_mask("cup", mask), crowd))


def detections(number):
    box = [number % 20, 2, number % 20 + 8, 12]
    return Detections([box], [[np.eye(2), [[2, 0.5], [0.5, 1]]]], [[0.75, 0.125, 0]], CLASSES)


def frame(number, **fields):
    defaults = {"name": f"photo {number}.png", "truth": truth(number)}
    return Frame(read_image=lambda: picture(number), **defaults | fields)


def header(stamp):
    return messages.header_message(make, stamp, "eye")


def image_at(stamp, number):
    return messages.image_message(make, header(stamp), picture(number), "rgb8")


def truth_at(stamp, number):
    return messages.truth_message(make, header(stamp), truth(number))


def detections_at(stamp, number):
    return messages.detections_message(make, header(stamp), detections(number), WIDTH, HEIGHT)


def record(path, topic_messages, storage="sqlite3", compression=None, store=None):
    """Record (topic, message) pairs in order, at times that have nothing to do with the stamps."""
    store = store or typestore()
    writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    if compression:
        mode = rosbag2.CompressionMode[compression.upper()]
        writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    _write(writer, topic_messages, store, store.serialize_cdr)
    return path


def record_ros1(path, topic_messages, compression=None, store=None):
    store = store or get_typestore(Stores.ROS1_NOETIC)
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    writer.chunk_threshold = 10_000
    for _, message in topic_messages:
        if hasattr(message, "header"):
            message.header.seq = 0
    _write(writer, topic_messages, store, store.serialize_ros1)
    return path


def _write(writer, topic_messages, store, serialise):
    connections = {}
    with writer:
        for index, (topic, message) in enumerate(topic_messages):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], 5 * 10**17 + index, serialise(message, kind))


def assert_same_truth(actual, expected):
    assert (actual.width, actual.height) == (expected.width, expected.height)
    assert actual.class_names == expected.class_names
    for ours, theirs in zip(actual.objects, expected.objects, strict=True):
        assert (ours.class_name, ours.is_crowd) == (theirs.class_name, theirs.is_crowd)
        np.testing.assert_allclose(ours.box, theirs.box)
        np.testing.assert_array_equal(ours.mask_runs, theirs.mask_runs)


def assert_same_detections(actual, expected):
    assert actual.class_names == expected.class_names or not len(expected)
    np.testing.assert_allclose(actual.boxes, expected.boxes, atol=1e-9)
    np.testing.assert_array_equal(actual.covariances, expected.covariances)
    np.testing.assert_allclose(actual.label_probs.ravel(), expected.label_probs.ravel(), atol=1e-7)
