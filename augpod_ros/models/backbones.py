"""torchvision's classifiers as detector backbones."""

from collections.abc import Callable
from functools import partial

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision import models
from torchvision.ops import Conv2dNormActivation, FrozenBatchNorm2d

from augpod_ros.errors import InputError
from augpod_ros.models.architecture import MOBILE_BACKBONE, Architecture
from augpod_ros.models.depthwise import DepthwiseConv2d
from augpod_ros.models.downloads import hub_file

_IMAGENET_WEIGHTS = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "resnet101": "timm/resnet101.a1_in1k",
    "resnext101_64x4d": "timm/resnext101_64x4d.tv_in1k",
    MOBILE_BACKBONE: "timm/mobilenetv3_large_100.ra_in1k",
}
_TIMM_MOBILE_GROUPS = (1, 2, 3, 4, 2, 3)  # timm numbers MobileNet's blocks in groups of these sizes


class DeformableConv2d(nn.Conv2d):
    """A 3x3 convolution whose taps move and are weighted. Untrained, it is a plain one."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 3,
        stride: int = 1,
        padding: int = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__(
            in_channels, out_channels, kernel_size, stride, padding, groups=groups, bias=bias
        )
        self.tap_padding = (padding, padding)
        # Parameters rather than a layer, so that no initialiser of convolutions touches them.
        taps = kernel_size**2
        self.offset_weight = nn.Parameter(torch.zeros(3 * taps, in_channels, *self.kernel_size))
        self.offset_bias = nn.Parameter(torch.zeros(3 * taps))

    def forward(self, features: Tensor) -> Tensor:
        moves = nn.functional.conv2d(
            features, self.offset_weight, self.offset_bias, self.stride, self.tap_padding
        )
        offsets, gates = moves.float().split(moves.shape[1] // 3 * 2, dim=1)
        # Not torchvision's deform_conv2d, which a CUDA graph misses and most runtimes lack.
        taps = nn.functional.grid_sample(
            features.float(), self._tap_places(offsets, features), align_corners=False
        )
        gated = taps.unflatten(2, gates.shape[1:3]) * 2 * gates.sigmoid()[:, None]
        weight = self.weight.flatten(1)[..., None, None]
        columns = gated.flatten(1, 2).to(moves.dtype)
        return nn.functional.conv2d(columns, weight, self.bias, groups=self.groups)

    def _tap_places(self, offsets: Tensor, features: Tensor) -> Tensor:
        """(B, taps x rows, columns, 2) for grid_sample, from each tap's y and x offset."""
        side, device = self.kernel_size[0], offsets.device
        taps = torch.arange(side * side, device=device)[:, None, None]
        rows, columns = (
            torch.arange(length, device=device) * self.stride[0] - self.tap_padding[0] + 0.5
            for length in offsets.shape[2:]
        )
        y = (offsets[:, 0::2] + rows[:, None] + taps // side) / features.shape[2]
        x = (offsets[:, 1::2] + columns + taps % side) / features.shape[3]
        return 2 * torch.stack([x, y], dim=-1).flatten(1, 2) - 1


class _FrozenNorm(FrozenBatchNorm2d):
    """Keeps half-precision input in half precision, where its parent would widen it."""

    def forward(self, features: Tensor) -> Tensor:
        scale = self.weight * (self.running_var + self.eps).rsqrt()
        shift = self.bias - self.running_mean * scale
        return torch.addcmul(
            shift.to(features).view(-1, 1, 1), features, scale.to(features).view(-1, 1, 1)
        )


class Stages(nn.Module):
    """A stem, and four stages at strides 4, 8, 16 and 32."""

    channels: list[int]
    conv1: nn.Module
    layer1: nn.Sequential
    layer2: nn.Sequential
    layer3: nn.Sequential
    layer4: nn.Sequential

    def load_imagenet(self) -> None:
        raise NotImplementedError

    def stem(self, images: Tensor) -> Tensor:
        return self.conv1(images)

    def forward(self, images: Tensor) -> list[Tensor]:
        features, maps = self.stem(images), []
        for stage in (self.layer1, self.layer2, self.layer3, self.layer4):
            features = stage(features)
            maps.append(features)
        return maps


def build_backbone(architecture: Architecture) -> Stages:
    kind = MobileStages if architecture.backbone == MOBILE_BACKBONE else ResNetStages
    return kind(architecture)


def stock_backbone(architecture: Architecture, norm: Callable[..., nn.Module]) -> nn.Module:
    """Of torchvision's own layers alone, with the same names as ours."""
    if architecture.backbone == MOBILE_BACKBONE:
        return MobileStages(architecture)
    return _resnet(architecture, norm)


class ResNetStages(Stages):
    """Norm statistics stay frozen."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.name = architecture.backbone
        resnet = _resnet(architecture, _FrozenNorm)
        self.conv1, self.bn1, self.maxpool = resnet.conv1, resnet.bn1, resnet.maxpool
        self.layer1, self.layer2 = resnet.layer1, resnet.layer2
        self.layer3, self.layer4 = resnet.layer3, resnet.layer4
        self.channels = [resnet.fc.in_features // shrink for shrink in (8, 4, 2, 1)]
        for block in (*resnet.layer1, *resnet.layer2, *resnet.layer3, *resnet.layer4):
            # Frozen norms cannot tame random weights, so each block starts near the identity.
            getattr(block, "bn3", block.bn2).weight.fill_(0.25)
        if architecture.deformable:
            for block in (*resnet.layer3, *resnet.layer4):
                block.conv2 = _deformable_copy(block.conv2)

    def load_imagenet(self) -> None:
        pretrained = load_file(hub_file(_IMAGENET_WEIGHTS[self.name]))
        own = self.state_dict()
        self.load_state_dict({k: v if "offset_" in k else pretrained[k] for k, v in own.items()})

    def stem(self, images: Tensor) -> Tensor:
        # Pooling first gives the same values, with a quarter of the ReLU's work.
        return self.maxpool(self.bn1(self.conv1(images))).relu()


class MobileStages(Stages):
    """MobileNetV3-Large, for training on a CPU. Its norms go on learning."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        if architecture.deformable:
            raise InputError(f"{MOBILE_BACKBONE} has no deformable form; the ResNets do")
        norm = partial(nn.BatchNorm2d, eps=architecture.norm_eps, momentum=0.03)
        blocks = models.mobilenet_v3_large(norm_layer=norm, num_classes=1).features
        for unit in list(blocks.modules()):
            if isinstance(unit, Conv2dNormActivation) and unit[0].groups > 1:
                unit[0] = DepthwiseConv2d(unit[0])
        self.conv1, self.layer1, self.layer2 = blocks[0], blocks[1:4], blocks[4:7]
        self.layer3, self.layer4 = blocks[7:13], blocks[13:16][: architecture.last_stage_blocks]
        self.channels = [blocks[last].out_channels for last in (3, 6, 12, 15)]

    def load_imagenet(self) -> None:
        pretrained = load_file(hub_file(_IMAGENET_WEIGHTS[MOBILE_BACKBONE]))
        squeeze = ["se.conv_reduce", "se.conv_expand"]
        parts = ["conv_pw", "bn1", "conv_dw", "bn2", *squeeze, "conv_pwl", "bn3"]
        names = ["conv_stem", "bn1"]
        names += [f"blocks.0.0.{part}" for part in ("conv_dw", "bn1", "conv_pw", "bn2")]
        for group, size in list(enumerate(_TIMM_MOBILE_GROUPS))[1:]:
            names += [f"blocks.{group}.{block}.{part}" for block in range(size) for part in parts]
        # Both libraries run the same layers in the same order, under different names.
        theirs = (name for name in names if f"{name}.weight" in pretrained)
        ours = (item for item in self.modules() if isinstance(item, nn.Conv2d | nn.BatchNorm2d))
        for layer, name in zip(ours, theirs, strict=False):
            layer.load_state_dict({key: pretrained[f"{name}.{key}"] for key in layer.state_dict()})


def _resnet(architecture: Architecture, norm: Callable[..., nn.Module]) -> models.ResNet:
    resnet = models.get_model(
        architecture.backbone, norm_layer=partial(norm, eps=architecture.norm_eps), num_classes=1
    )
    resnet.layer4 = resnet.layer4[: architecture.last_stage_blocks]
    return resnet


def _deformable_copy(conv: nn.Conv2d) -> DeformableConv2d:
    copy = DeformableConv2d(
        conv.in_channels, conv.out_channels, stride=conv.stride[0], groups=conv.groups, bias=False
    )
    copy.weight = conv.weight
    return copy
