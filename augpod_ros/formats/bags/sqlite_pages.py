"""The messages of a damaged rosbag2 database, taken straight from its pages.

SQLite reaches rows through pages that it writes later than the rows themselves, so a file that
was cut short hides hundreds of sound messages from it, or all of them. The layout is that of
sqlite.org/fileformat.html.
"""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

_TABLE_LEAF = 13
_BLOB = 12  # the serial type of an empty blob; each byte adds two
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type


def scan_messages(path: Path) -> Iterator[tuple[int, bytes]]:
    """Topic id and data of each whole row that looks like (id, topic_id, timestamp, data)."""
    with path.open("rb") as file:
        (size,) = struct.unpack(">16xH", file.read(18))
        page_size = 65536 if size == 1 else size
        for start in range(page_size, path.stat().st_size, page_size):
            file.seek(start)
            page = file.read(page_size)
            if page[0] != _TABLE_LEAF or len(page) < page_size:
                continue
            for cell in range(int.from_bytes(page[3:5], "big")):
                with suppress(IndexError, KeyError, ValueError, struct.error):
                    (offset,) = struct.unpack_from(">H", page, 8 + 2 * cell)
                    yield _message(_payload(file, io.BytesIO(page[offset:]), page_size))


def _payload(file: IO[bytes], cell: IO[bytes], page_size: int) -> bytes:
    """A long row starts in its cell and goes on in a chain of overflow pages."""
    length, _row_id = _varint(cell), _varint(cell)
    most, least = page_size - 35, (page_size - 12) * 32 // 255 - 23
    if length <= most:
        return cell.read(length)
    local = least + (length - least) % (page_size - 4)
    payload = bytearray(cell.read(local if local <= most else least))
    link, seen = cell.read(4), set()
    while len(payload) < length:
        (number,) = struct.unpack(">I", link)
        if number == 0 or number in seen:
            raise ValueError("the chain is broken")
        seen.add(number)
        file.seek((number - 1) * page_size)
        link = file.read(4)
        payload += file.read(page_size - 4)
    return bytes(payload[:length])


def _message(payload: bytes) -> tuple[int, bytes]:
    row = io.BytesIO(payload)
    header_size, row_id, topic, time, data = (_varint(row) for _ in range(5))
    if row.tell() != header_size or row_id or data < _BLOB:
        raise ValueError("a row of another table")
    # The numbers 0 and 1 are stored in their serial types, 8 and 9.
    topic_id = int.from_bytes(row.read(_INTEGER_BYTES[topic]), "big") + (topic == 9)
    row.read(_INTEGER_BYTES[time])
    content = row.read()
    if data != _BLOB + 2 * len(content):
        raise ValueError("the row is incomplete")
    return topic_id, content


def _varint(stream: IO[bytes]) -> int:
    value = 0
    for _ in range(8):
        byte = stream.read(1)[0]
        value = value << 7 | byte & 127
        if byte < 128:
            return value
    return value << 8 | stream.read(1)[0]
