"""From frames to network input."""

import torch
from torch import Tensor
from torch.nn import functional

# ImageNet's statistics, for values from 0 to 1.
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


def longest_side(input_size: int) -> int:
    """The cap on the longer side: 1333 pixels where the shorter one has 800."""
    return input_size * 1333 // 800


def fitted_size(height: int, width: int, input_size: int) -> tuple[int, int]:
    """The (H, W) that the network sees, rounded as torchvision rounds it."""
    scale = min(input_size / min(height, width), longest_side(input_size) / max(height, width))
    return max(int(height * scale), 1), max(int(width * scale), 1)


def normalise(images: Tensor) -> Tensor:
    """(..., 3, H, W) floats from 0 to 255, scaled as ImageNet backbones expect."""
    scale, shift = _scale_and_shift()
    return torch.addcmul(shift.to(images), images, scale.to(images))


def _scale_and_shift() -> tuple[Tensor, Tensor]:
    mean, std = torch.tensor(MEAN).view(3, 1, 1), torch.tensor(STD).view(3, 1, 1)
    return 1 / (255 * std), -mean / std


class Preprocessor(torch.nn.Module):
    """Resizes, normalises and pads on the device. Its constants live there, for CUDA graphs."""

    scale: Tensor
    shift: Tensor

    def __init__(self, size_divisor: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.size_divisor, self.dtype = size_divisor, dtype
        scale, shift = _scale_and_shift()
        self.register_buffer("scale", scale)
        self.register_buffer("shift", shift)

    def forward(self, frames: Tensor, size: tuple[int, int]) -> Tensor:
        """(B, H, W, 3) uint8 frames as a channels-last (B, 3, h, w) batch."""
        images = frames.permute(0, 3, 1, 2)
        # A CPU resizes bytes much faster than floats, and bfloat16 keeps no more than 8 bits.
        if frames.is_cuda or self.dtype == torch.float32:
            images = images.float()
        if images.shape[-2:] != size:
            images = functional.interpolate(images, size, mode="bilinear", align_corners=False)
        images = torch.addcmul(self.shift, images.float(), self.scale).to(self.dtype)
        bottom, right = (-side % self.size_divisor for side in size)
        if bottom or right:
            images = functional.pad(images, (0, right, 0, bottom))
        return images.contiguous(memory_format=torch.channels_last)
