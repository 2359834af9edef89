from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from augpod_ros.errors import InputError
from augpod_ros.frames import Frame
from augpod_ros.offline import detect_frames


def frame(width):
    return Frame(str(width), lambda: np.zeros((2, width, 3), np.uint8))


def batch_counter(device):
    return SimpleNamespace(device=device, detect_batch=lambda images: [len(images)] * len(images))


@pytest.mark.parametrize(("device", "sizes"), [("cuda:0", [4, 4, 4, 4, 1, 2, 2]), ("cpu", [1] * 7)])
def test_only_a_gpu_gets_batches_and_only_of_one_size(device, sizes):
    widths = [3, 3, 3, 3, 3, 5, 5]
    pairs = list(detect_frames(batch_counter(device), map(frame, widths)))
    assert [item.read_image().shape[1] for item, _ in pairs] == widths
    assert [answer for _, answer in pairs] == sizes


def test_reading_stays_a_few_frames_ahead():
    taken = count(1)
    pairs = detect_frames(batch_counter("cpu"), map(frame, taken))
    next(pairs)
    pairs.close()
    assert next(taken) < 10


def test_an_error_arrives_after_the_frames_before_it():
    pairs = detect_frames(batch_counter("cpu"), [frame(1), Frame("bare")])
    assert next(pairs)[0].name == "1"
    with pytest.raises(InputError, match="no picture was found for frame 'bare'"):
        next(pairs)
