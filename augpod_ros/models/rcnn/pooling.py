"""RoIAlign over a feature pyramid, with static shapes and in any precision.

The levels are laid end to end as one table of pixels. A pooled cell is then a weighted sum of 16
rows (2 x 2 points, each between 4 pixels), which one `embedding_bag` does for all levels at once.
The result is that of torchvision's MultiScaleRoIAlign with a sampling ratio of 2.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import roi_align

from augpod_ros.models.rcnn.boxes import areas, box_sizes

_POINTS = 2  # along each side of a cell


class PyramidPooler:
    def __init__(self, levels: list[Tensor], stride: int, second_level_side: float) -> None:
        """`levels` are (B, C, H, W) maps, each half the size of the one before.

        `stride` is the first's. Boxes of `second_level_side` pixels and more go to the second.
        """
        self.pixels = torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels], 1)
        self.height, self.width = levels[0].shape[-2:]
        self.level_count = len(levels)
        self.stride = stride
        self.second_level_side = second_level_side

    def __call__(self, boxes: Tensor, images: Tensor, side: int) -> Tensor:
        """(R, side, side, C) features of (R, 4) boxes, which lie in the images of (R,) indices."""
        # After an overflow the boxes are wrong, but they must not point outside the table.
        boxes = boxes.nan_to_num()
        level = _level_of(boxes, self.second_level_side, self.level_count)
        height, width = self.height >> level, self.width >> level
        finer_pixels = (self.height * self.width - height * width) * 4 // 3
        first_pixel = finer_pixels + images * self.pixels.shape[1]

        index, weight = _taps(
            boxes / (self.stride << level)[:, None], torch.stack([width, height], dim=1), side
        )
        rows = first_pixel[:, None, None] + index[:, 1] * width[:, None, None]
        pooled = functional.embedding_bag(
            (rows[:, :, None, :, None] + index[:, 0, None, :, None, :]).flatten(3).flatten(0, 2),
            self.pixels.flatten(0, 1),
            mode="sum",
            per_sample_weights=(weight[:, 1, :, None, :, None] * weight[:, 0, None, :, None, :])
            .flatten(3)
            .flatten(0, 2)
            .to(self.pixels.dtype),
        )
        return pooled.view(len(boxes), side, side, self.pixels.shape[-1])


class OnnxPooler:
    """The same from ONNX's own RoiAlign, since `embedding_bag` exports as a slow loop."""

    def __init__(self, levels: list[Tensor], stride: int, second_level_side: float) -> None:
        self.levels, self.stride, self.second_level_side = levels, stride, second_level_side

    def __call__(self, boxes: Tensor, images: Tensor, side: int) -> Tensor:
        wanted = _level_of(boxes, self.second_level_side, len(self.levels))
        regions = torch.cat([images[:, None].float(), boxes], dim=1)
        parts, places = [], []
        for index, level in enumerate(self.levels):
            places.append((wanted == index).nonzero()[:, 0])
            scale = 1 / (self.stride << index)
            parts.append(roi_align(level, regions[places[-1]], side, scale, _POINTS))
        numbers = torch.arange(boxes.shape[0])
        order = numbers.scatter(0, torch.cat(places), numbers)
        return torch.cat(parts).index_select(0, order).permute(0, 2, 3, 1)


def _level_of(boxes: Tensor, second_level_side: float, level_count: int) -> Tensor:
    octave = torch.log2(areas(boxes).clamp(min=1).sqrt() / second_level_side)
    return (octave + (1 + 1e-6)).clamp(0, level_count - 1).long()


def _taps(boxes: Tensor, map_sizes: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Along x and along y, each cell's four pixels and their weights: both (R, 2, side, 4)."""
    steps = (torch.arange(side * _POINTS, device=boxes.device) + 0.5) / (side * _POINTS)
    points = torch.addcmul(boxes[:, :2, None], box_sizes(boxes).clamp(min=1)[..., None], steps)
    ends = map_sizes[..., None]
    share = (points <= ends) / _POINTS
    last = ends - 1
    points = points.clamp(min=0).minimum(last)
    before = points.long()
    after_share = (points - before) * share
    shape = (len(boxes), 2, side, 2 * _POINTS)
    return (
        torch.stack([before, (before + 1).minimum(last)], dim=-1).view(shape),
        torch.stack([share - after_share, after_share], dim=-1).view(shape),
    )


class RegionFeatures:
    """What the heads see of a region: the sum of what each pooler gives."""

    def __init__(self, poolers: list[PyramidPooler | OnnxPooler]) -> None:
        self.poolers = poolers

    def __call__(self, boxes: Tensor, images: Tensor, side: int) -> Tensor:
        """(R, C, side, side), laid out channels-last."""
        first, *others = (pooler(boxes, images, side) for pooler in self.poolers)
        return sum(others, first).permute(0, 3, 1, 2)
