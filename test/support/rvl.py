"""Depth as compressed_depth_image_transport encodes it."""

import struct
from itertools import groupby
from types import SimpleNamespace

import numpy as np


def rvl(values, format="16UC1; compressedDepth rvl", terms=(0, 0)):
    numbers, previous = [] if values.flat[0] == 0 else [0], 0
    for is_depth, run in groupby(values.ravel().tolist(), bool):
        numbers.append(len(depths := list(run)))
        for depth in depths if is_depth else ():
            numbers.append(
                2 * (depth - previous) if depth >= previous else 2 * (previous - depth) - 1
            )
            previous = depth
    numbers += [0] * int(values.flat[-1] == 0)
    digits = "".join(
        f"{int(digit) + 8 * (at < len(f'{number:o}') - 1):x}"
        for number in numbers
        for at, digit in enumerate(reversed(f"{number:o}"))
    )
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4").astype("<u4")
    head = struct.pack("<iffII", 0, *terms, *values.shape[::-1])
    return SimpleNamespace(format=format, data=head + words.tobytes())
