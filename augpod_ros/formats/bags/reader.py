"""A bag of any kind, as topics of stamped messages."""

import logging
import struct
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from augpod_ros.common.scratch import scratch_folder
from augpod_ros.errors import InputError
from augpod_ros.formats.bags.layout import storage_files
from augpod_ros.formats.bags.salvage import MAX_MESSAGE_BYTES, zstd
from augpod_ros.formats.bags.storage import Storage, count_of, open_storage
from augpod_ros.formats.bags.types import Topic, deserialiser
from augpod_ros.formats.core.documents import located

logger = logging.getLogger(__name__)

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_WAYS_OUT = {
    "image": "record it as ROS's Image, CompressedImage, FFMPEGPacket or CompressedVideo "
    "(`ros2 run image_transport republish` converts other transports), or export it as a video",
    "truth": "give the labels as a file with --truth",
    "detections": "republish it as vision_msgs/msg/Detection2DArray, or give a COCO results file",
}
_open_bags: "weakref.WeakValueDictionary[object, Bag]" = weakref.WeakValueDictionary()


class Stamped(NamedTuple):
    """A message of which only the header has been read."""

    stamp_ns: int
    frame_id: str
    raw: bytes


def open_bag(path: Path) -> "Bag":
    """Frames, truth and detections often share a bag, which is then opened and warned of once."""
    files, _ = storage_files(path)
    key = tuple((file.resolve(), file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    bag = _open_bags[key] = _open_bags.get(key) or Bag(path)
    return bag


def unreadable(topic: Topic, kind: str) -> str:
    """Why a topic cannot serve as this kind, and what to do."""
    return (
        f"{topic.name} has the type {topic.type}, which cannot be read as {kind}; {_WAYS_OUT[kind]}"
    )


class Bag:
    def __init__(self, path: Path) -> None:
        self.path = path
        files, promised = storage_files(path)
        opened = [open_storage(self._unpacked(file)) for file in files]
        self._storages: list[Storage] = [storage for storage in opened if storage]
        if not self._storages:
            raise InputError(
                f"{files[0]}: not an MCAP, sqlite3 or ROS 1 bag, or too damaged to read"
            )
        self.counts = sum((storage.counts for storage in self._storages), Counter[Topic]())
        self._warned: set[str] = set()
        total = self.counts.total()
        if (promised or 0) > total or any(not part or part.is_damaged for part in opened):
            of = f" of {promised}" if promised else ""
            logger.warning("%s: truncated or damaged; %d%s messages are left", path, total, of)

    def topics(self, *types: str) -> list[Topic]:
        """Those of these types that have messages, by name."""
        found = {topic.name: topic for topic in self.counts if topic.type in types}
        return [found[name] for name in sorted(found)]

    def count(self, topic: Topic) -> int:
        return count_of(self.counts, topic)

    def choose(self, topics: list[Topic], name: str | None, kind: str, flag: str) -> Topic | None:
        """The topic that the user named, or else the only one. None if there is none."""
        listing = ", ".join(f"{topic.name} ({self.count(topic)} messages)" for topic in topics)
        if name is None:
            if len(topics) > 1:
                raise InputError(f"{self.path}: choose one {kind} topic with {flag}: {listing}")
            return topics[0] if topics else None
        for topic in topics:
            if topic.name.strip("/") == name.strip("/"):
                return topic
        for other in self.counts:
            if other.name.strip("/") == name.strip("/"):
                raise InputError(f"{self.path}: {unreadable(other, kind)}")
        raise InputError(f"{self.path}: no {kind} topic '{name}'; it has {listing or 'none'}")

    def raw_messages(self, topic: Topic) -> Iterator[bytes]:
        for storage in self._storages:
            for raw in storage.messages(topic):
                # rosbag2 can compress each message. A CDR message starts with a zero.
                is_compressed = raw.startswith(_ZSTD_MAGIC) and not topic.is_ros1
                yield _decompressed(raw) if is_compressed else raw

    def stamped(self, topic: Topic) -> Iterator[Stamped]:
        """The messages of a type that starts with a header. Those that are lost are counted."""
        read = 0
        for raw in self.raw_messages(topic):
            if message := _read_header(raw, topic):
                read += 1
                yield message
        if not read:
            raise InputError(f"{self.path}: no message on {topic.name} can be read")
        if read < (count := self.count(topic)):
            self.warn(
                f"{count - read} of {count} messages on {topic.name} are damaged and left out"
            )

    def warn(self, text: str) -> None:
        """Once, however often the bag is read."""
        if text not in self._warned:
            self._warned.add(text)
            logger.warning("%s: %s", self.path, text)

    def decode(self, topic: Topic, raw: bytes) -> Any:
        return deserialiser(topic)(raw)

    def place(self, topic: Topic, stamp_ns: int) -> str:
        return f"{self.path}: {topic.name} at {stamp_ns} ns"

    def first(self, topic: Topic) -> Any:
        with located(f"{self.path}: {topic.name}"):
            return self.decode(topic, next(self.raw_messages(topic), b""))

    def _unpacked(self, file: Path) -> Path:
        if file.suffix != ".zstd":
            return file
        kept = ExitStack()
        weakref.finalize(self, kept.close)
        unpacked = kept.enter_context(scratch_folder(Path(tempfile.gettempdir()))) / file.stem
        with zstd.open(file) as source, unpacked.open("wb") as target:
            try:
                while block := source.read1(2**20):
                    target.write(block)
            except (EOFError, zstd.ZstdError):
                logger.warning("%s: the compressed data ends after %d bytes", file, target.tell())
        return unpacked


def _decompressed(raw: bytes) -> bytes:
    try:
        return bytes(zstd.ZstdDecompressor().decompress(raw, MAX_MESSAGE_BYTES))
    except zstd.ZstdError:
        return b""


def _read_header(raw: bytes, topic: Topic) -> Stamped | None:
    """Four bytes come first: ROS 1's sequence number, or CDR's byte order."""
    # Foxglove's messages start with a bare stamp, and so have no sequence number.
    end = 12 if topic.is_ros1 and topic.type.startswith("foxglove_msgs/") else 16
    if len(raw) < end:
        return None
    layout = "<III" if topic.is_ros1 else "<iII" if raw[1] else ">iII"
    sec, nanosec, length = struct.unpack_from(layout, raw, end - 12)
    if end + length > len(raw):
        return None
    frame_id = raw[end : end + length].rstrip(b"\0").decode(errors="replace")
    return Stamped(sec * 10**9 + nanosec, frame_id, raw)
