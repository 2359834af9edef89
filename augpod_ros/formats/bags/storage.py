"""One file of a bag: its topics, and each topic's messages as bytes."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import apsw
from rosbags import rosbag1
from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.rosbag2.storage_mcap import McapReader

from augpod_ros.formats.bags.salvage import (
    MCAP_MAGIC,
    ROS1_MAGIC,
    Messages,
    mcap_topic,
    scan_mcap,
    scan_ros1,
)
from augpod_ros.formats.bags.sqlite_pages import scan_messages
from augpod_ros.formats.bags.types import Topic

_SQLITE_MAGIC = b"SQLite format 3\0"
# A damaged length makes SQLite ask for gigabytes.
_DAMAGED_DATABASE = (apsw.CorruptError, apsw.NoMemError, apsw.TooBigError)


class Storage(Protocol):
    counts: Counter[Topic]
    is_damaged: bool

    def messages(self, topic: Topic) -> Iterator[bytes]:
        """In the order of recording. Any number of these may run side by side."""


def open_storage(path: Path) -> Storage | None:
    """None if the file is in no format that bags use, or has lost even its list of topics."""
    with path.open("rb") as file:
        start = file.read(len(_SQLITE_MAGIC))
    if start.startswith(MCAP_MAGIC):
        return _IndexedFile(path, McapReader, scan_mcap)
    if start.startswith(ROS1_MAGIC):
        return _IndexedFile(path, rosbag1.Reader, scan_ros1)
    if start == _SQLITE_MAGIC:
        with suppress(apsw.Error, UnicodeDecodeError):
            return _Database(path)
    return None


def count_of(counts: Counter[Topic], topic: Topic) -> int:
    return sum(count for found, count in counts.items() if found.is_same(topic))


class _IndexedFile:
    """Read by rosbags, and scanned where that fails, which it does with errors of any type."""

    def __init__(
        self, path: Path, reader: Callable[[Path], Any], scan: Callable[[Path, list[str]], Messages]
    ) -> None:
        self._path, self._reader, self._scan = path, reader, scan
        self.counts: Counter[Topic] = Counter()
        self.is_damaged, self._is_indexed = False, True
        try:
            with closing(self._open()) as opened:
                for connection in opened.connections:
                    self.counts[self._topic(connection)] += connection.msgcount
        except Exception:
            # It also refuses sound MCAP files that are not ROS 2's, so the scan has the last word.
            self._is_indexed, faults = False, list[str]()
            self.counts = Counter(topic for topic, _ in scan(path, faults))
            self.is_damaged = bool(faults) or scan is scan_ros1

    def messages(self, topic: Topic) -> Iterator[bytes]:
        given, count = 0, count_of(self.counts, topic)
        if count and self._is_indexed:
            with suppress(Exception), closing(self._open()) as opened:
                wanted = [item for item in opened.connections if self._topic(item).is_same(topic)]
                for _, _, raw in opened.messages(wanted):
                    given += 1
                    yield raw
        if given < count:
            scanned = (raw for found, raw in self._scan(self._path, []) if found.is_same(topic))
            yield from islice(scanned, given, None)

    def _open(self) -> Any:
        reader = self._reader(self._path)
        reader.open()
        return reader

    def _topic(self, connection: Connection) -> Topic:
        is_text = connection.msgdef.format == MessageDefinitionFormat.MSG
        definition = connection.msgdef.data if is_text else ""
        if self._scan is scan_ros1:
            return Topic(connection.topic, connection.msgtype, definition, is_ros1=True)
        encoding = getattr(connection.ext, "serialization_format", "")
        return mcap_topic(connection.topic, connection.msgtype, definition, encoding)


class _Database:
    """rosbag2's sqlite3 storage.

    rosbags' reader is not used: it opens no truncated file, and overlooks the write-ahead log in
    which a crashed recorder leaves its last messages.
    """

    def __init__(self, path: Path) -> None:
        log = path.with_name(f"{path.name}-wal")
        has_log = log.is_file() and log.stat().st_size > 0
        self._uri = path.resolve().as_uri() + ("" if has_log else "?immutable=1")
        self._path, self.is_damaged = path, False
        with closing(self._connect()) as database:
            # Despite its name, this is what lets SQLite read a file shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            self._topics = self._read_topics(database)
        try:
            with closing(self._connect()) as database:
                rows = database.execute("SELECT topic_id FROM messages")
                numbers = Counter(number for (number,) in rows)
                database.execute("SELECT data FROM messages ORDER BY id DESC LIMIT 1").fetchall()
        except _DAMAGED_DATABASE:
            self.is_damaged = True
            numbers = Counter(number for number, _ in scan_messages(path))
        self.counts: Counter[Topic] = Counter()
        for number, topic in self._topics.items():
            self.counts[topic] += numbers[number]

    def messages(self, topic: Topic) -> Iterator[bytes]:
        numbers = [number for number, found in self._topics.items() if found.is_same(topic)]
        given = 0
        if numbers and not self.is_damaged:
            query = (
                "SELECT CAST(data AS BLOB) FROM messages "
                f"WHERE topic_id IN ({','.join('?' * len(numbers))}) ORDER BY timestamp"
            )
            with suppress(*_DAMAGED_DATABASE), closing(self._connect()) as database:
                for (raw,) in database.execute(query, numbers):
                    given += 1
                    yield raw or b""
        if given < count_of(self.counts, topic):
            scanned = (raw for number, raw in scan_messages(self._path) if number in numbers)
            yield from islice(scanned, given, None)

    def _connect(self) -> apsw.Connection:
        return apsw.Connection(self._uri, apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)

    @staticmethod
    def _read_topics(database: apsw.Connection) -> dict[int, Topic]:
        definitions: dict[str, str] = {}
        with suppress(
            apsw.SQLError, apsw.CorruptError, UnicodeDecodeError
        ):  # the table came with Iron
            definitions = dict(
                database.execute(
                    "SELECT topic_type, encoded_message_definition FROM message_definitions "
                    "WHERE encoding = 'ros2msg'"
                )
            )
        return {
            number: Topic(str(name), str(kind), str(definitions.get(kind, "")))
            for number, name, kind in database.execute("SELECT id, name, type FROM topics")
        }
