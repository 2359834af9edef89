import pytest
import torch
from torchvision.ops import MultiScaleRoIAlign

from augpod_ros.models.rcnn.pooling import PyramidPooler

HEIGHT, WIDTH = 480, 544
EDGE_CASES = [
    [0, 0, WIDTH, HEIGHT],
    [WIDTH - 0.5, HEIGHT - 0.5, WIDTH, HEIGHT],  # widened to one pixel, which leaves the map
    [30, 40, 30, 40],
    [0, 0, 112, 112],  # exactly between two levels
    [0, 0, 111.9, 112],
    [10, 10, 234, 234],
]


@pytest.fixture
def levels():
    torch.manual_seed(0)
    return [torch.randn(2, 3, HEIGHT // s, WIDTH // s, requires_grad=True) for s in (4, 8, 16, 32)]


@pytest.fixture
def boxes(levels):
    corners = (torch.rand(60, 2, 2) * torch.tensor([WIDTH, HEIGHT])).sort(dim=1).values
    return torch.cat([torch.tensor(EDGE_CASES), corners.flatten(1)])


@pytest.mark.parametrize("side", [7, 14])
def test_values_and_gradients_are_torchvisions(levels, boxes, side):
    images = (torch.arange(len(boxes)) >= 40).long()
    ours = PyramidPooler(levels, 4, 112)(boxes, images, side).permute(0, 3, 1, 2)
    stock = MultiScaleRoIAlign(list("0123"), side, sampling_ratio=2)(
        dict(zip("0123", levels, strict=True)), list(boxes.split(40)), [(HEIGHT, WIDTH)]
    )
    torch.testing.assert_close(ours, stock, atol=1e-4, rtol=0)
    gradients = (torch.autograd.grad(pooled.square().sum(), levels) for pooled in (ours, stock))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


def test_bfloat16_rounds_the_features_but_not_the_places(levels, boxes):
    images = torch.ones(len(boxes), dtype=torch.long)
    exact = PyramidPooler(levels, 4, 112)(boxes, images, 7)
    rounded = PyramidPooler([level.bfloat16() for level in levels], 4, 112)(boxes, images, 7)
    torch.testing.assert_close(rounded.float(), exact, atol=0.03, rtol=0)


def test_boxes_from_an_overflow_stay_inside_the_table(levels):
    boxes = torch.tensor([[torch.nan] * 4, [0, 0, torch.inf, torch.inf]])
    pooled = PyramidPooler(levels, 4, 112)(boxes, torch.ones(2, dtype=torch.long), 7)
    assert pooled.isfinite().all()
