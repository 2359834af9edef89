"""Reading MCAP and ROS 1 files front to back, for those whose index is missing or wrong.

A chunk that is cut short gives up the messages before the cut. A corrupt one gives none, since
they may be wrong, and reading goes on with the next. Each scan adds what it met to `faults`.
"""

import bz2
import io
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
DAMAGE = (
    EOFError,
    OSError,
    ValueError,
    OverflowError,
    KeyError,
    RuntimeError,
    struct.error,
    zstd.ZstdError,
)

_MCAP_SCHEMA, _MCAP_CHANNEL, _MCAP_MESSAGE, _MCAP_CHUNK, _MCAP_DATA_END = 3, 4, 5, 6, 15
_MCAP_FOOTER = 2
_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"
_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    "": lambda stream: stream,
    "none": lambda stream: stream,
    "zstd": zstd.open,
    "lz4": lz4.frame.open,
    "bz2": bz2.open,
}

Messages = Iterator[tuple[Topic, bytes]]


def mcap_topic(name: str, kind: str, definition: str, encoding: str) -> Topic:
    """MCAP holds messages in any encoding. One that is not ROS's gets a type that nothing reads."""
    if encoding not in ("cdr", "ros1"):
        return Topic(name, f"{kind} in {encoding}")
    return Topic(
        name, normalize_msgtype(kind) if "/" in kind else kind, definition, encoding == "ros1"
    )


def scan_mcap(path: Path, faults: list[str]) -> Messages:
    schemas: dict[int, tuple[str, str]] = {0: ("", "")}
    channels: dict[int, Topic] = {}

    def records(stream: IO[bytes], in_chunk: bool) -> Messages:
        with _noting(faults):
            while (start := stream.read(9)) or not in_chunk:
                kind, size = struct.unpack("<BQ", start)
                if kind == 0:
                    raise EOFError("a power cut leaves zeros")
                if kind in (_MCAP_DATA_END, _MCAP_FOOTER):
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
                    schemas[schema] = (name, text if encoding in ("ros1msg", "ros2msg") else "")
                elif kind == _MCAP_CHANNEL:
                    channel, schema = _numbers(record, "<HH")
                    topic, encoding = _sized(record).decode(), _sized(record).decode()
                    channels[channel] = mcap_topic(topic, *schemas[schema], encoding)

    def chunk(record: IO[bytes]) -> Messages:
        with _noting(faults):
            *_, checksum = _numbers(record, "<QQQI")  # after the times and the unpacked size
            compression = _sized(record).decode()
            content = _unpacked(record, compression, _numbers(record, "<Q")[0], checksum)
            yield from records(content, in_chunk=True)

    with path.open("rb") as file:
        file.seek(len(MCAP_MAGIC))
        yield from records(file, in_chunk=False)


def scan_ros1(path: Path, faults: list[str]) -> Messages:
    connections: dict[bytes, Topic] = {}

    def records(stream: IO[bytes], in_chunk: bool) -> Messages:
        with _noting(faults):
            while start := stream.read(4):
                header = _fields(_exactly(stream, *struct.unpack("<I", start)))
                if header["op"] == _ROS1_CHUNK and not in_chunk:
                    yield from chunk(stream, header["compression"].decode())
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

    def chunk(stream: IO[bytes], compression: str) -> Messages:
        with _noting(faults):
            # The chunk that was being written still has a size of zero.
            size = _numbers(stream, "<I")[0] or MAX_MESSAGE_BYTES
            yield from records(_unpacked(stream, compression, size), in_chunk=True)

    with path.open("rb") as file:
        file.seek(len(ROS1_MAGIC))
        yield from records(file, in_chunk=False)


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        faults[:] = [repr(error)]


def _unpacked(stream: IO[bytes], compression: str, size: int, checksum: int = 0) -> IO[bytes]:
    packed = stream.read(min(size, MAX_MESSAGE_BYTES))
    content: IO[bytes] = _DECOMPRESSORS[compression](io.BytesIO(packed))
    if len(packed) < size:
        return content
    whole = io.BytesIO()
    while block := content.read(2**20):
        if whole.write(block) and whole.tell() > MAX_MESSAGE_BYTES:
            raise ValueError("the chunk is past the limit")
    if checksum and zlib.crc32(whole.getbuffer()) != checksum:
        raise ValueError("the chunk fails its checksum")
    whole.seek(0)
    return whole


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
