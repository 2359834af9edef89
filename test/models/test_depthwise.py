import pytest
import torch

from augpod_ros.models.depthwise import DepthwiseConv2d


@pytest.mark.parametrize("side", [3, 5])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("size", [(8, 10), (7, 9), (1, 2)])
def test_values_and_gradients_are_those_of_a_plain_convolution(side, stride, size):
    torch.manual_seed(0)
    plain = torch.nn.Conv2d(6, 6, side, stride, side // 2, groups=6, bias=False).double()
    features = torch.randn(2, 6, *size, dtype=torch.float64, requires_grad=True)
    expected, found = plain(features), DepthwiseConv2d(plain)(features)
    pull = torch.randn_like(expected)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        torch.autograd.grad(found, (features, plain.weight), pull),
        torch.autograd.grad(expected, (features, plain.weight), pull),
    )
