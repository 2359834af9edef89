"""The units of an H.264 or H.265 packet, and the numbers at the start of each."""

from collections.abc import Iterator
from enum import Enum, auto

_START_CODE = b"\0\0\1"
_HEAD_BYTES = 2048  # all that we read lies well within this


class Kind(Enum):
    """What a packet is to those before it."""

    SETTINGS = auto()  # it has no picture
    KEY = auto()  # decoding can start here
    KEY_AFTER_LOSS = auto()
    NEXT = auto()
    AFTER_LOSS = auto()  # it builds on a picture that never came
    ORPHAN = auto()  # likewise, but nothing after it will suffer


def units(packet: bytes) -> Iterator[bytes]:
    """The start of each unit in Annex B form, without the bytes that hide start codes."""
    at = packet.find(_START_CODE)
    while at >= 0:
        head = packet[at + 3 : at + 3 + _HEAD_BYTES].partition(_START_CODE)[0]
        if head:
            yield head.replace(b"\0\0\3", b"\0\0")
        at = packet.find(_START_CODE, at + 3)


class Bits:
    """Raises ValueError past the end, or on a number that no sound stream has."""

    def __init__(self, data: bytes) -> None:
        self._value, self._left = int.from_bytes(data, "big"), 8 * len(data)

    def take(self, count: int = 1) -> int:
        if count > self._left:
            raise ValueError("the unit ends early")
        self._left -= count
        taken = self._value >> self._left
        self._value -= taken << self._left
        return taken

    def golomb(self, most: int = 2**32) -> int:
        zeros = self._left - self._value.bit_length()
        if (value := self.take(2 * zeros + 1) - 1) > most:
            raise ValueError("a number is out of range")
        return value

    def skip_golombs(self, count: int) -> None:
        for _ in range(count):
            self.golomb()
