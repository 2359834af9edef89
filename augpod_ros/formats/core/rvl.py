"""Run-length, variable-length depth (Wilson, 2017), as compressed_depth_image_transport has it."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from augpod_ros.common.compiling import compiled
from augpod_ros.errors import InputError
from augpod_ros.limits import check_image_size

_SIZE = struct.Struct("<II")


def decode_rvl(data: memoryview) -> NDArray[np.uint16]:
    if len(data) < _SIZE.size:
        raise InputError("the RVL depth image is cut short")
    width, height = _SIZE.unpack_from(data)
    check_image_size(width, height)
    words = np.frombuffer(data, "<u4", (len(data) - _SIZE.size) // 4, _SIZE.size).astype(np.int64)
    values = np.zeros(height * width, np.uint16)
    if not _expand(words, values):
        raise InputError("the RVL depth image is damaged or cut short")
    return values.reshape(height, width)


@compiled(cache=True, nogil=True)
def _expand(words: Any, values: Any) -> bool:
    """The numbers are a count of zeros, a count of depths, the step to each depth, and so on."""
    nibble = filled = depth = 0
    while filled < len(values):
        zeros, nibble = _number(words, nibble)
        count, nibble = _number(words, nibble)
        filled += zeros
        if min(zeros, count) < 0 or filled + count > len(values):
            return False
        for _ in range(count):
            step, nibble = _number(words, nibble)
            if step < 0:
                return False
            depth += -((step + 1) >> 1) if step & 1 else step >> 1
            values[filled] = depth & 0xFFFF
            filled += 1
    return True


@compiled(cache=True, inline="always")
def _number(words: Any, nibble: int) -> tuple[int, int]:
    """Three bits a nibble, lowest first; the fourth says that more follow. -1 if it is broken."""
    value = 0
    for shift in range(0, 33, 3):
        if nibble >> 3 >= len(words):
            break
        bits = words[nibble >> 3] >> (28 - 4 * (nibble & 7))
        nibble += 1
        value |= (bits & 7) << shift
        if not bits & 8:
            return value, nibble
    return -1, nibble
