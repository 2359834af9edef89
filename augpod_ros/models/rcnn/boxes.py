"""R-CNN's box deltas.

torchvision's BoxCoder uploads constants on every call, which a CUDA graph cannot capture.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

_LARGEST_LOG_GROWTH = math.log(1000 / 16)


class DeltaCoder(NamedTuple):
    """Deltas are a shift of the centre, in box sizes, and the log of the growth, each scaled."""

    shift_scale: float
    growth_scale: float

    def encode(self, boxes: Tensor, references: Tensor) -> Tensor:
        """The (..., 4) deltas that turn `references` into `boxes`."""
        sizes, reference_sizes = box_sizes(boxes), box_sizes(references)
        shift = boxes[..., :2] - references[..., :2] + (sizes - reference_sizes) / 2
        growth = torch.log(sizes / reference_sizes)
        return torch.cat(
            [self.shift_scale * shift / reference_sizes, self.growth_scale * growth], dim=-1
        )

    def decode(self, deltas: Tensor, references: Tensor) -> Tensor:
        """(..., 4) float32 boxes. Half precision would round them by more than dropout's spread."""
        deltas, sizes = deltas.float(), box_sizes(references)
        centres = torch.addcmul(
            references[..., :2], sizes, deltas[..., :2] / self.shift_scale + 0.5
        )
        growth = (deltas[..., 2:] / self.growth_scale).clamp(max=_LARGEST_LOG_GROWTH).exp()
        halves = growth * sizes / 2
        return torch.cat([centres - halves, centres + halves], dim=-1)


def box_sizes(boxes: Tensor) -> Tensor:
    """(..., 2): width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def has_sides(boxes: Tensor, shortest: float) -> Tensor:
    """(...) bool: whether both sides are at least `shortest`. False for NaN."""
    return (box_sizes(boxes) >= shortest).all(dim=-1)


def intersections(first: Tensor, second: Tensor) -> Tensor:
    """(..., M, N) areas shared by (..., M, 4) and (..., N, 4) boxes."""
    # One axis at a time keeps the last dimension long, which vectorises.
    ax1, ay1, ax2, ay2 = first[..., None, :].unbind(-1)
    bx1, by1, bx2, by2 = second.mT.contiguous()[..., None, :].unbind(-3)
    widths = (torch.minimum(ax2, bx2) - torch.maximum(ax1, bx1)).clamp_(min=0)
    return widths * (torch.minimum(ay2, by2) - torch.maximum(ay1, by1)).clamp_(min=0)


def areas(boxes: Tensor) -> Tensor:
    sizes = box_sizes(boxes)
    return sizes[..., 0] * sizes[..., 1]


def overlaps(first: Tensor, second: Tensor) -> Tensor:
    """(..., M, N) intersection over union."""
    shared = intersections(first, second)
    return shared / (areas(first)[..., :, None] + areas(second)[..., None, :] - shared)
