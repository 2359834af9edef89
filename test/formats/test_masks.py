import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from augpod_ros.errors import InputError
from augpod_ros.formats.core.masks import runs_from_segmentation, string_from_runs
from augpod_ros.truth import mask_from_runs


@given(st.lists(st.integers(0, 40) | st.integers(0, 2_000_000), min_size=1, max_size=25))
def test_run_strings_agree_with_pycocotools(runs):
    runs[-1] += 1
    size = [1, sum(runs)]
    theirs = coco_mask.frPyObjects({"size": size, "counts": runs}, *size)["counts"].decode()
    assert string_from_runs(np.uint32(runs)) == theirs
    assert runs_from_segmentation({"size": size, "counts": theirs}, sum(runs), 1).tolist() == runs


def test_polygons_are_united_and_slivers_ignored():
    polygons = [[0, 0, 1, 1], [1, 1, 4, 1, 4, 3, 1, 3], [3, 2, 6, 2, 6, 5, 3, 5]]
    expected = np.zeros((6, 8), bool)
    expected[1:3, 1:4] = expected[2:5, 3:6] = True
    assert np.array_equal(mask_from_runs(runs_from_segmentation(polygons, 8, 6), 8, 6), expected)


@pytest.mark.parametrize(
    ("segmentation", "cause"),
    [
        ({"size": [8, 6], "counts": [48]}, "6x8 but its image is 8x6"),
        ({"size": [6, 8], "counts": [40, 9]}, "do not add up"),
        ({"size": [6, 8], "counts": [50, -2]}, "do not add up"),
        ({"size": [6, 8], "counts": "nonsense"}, "do not add up"),
        ([[0, 0, 1e9, 0, 5, 5]], "far outside"),
    ],
)
def test_bad_masks_are_refused(segmentation, cause):
    with pytest.raises(InputError, match=cause):
        runs_from_segmentation(segmentation, 8, 6)
