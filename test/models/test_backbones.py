import pytest
import torch
from torch.nn import functional
from torchvision.ops import deform_conv2d

from augpod_ros.models.backbones import DeformableConv2d


@pytest.mark.parametrize(("stride", "groups"), [(1, 1), (2, 2)])
def test_a_deformable_convolution_is_torchvisions(stride, groups):
    torch.manual_seed(0)
    conv, features = DeformableConv2d(4, 6, stride=stride, groups=groups), torch.randn(2, 4, 9, 12)
    conv.offset_weight.data.normal_(std=0.3)
    moves = functional.conv2d(features, conv.offset_weight, conv.offset_bias, stride, 1)
    offsets, gates = moves.split(18, dim=1)
    expected = deform_conv2d(
        features, offsets, conv.weight, conv.bias, stride, 1, mask=2 * gates.sigmoid()
    )
    torch.testing.assert_close(conv(features), expected, atol=1e-4, rtol=0)
