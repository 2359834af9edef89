import struct
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from support.rvl import rvl

from augpod_ros.errors import InputError
from augpod_ros.formats.core.encodings import decode_depth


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
