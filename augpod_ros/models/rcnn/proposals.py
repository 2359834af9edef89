"""The region proposal network, with a fixed number of proposals."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.rpn import RPNHead

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.network import ImageSize, clipped
from augpod_ros.models.rcnn.boxes import DeltaCoder, has_sides
from augpod_ros.models.rcnn.suppression import suppress_sequentially, suppress_statically

ANCHOR_CODER = DeltaCoder(1, 1)
SHORTEST_PROPOSAL = 1e-3
_ASPECT_RATIOS = (0.5, 1.0, 2.0)
_LEVELS = 5
FINEST_STRIDE = 4
_NMS_IOU = 0.7


class Anchors(NamedTuple):
    boxes: Tensor  # (A, 4) float32, by level, row, column and aspect ratio
    per_level: list[int]


def anchor_generator(architecture: Architecture) -> AnchorGenerator:
    sizes = tuple((architecture.smallest_anchor << level,) for level in range(_LEVELS))
    return AnchorGenerator(sizes, (_ASPECT_RATIOS,) * _LEVELS)


class Proposer(nn.Module):
    cell_anchors: Tensor  # (levels, aspect ratios, 4): whole numbers, which casting leaves alone

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.head = RPNHead(
            architecture.pyramid_channels, len(_ASPECT_RATIOS), conv_depth=architecture.rcnn_version
        )
        cell_anchors = torch.stack(anchor_generator(architecture).cell_anchors).int()
        self.register_buffer("cell_anchors", cell_anchors, persistent=False)

    def forward(self, levels: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Every anchor's objectness logit, (B, A), and deltas, (B, A, 4)."""
        objectness, deltas = (
            torch.cat([level.permute(0, 2, 3, 1).flatten(1) for level in output], dim=1)
            for output in self.head(_with_coarsest(levels))
        )
        return objectness, deltas.unflatten(1, (-1, 4))

    def anchors(self, levels: list[Tensor]) -> Anchors:
        padded_height, padded_width = (side * FINEST_STRIDE for side in levels[0].shape[-2:])
        boxes = []
        for level, cell in zip(_with_coarsest(levels), self.cell_anchors, strict=True):
            height, width = level.shape[-2:]
            # As in torchvision, the coarsest stride falls short of 64 where the map's side is odd.
            y, x = torch.meshgrid(
                _multiples(padded_height // height, height, cell),
                _multiples(padded_width // width, width, cell),
                indexing="ij",
            )
            boxes.append((torch.stack([x, y, x, y], dim=-1).view(-1, 1, 4) + cell).view(-1, 4))
        return Anchors(torch.cat(boxes), [level.shape[0] for level in boxes])

    def propose(
        self,
        objectness: Tensor,
        deltas: Tensor,
        anchors: Anchors,
        size: ImageSize,
        count: int,
    ) -> tuple[Tensor, Tensor]:
        """The best boxes after NMS, (B, count, 4), and which of them are no padding, (B, count)."""
        # A thousand proposals come from a thousand anchors a level, as in torchvision.
        logits, index = _best_of_each_level(
            objectness.float(), anchors.per_level, max(count, min(2 * count, 1000))
        )
        deltas = deltas.gather(1, index[..., None].expand(-1, -1, 4))
        boxes = clipped(ANCHOR_CODER.decode(deltas, anchors.boxes[index]), size)
        valid = has_sides(boxes, SHORTEST_PROPOSAL) & (logits > -math.inf)

        may_read_back = self.training or boxes.is_cpu
        suppress = suppress_sequentially if may_read_back else suppress_statically
        groups = len(boxes) * _LEVELS
        kept = suppress(boxes.view(groups, -1, 4), valid.view(groups, -1), _NMS_IOU)
        logits, best = logits.masked_fill(~kept.reshape_as(logits), -math.inf).topk(count)
        return boxes.gather(1, best[..., None].expand(-1, -1, 4)), logits > -math.inf


def _with_coarsest(levels: list[Tensor]) -> list[Tensor]:
    return [*levels, levels[-1][..., ::2, ::2]]


def _multiples(step: int, count: int, like: Tensor) -> Tensor:
    return torch.arange(count, dtype=torch.float32, device=like.device) * step


def _best_of_each_level(logits: Tensor, per_level: list[int], count: int) -> tuple[Tensor, Tensor]:
    """Logits and anchor indices, both (B, levels x count). Small levels are padded with -inf."""
    values, indices, start = [], [], 0
    for length in per_level:
        level = functional.pad(logits[:, start : start + length], (0, count), value=-math.inf)
        value, index = level.topk(count)
        values.append(value)
        indices.append(index.clamp(max=length - 1) + start)
        start = start + length
    return torch.cat(values, dim=1), torch.cat(indices, dim=1)
