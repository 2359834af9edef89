import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from augpod_ros.errors import InputError
from augpod_ros.formats.core.masks import runs_from_segmentation, string_from_runs
from augpod_ros.truth import box_from_runs, mask_from_runs, object_from_mask, runs_from_mask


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
        ([[v for n in range(20_000) for v in (n % 8, n % 2 * 600)]], "12,000,000 pixels long"),
        ([[0, 0, 30_000, 0, 0, 30_000]] * 12, "the limit is 1,000,000"),
    ],
)
def test_bad_masks_are_refused(segmentation, cause):
    with pytest.raises(InputError, match=cause):
        runs_from_segmentation(segmentation, 8, 6)


def test_a_polygon_of_many_parts_is_their_union():
    parts = [[x, y, x + 1, y, x + 1, y + 1, x, y + 1] for x in range(0, 60, 2) for y in range(20)]
    mask = mask_from_runs(runs_from_segmentation(parts, 60, 20), 60, 20)
    assert mask[:, ::2].all() and not mask[:, 1::2].any()


@given(st.lists(st.integers(0, 19), max_size=5))
def test_the_box_of_run_lengths_is_that_of_their_mask(pixels):
    mask = np.isin(np.arange(20), pixels).reshape(4, 5)
    expected = object_from_mask("cup", mask).box if pixels else None
    assert box_from_runs(runs_from_mask(mask), 4) == expected
