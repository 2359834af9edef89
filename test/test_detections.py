import numpy as np
import pytest

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError

GOOD = {
    "boxes": [[0, 0, 4, 4], [1, 1, 9, 9]],
    "covariances": np.zeros((2, 2, 2, 2)),
    "label_probs": [[0.1, 0.7], [0.9, 0.6]],
    "class_names": ["cup", "chair"],
}


def test_rows_are_picked_together():
    picked = Detections(**GOOD, masks=np.eye(2, dtype=bool)[:, None], calibrated=True)[[1]]
    assert (picked.class_ids.tolist(), picked.scores.tolist()) == ([0], [0.9])
    assert picked.masks.tolist() == [[[False, True]]] and picked.calibrated


def test_empty_keeps_its_shapes():
    empty = Detections.empty(["cup"])
    assert (empty.boxes.shape, empty.label_probs.shape) == ((0, 4), (0, 1))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"boxes": [[0, 0, 4, 4], [9, 1, 1, 9]]}, "negative width"),
        ({"boxes": [[0, 0, 4, 4], [np.nan, 1, 9, 9]]}, "NaN"),
        ({"boxes": [[0, 0, 4, 4], [1]]}, "must be numbers"),
        ({"boxes": np.zeros((10_001, 4))}, "the limit is 10000"),
        ({"label_probs": [[1], [1]]}, r"expected \(2, 2\)"),
        ({"label_probs": [[1, -1], [1, 0]]}, "negative"),
        ({"class_ids": [0, 2]}, "outside"),
        ({"covariances": np.tile([[1, 1], [0, 1]], (2, 2, 1, 1))}, "symmetric"),
        ({"covariances": np.tile([[1, 2], [2, 1]], (2, 2, 1, 1))}, "semi-definite"),
    ],
)
def test_bad_values_are_named(change, message):
    with pytest.raises(InputError, match=message):
        Detections(**GOOD | change)


def test_splitting_keeps_the_weak_ones_aside():
    found = Detections([[0, 0, 9, 9]] * 3, np.zeros((3, 2, 2, 2)), [[0.9], [0.2], [0.5]], ["cat"])
    strong = found.split_at(0.5)
    assert strong.scores.tolist() == [0.9, 0.5]
    assert strong.weak.scores.tolist() == [0.2]
    assert found.weak is None
