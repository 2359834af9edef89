"""From pixels to network input."""

from collections.abc import Sequence

import torch
from torch import Tensor

# ImageNet's statistics, for values from 0 to 1.
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


def normalise(images: Tensor) -> Tensor:
    """(..., 3, H, W) floats from 0 to 255, scaled as ImageNet backbones expect."""
    scale, shift = scale_and_shift()
    return torch.addcmul(shift.to(images), images, scale.to(images))


def scale_and_shift(
    mean: Sequence[float] = MEAN, std: Sequence[float] = STD
) -> tuple[Tensor, Tensor]:
    means, spreads = torch.tensor(mean).view(3, 1, 1), torch.tensor(std).view(3, 1, 1)
    return 1 / (255 * spreads), -means / spreads
