import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from augpod_ros.models.rcnn.suppression import suppress_sequentially, suppress_statically


@given(st.integers(0, 2**31), st.integers(1, 150), st.sampled_from([0.25, 0.5, 0.7]))
def test_the_static_form_keeps_what_torchvision_keeps(seed, count, iou):
    generator = torch.Generator().manual_seed(seed)
    # Whole numbers bring duplicates, and overlaps exactly at the threshold.
    corners = torch.randint(12, (3, count, 2), generator=generator)
    sizes = torch.randint(6, 12, (3, count, 2), generator=generator)
    boxes = torch.cat([corners, corners + sizes], dim=-1).float()
    valid = torch.rand(3, count, generator=generator) < 0.8
    assert suppress_statically(boxes, valid, iou).equal(suppress_sequentially(boxes, valid, iou))


@pytest.mark.parametrize("suppress", [suppress_sequentially, suppress_statically])
@pytest.mark.parametrize("first_takes_part", [True, False])
def test_the_first_box_decides_a_chain_to_its_end(suppress, first_takes_part):
    places = torch.arange(301)
    boxes = torch.tensor([0.0, 0, 10, 10]) + places[:, None] * torch.tensor([1, 0, 1, 0])
    valid = (places > 0) | first_takes_part
    assert suppress(boxes[None], valid[None], 0.7)[0].equal((places % 2 == 0) == first_takes_part)
