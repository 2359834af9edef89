import numpy as np
import pytest
import torch

from augpod_ros.imaging.resizing import resize_into


@pytest.mark.parametrize("size", [(37, 91), (120, 160), (200, 333)])
def test_it_is_the_resize_that_networks_were_trained_with(size):
    image = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
    canvas = np.zeros((size[0] + 5, size[1] + 7, 3), np.uint8)
    resize_into(canvas[: size[0], : size[1]], image)
    pixels = torch.tensor(image).permute(2, 0, 1)[None].float()
    exact = torch.nn.functional.interpolate(pixels, size, mode="bilinear")[0].permute(1, 2, 0)
    assert np.abs(canvas[: size[0], : size[1]] - exact.numpy()).max() < 1
    assert not canvas[size[0] :].any() and not canvas[:, size[1] :].any()
