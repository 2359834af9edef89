"""Reading MCAP and ROS 1 files front to back, for those whose index is missing or wrong.

A damaged chunk gives up the messages before the damage, and reading goes on with the next.
"""

import bz2
import io
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import lz4.frame
from rosbags.typesys.msg import normalize_msgtype

from augpod_ros.formats.bags.types import Topic

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_MESSAGE_BYTES = 2**30
MCAP_MAGIC = b"\x89MCAP0\r\n"
ROS1_MAGIC = b"#ROSBAG V2.0\n"
# What a reader meets in a broken record, and what the decompressors raise.
DAMAGE = (EOFError, OSError, ValueError, KeyError, RuntimeError, struct.error, zstd.ZstdError)

_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK, _MCAP_DATA_END = 3, 4, 5, 6, 15
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "": lambda stream: stream,
    "none": lambda stream: stream,
    "zstd": zstd.open,
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}

Messages = Iterator[tuple[Topic, bytes]]


def scan_mcap(path: Path) -> Messages:
    schemas: dict[int, tuple[str, str]] = {0: ("", "")}
    channels: dict[int, Topic] = {}

    def records(stream: IO[bytes], in_chunk: bool) -> Messages:
        with suppress(*DAMAGE):
            while True:
                kind, size = _numbers(stream, "<BQ")
                if kind in (0, _MCAP_DATA_END):  # a power cut leaves zeros
                    return
                if kind == _MCAP_CHUNK and not in_chunk:
                    yield from chunk(io.BytesIO(stream.read(min(size, MAX_MESSAGE_BYTES))))
                    continue
                record = io.BytesIO(_exactly(stream, size))
                if kind == _MCAP_MESSAGE:
                    channel, *_ = _numbers(record, "<HIQQ")
                    if channel in channels:
                        yield channels[channel], record.read()
                elif kind == _MCAP_SCHEMA:
                    (schema,) = _numbers(record, "<H")
                    name, encoding, text = (_sized(record).decode(errors="replace") for _ in "123")
                    schemas[schema] = (name, text if encoding == "ros2msg" else "")
                elif kind == _MCAP_CHANNEL:
                    channel, schema = _numbers(record, "<HH")
                    topic, encoding = _sized(record).decode(), _sized(record).decode()
                    if encoding == "cdr":
                        channels[channel] = Topic(topic, *schemas[schema])

    def chunk(record: IO[bytes]) -> Messages:
        with suppress(*DAMAGE):
            _numbers(record, "<QQQI")  # times, size and checksum
            decompress = _DECOMPRESSORS[_sized(record).decode()]
            _numbers(record, "<Q")
            yield from records(decompress(record), in_chunk=True)

    with path.open("rb") as file:
        file.seek(len(MCAP_MAGIC))
        yield from records(file, in_chunk=False)


def scan_ros1(path: Path) -> Messages:
    connections: dict[bytes, Topic] = {}

    def records(stream: IO[bytes], in_chunk: bool) -> Messages:
        with suppress(*DAMAGE):
            while True:
                header = _fields(_sized(stream))
                if header["op"] == _ROS1_CHUNK and not in_chunk:
                    # The chunk that was being written still has a size of zero.
                    size = min(_numbers(stream, "<I")[0], MAX_MESSAGE_BYTES)
                    content = io.BytesIO(stream.read(size)) if size else stream
                    decompress = _DECOMPRESSORS[header["compression"].decode()]
                    yield from records(decompress(content), in_chunk=True)
                    continue
                data = _sized(stream)
                if header["op"] == _ROS1_MESSAGE and header["conn"] in connections:
                    yield connections[header["conn"]], data
                elif header["op"] == _ROS1_CONNECTION:
                    about = _fields(data)
                    connections[header["conn"]] = Topic(
                        header["topic"].decode(),
                        normalize_msgtype(about["type"].decode()),
                        about["message_definition"].decode(),
                        is_ros1=True,
                    )

    with path.open("rb") as file:
        file.seek(len(ROS1_MAGIC))
        yield from records(file, in_chunk=False)


def _fields(header: bytes) -> dict[str, bytes]:
    stream, fields = io.BytesIO(header), {}
    while stream.tell() < len(header):
        name, _, value = _sized(stream).partition(b"=")
        fields[name.decode()] = value
    return fields


def _numbers(stream: IO[bytes], layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _sized(stream: IO[bytes]) -> bytes:
    return _exactly(stream, *_numbers(stream, "<I"))


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if size > MAX_MESSAGE_BYTES or len(data := stream.read(size)) < size:
        raise EOFError
    return data
