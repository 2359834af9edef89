"""The messages that go at camera rate, straight to and from their bytes (CDR).

rclpy makes a Python object of every nested field, which takes 3 ms for 50 boxes in and out, and
holds up every other thread meanwhile. The tests compare these bytes with rclpy's own.
"""

import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from builtin_interfaces.msg import Time
from std_msgs.msg import Header

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.messages import id_strings
from augpod_ros.imaging.geometry import Array
from augpod_ros.tracking.tracks import Tracks
from augpod_ros.world.tracker import Body

# Each number lies at a multiple of its own size, counted from the end of these four bytes.
_LITTLE_ENDIAN = b"\0\1\0\0"
_ZEROS = bytes(8)
_POSE_BYTES = 8 * (7 + 36)  # a PoseWithCovariance
_NO_BODY = bytes(8 * (3 + 9 + 3 + 9 + 3))


class Hypothesis(NamedTuple):
    class_id: str
    score: float


class Box(NamedTuple):
    x: float
    y: float
    theta: float
    size_x: float
    size_y: float

    @property
    def center(self) -> "Box":
        return self


class Detection2D(NamedTuple):
    results: list[Hypothesis]
    bbox: Box
    id: str


class Detection2DArray(NamedTuple):
    """As much of the message as `detections_from_2d_message` reads."""

    header: Header
    detections: list[Detection2D]


class Outlook(NamedTuple):
    """The fields of a TrackArray that say what its tracks rest on."""

    result_age: float
    view_problem: str
    position_frame: str
    camera_position: Array


def read_detections_2d(data: bytes) -> Detection2DArray:
    order = "<" if data[:2] == _LITTLE_ENDIAN[:2] else ">"
    count_at, stamp_at, score_at, box_at = (
        struct.Struct(order + layout).unpack_from for layout in ("I", "iI", "d", "5d")
    )
    body = data[len(_LITTLE_ENDIAN) :]

    def text_at(at: int) -> tuple[str, int]:
        at += -at % 4 + 4
        end = at + count_at(body, at - 4)[0]
        return body[at : end - 1].decode(errors="replace"), end

    try:
        sec, nanosec = stamp_at(body)
        frame_id, at = text_at(8)
        at += -at % 4 + 4
        items = []
        for _ in range(count_at(body, at - 4)[0]):
            at += -at % 4 + 12  # past its own stamp, and the length of its frame_id
            at += count_at(body, at - 4)[0]
            at += -at % 4 + 4
            results = []
            for _ in range(count_at(body, at - 4)[0]):
                name, at = text_at(at)
                at += -at % 8
                results.append(Hypothesis(name, *score_at(body, at)))
                at += 8 + _POSE_BYTES
            at += -at % 8
            box = Box._make(box_at(body, at))
            identity, at = text_at(at + 40)
            items.append(Detection2D(results, box, identity))
    except struct.error as error:
        raise InputError("this is not a Detection2DArray of vision_msgs 4") from error
    return Detection2DArray(Header(stamp=Time(sec=sec, nanosec=nanosec), frame_id=frame_id), items)


def detections_bytes(header: Header, size: tuple[int, int], found: Detections) -> bytes:
    """A ProbabilisticDetectionArray."""
    data = _opening(header, size, found.class_names)
    data += bytes([found.gamma_corrected, found.calibrated])
    _add(data, struct.pack("<I", len(found)))
    for class_id, labels, corners, support, identity in zip(
        found.class_ids.tolist(),
        _label_rows(found.scores, found.label_probs),
        _rows(_corners(found.boxes, found.covariances), "<f8"),
        _rows(found.support[:, None], "<f4"),
        id_strings(found),
        strict=True,
    ):
        _add_object(data, class_id, found.class_names, labels, corners)
        data += support + _text(identity)
    return _LITTLE_ENDIAN + data


def tracks_bytes(
    header: Header,
    size: tuple[int, int],
    tracks: Tracks,
    bodies: Mapping[int, Body],
    outlook: Outlook,
) -> bytes:
    """A TrackArray."""
    data = _opening(header, size, tracks.class_names)
    data.append(tracks.calibrated)
    _add(data, struct.pack("<f?", outlook.result_age, not outlook.view_problem))
    _add(data, _text(outlook.view_problem))
    _add(data, _text(outlook.position_frame))
    _add(data, struct.pack("<3dI", *outlook.camera_position, len(tracks)), 8)
    for identity, class_id, labels, numbers, unseen_for in zip(
        tracks.ids.tolist(),
        tracks.class_ids.tolist(),
        _label_rows(tracks.existence, tracks.label_probs),
        _rows(np.hstack([_corners(tracks.boxes, tracks.covariances), tracks.velocities]), "<f8"),
        tracks.unseen_for.tolist(),
        strict=True,
    ):
        _add(data, _text(str(identity)))
        _add_object(data, class_id, tracks.class_names, labels, numbers)
        body = bodies.get(identity)
        data += struct.pack("<f?", unseen_for, body is not None)
        _add(data, _NO_BODY if body is None else _body_bytes(body), 8)
    return _LITTLE_ENDIAN + data


def _opening(header: Header, size: tuple[int, int], class_names: tuple[str, ...]) -> bytearray:
    data = bytearray(struct.pack("<iI", header.stamp.sec, header.stamp.nanosec))
    data += _text(header.frame_id)
    _add(data, struct.pack("<II", *size) + _texts(class_names))
    return data


def _add(data: bytearray, chunk: bytes, alignment: int = 4) -> None:
    data += _ZEROS[: -len(data) % alignment] + chunk


def _add_object(
    data: bytearray, class_id: int, class_names: Sequence[str], labels: bytes, doubles: bytes
) -> None:
    """The fields that a detection and a track share, from class_id to the corners."""
    data += _class_bytes(class_id, class_names[class_id], len(data) % 4) + labels
    _add(data, doubles, 8)


@lru_cache(maxsize=4096)
def _class_bytes(class_id: int, name: str, offset: int) -> bytes:
    data = bytearray(offset)
    _add(data, struct.pack("<H", class_id), 2)
    _add(data, _text(name))
    _add(data, b"")
    return bytes(data[offset:])


@lru_cache(maxsize=4096)
def _text(text: str) -> bytes:
    encoded = text.encode() + b"\0"
    return struct.pack("<I", len(encoded)) + encoded


@lru_cache(maxsize=16)
def _texts(texts: tuple[str, ...]) -> bytes:
    data = bytearray(struct.pack("<I", len(texts)))
    for text in texts:
        _add(data, _text(text))
    return bytes(data)


def _rows(table: Array, number_type: str) -> list[bytes]:
    packed = np.ascontiguousarray(table, number_type)
    rows: list[bytes] = packed.view(f"V{packed.itemsize * packed.shape[1]}").ravel().tolist()
    return rows


def _label_rows(scores: Array, label_probs: Array) -> list[bytes]:
    """Each score, then the length and the items of its label_probs."""
    table = np.empty((len(scores), label_probs.shape[1] + 2), "<f4")
    table[:, 0], table[:, 2:] = scores, label_probs
    table.view("<u4")[:, 1] = label_probs.shape[1]
    return _rows(table, "<f4")


def _corners(boxes: Array, covariances: Array) -> Array:
    parts = boxes.reshape(-1, 2, 2), covariances.reshape(-1, 2, 4)
    return np.concatenate(parts, axis=2).reshape(-1, 12)


def _body_bytes(body: Body) -> bytes:
    parts = body.centre, body.covariance, body.velocity, body.velocity_covariance, body.aligned_size
    return np.concatenate(parts, axis=None).astype("<f8").tobytes()
