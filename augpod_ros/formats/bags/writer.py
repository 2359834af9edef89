"""Writing bags that every ROS 2 since Humble opens."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer

from augpod_ros.errors import InputError
from augpod_ros.formats.bags import frame_names
from augpod_ros.formats.bags.types import make, typestore
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.encodings import compressed_depth
from augpod_ros.formats.core.frame_source import Pair
from augpod_ros.formats.core.images import ImageFile, encode_picture
from augpod_ros.frames import Frame

# Version 9 writes each topic's QoS as a list, where Humble expects a string.
METADATA_VERSION = 8
# For frames that bring no stamp. The first is not zero, which in ROS means "no stamp".
FIRST_STAMP_NS = 10**9
FRAME_PERIOD_NS = 10**8
CAMERA_FRAME = "camera"
_STATIC_TOPIC = "/tf_static"
_UNLIMITED = interfaces.QosTime(0, 0)
# tf2's listeners take static transforms only from a publisher that offers this.
_LATCHED = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=1,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=_UNLIMITED,
    lifespan=_UNLIMITED,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_UNLIMITED,
    avoid_ros_namespace_conventions=False,
)


class _Sqlite3Writer(Sqlite3Writer):
    """rosbags opens the path as an unquoted URI, so a '#', '?' or '%' sends the file astray."""

    def __init__(self, path: Path, compression: object) -> None:
        self.path = path / f"{path.name}_0.db3"
        self.conn = sqlite3.connect(self.path)
        self.conn.executescript(self.SQLITE_SCHEMA)
        self.cursor = self.conn.cursor()


class _Writer(Writer):
    STORAGE_PLUGINS = {**Writer.STORAGE_PLUGINS, StoragePlugin.SQLITE3: _Sqlite3Writer}  # noqa: RUF012


def write_new_bag(
    pairs: Iterable[Pair],
    path: Path,
    categories: Mapping[int | str, str],
    *,
    pictures: bool,
    compressed: bool = False,
    compact_depth: bool = False,
) -> int:
    """Returns the number of frames. A path that ends in .mcap or .db3 becomes a bare file."""
    suffix = path.suffix.lower()
    folder = path.with_name(f"{path.name}.parts") if suffix in (".mcap", ".db3") else path
    storage = StoragePlugin.MCAP if suffix == ".mcap" else StoragePlugin.SQLITE3
    try:
        with _Writer(folder, version=METADATA_VERSION, storage_plugin=storage) as writer:  # type: ignore[arg-type]
            count = _write(writer, pairs, categories, pictures, compressed, compact_depth)
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from error
    if folder != path:
        next(file for file in folder.iterdir() if file.suffix == suffix).rename(path)
    return count


def _write(
    writer: Writer,
    pairs: Iterable[Pair],
    categories: Mapping[int | str, str],
    pictures: bool,
    compressed: bool,
    compact_depth: bool,
) -> int:
    store, connections = typestore(), {}
    stamp, recorded, count = FIRST_STAMP_NS - FRAME_PERIOD_NS, -1, 0
    previous = Frame("")
    for frame, detections in pairs:
        stamp = stamp + FRAME_PERIOD_NS if frame.stamp_ns is None else frame.stamp_ns
        recorded = max(stamp, recorded + 1)  # keeps the frames' order, whatever their stamps
        header = messages.header_message(make, stamp, frame.frame_id or CAMERA_FRAME)
        text = frame_names.describe(frame, stamp, {} if count else categories)
        content = {frame_names.NAMES_TOPIC.name: make(frame_names.NAMES_TOPIC.type, data=text)}
        content.update(_transform_messages(frame, previous))
        previous = frame
        if frame.truth:
            content[frame_names.TRUTH_TOPIC] = messages.truth_message(make, header, frame.truth)
        if pictures:
            content.update(_geometry_messages(frame, header, compact_depth))
            content.update(_picture_messages(frame, header, compressed))
        if detections is not None:
            size = _size(frame)
            content["/detections"] = messages.detections_message(make, header, detections, *size)
        for topic, message in content.items():
            kind = message.__msgtype__
            if topic not in connections:
                qos = [_LATCHED] if topic == _STATIC_TOPIC else []
                connections[topic] = writer.add_connection(
                    topic, kind, typestore=store, offered_qos_profiles=qos
                )
            writer.write(connections[topic], recorded, store.serialize_cdr(message, kind))
        count += 1
    if not count:
        raise InputError("there are no frames to write")
    return count


def _transform_messages(frame: Frame, previous: Frame) -> Iterator[tuple[str, Any]]:
    new = set(frame.transforms).difference(previous.transforms)
    if any(item.static for item in new):  # a late listener gets only the last message
        static = [item for item in frame.transforms if item.static]
        yield _STATIC_TOPIC, messages.transforms_message(make, static)
    if moving := [item for item in frame.transforms if not item.static and item in new]:
        yield "/tf", messages.transforms_message(make, moving)


def _geometry_messages(frame: Frame, header: Any, compact_depth: bool) -> Iterator[tuple[str, Any]]:
    if frame.camera:
        yield "/camera_info", messages.camera_message(make, header, frame.camera)
    if frame.depth is not None and compact_depth:
        fields = compressed_depth(frame.depth)
        yield "/depth/compressedDepth", make(messages.COMPRESSED_IMAGE, header=header, **fields)
    elif frame.depth is not None:
        depth = frame.depth.astype(np.float32)
        yield "/depth", messages.image_message(make, header, depth, "32FC1")


def _picture_messages(frame: Frame, header: Any, compressed: bool) -> Iterator[tuple[str, Any]]:
    if frame.read_image is None:
        raise InputError(f"frame '{frame.name}' has no picture")
    rgb = frame.read_image()
    if not compressed:
        yield "/image", messages.image_message(make, header, rgb, "rgb8")
        return
    # Compressing a JPEG again would change its pixels, so the file goes in as it is.
    file = frame.read_image
    if isinstance(file, ImageFile) and (kind := file.portable_format()):
        content = file.path.read_bytes()
    else:
        kind, content = "png", encode_picture(rgb)
    data = np.frombuffer(content, np.uint8)
    yield (
        "/image/compressed",
        make(messages.COMPRESSED_IMAGE, header=header, format=kind, data=data),
    )


def _size(frame: Frame) -> tuple[int, int]:
    if frame.truth:
        return frame.truth.width, frame.truth.height
    if frame.size:
        return frame.size
    height, width = frame.read_image().shape[:2] if frame.read_image else (0, 0)
    return width, height
