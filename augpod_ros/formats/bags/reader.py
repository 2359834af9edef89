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
from augpod_ros.formats.bags.storage import Storage, open_storage
from augpod_ros.formats.bags.types import Topic, deserialiser
from augpod_ros.formats.core.documents import located

logger = logging.getLogger(__name__)

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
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
        self._warned: set[Topic] = set()
        total = self.counts.total()
        if (promised or 0) > total or any(not part or part.is_damaged for part in opened):
            of = f" of {promised}" if promised else ""
            logger.warning("%s: truncated or damaged; %d%s messages are left", path, total, of)

    def topics(self, *types: str) -> list[Topic]:
        """Those of these types that have messages, by name."""
        found = {topic.name: topic for topic in self.counts if topic.type in types}
        return [found[name] for name in sorted(found)]

    def count(self, topic: Topic) -> int:
        return sum(count for found, count in self.counts.items() if _same(found, topic))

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
        raise InputError(f"{self.path}: no {kind} topic '{name}'; it has {listing or 'none'}")

    def raw_messages(self, topic: Topic) -> Iterator[bytes]:
        for storage in self._storages:
            for found in [found for found in storage.counts if _same(found, topic)]:
                for raw in storage.messages(found):
                    # rosbag2 can compress each message. A CDR message starts with a zero.
                    is_compressed = raw.startswith(_ZSTD_MAGIC) and not topic.is_ros1
                    yield _decompressed(raw) if is_compressed else raw

    def stamped(self, topic: Topic) -> Iterator[Stamped]:
        """The messages of a type that starts with a header. Those that are lost are counted."""
        read = 0
        for raw in self.raw_messages(topic):
            if message := _read_header(raw, topic.is_ros1):
                read += 1
                yield message
        if not read:
            raise InputError(f"{self.path}: no message on {topic.name} can be read")
        if read < (count := self.count(topic)) and topic not in self._warned:
            self._warned.add(topic)
            logger.warning(
                "%s: %d of %d messages on %s are damaged and left out",
                *(self.path, count - read, count, topic.name),
            )

    def decode(self, topic: Topic, raw: bytes) -> Any:
        return deserialiser(topic)(raw)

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


def _same(first: Topic, second: Topic) -> bool:
    return (first.name, first.type, first.is_ros1) == (second.name, second.type, second.is_ros1)


def _decompressed(raw: bytes) -> bytes:
    try:
        return bytes(zstd.ZstdDecompressor().decompress(raw, MAX_MESSAGE_BYTES))
    except zstd.ZstdError:
        return b""


def _read_header(raw: bytes, is_ros1: bool) -> Stamped | None:
    """Four bytes come first: ROS 1's sequence number, or CDR's byte order."""
    if len(raw) < 16:
        return None
    layout = "<III" if is_ros1 else "<iII" if raw[1] else ">iII"
    sec, nanosec, length = struct.unpack_from(layout, raw, 4)
    if 16 + length > len(raw):
        return None
    frame_id = raw[16 : 16 + length].rstrip(b"\0").decode(errors="replace")
    return Stamped(sec * 10**9 + nanosec, frame_id, raw)
