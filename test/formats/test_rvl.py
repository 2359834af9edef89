import struct
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from augpod_ros.errors import InputError
from augpod_ros.formats.core.encodings import decode_depth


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


@given(arrays(np.uint16, (5, 7), elements=st.just(0) | st.integers(0, 65535)))
def test_any_depths_come_back(values):
    assert np.array_equal(decode_depth(rvl(values)), values.astype(np.float32) / 1000)


def test_inverse_depth():
    message = rvl(np.array([[0, 51]]), "32FC1; compressedDepth rvl", (100, 1))
    assert decode_depth(message).tolist() == [[0, 2]]


def test_one_that_is_cut_short_is_refused():
    message = rvl(np.arange(1, 3500, 100).reshape(5, 7))
    message.data = message.data[:-4]
    with pytest.raises(InputError, match="cut short"):
        decode_depth(message)


@given(st.integers(0, 9), st.integers(0, 9), st.binary(max_size=60))
def test_any_bytes_give_an_image_of_the_stated_size_or_an_error(width, height, content):
    data = struct.pack("<12xII", width, height) + content
    try:
        depth = decode_depth(SimpleNamespace(format="16UC1; compressedDepth rvl", data=data))
    except InputError:
        return
    assert depth.shape == (height, width)
