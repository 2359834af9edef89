"""Greedy non-maximum suppression as a mask of fixed size.

Both forms take (G, N, 4) boxes in G independent groups, best first, and (G, N) flags of the
boxes that take part. They give the (G, N) flags of those that are kept.
"""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import nms

from augpod_ros.models.rcnn.boxes import overlaps

_BLOCK = 8  # boxes decided in one step: the bits of a byte


def suppress_sequentially(boxes: Tensor, valid: Tensor, iou: float) -> Tensor:
    """By torchvision's loop: the fastest on a CPU, but on a GPU the host waits for it."""
    ranks = torch.arange(valid.shape[1], 0, -1, dtype=boxes.dtype, device=boxes.device)
    # A box that takes no part is emptied, so that it overlaps nothing.
    kept = [
        torch.zeros_like(ranks).scatter(0, nms(group, ranks, iou), 1)
        for group in boxes.where(valid[..., None], 0)
    ]
    return torch.stack(kept).bool() & valid


def suppress_statically(boxes: Tensor, valid: Tensor, iou: float) -> Tensor:
    """The same result from static shapes and no host reads, in two kernels for every 8 boxes.

    Flags are packed into one byte for each block of 8 boxes. What a block suppresses depends only
    on its own byte when its turn comes, so all 256 outcomes are tabulated first, in parallel, and
    the sequential part is one look-up a block.
    """
    groups, count = valid.shape
    padding = -count % _BLOCK
    boxes = functional.pad(boxes, (0, 0, 0, padding))
    bits = 128 >> torch.arange(_BLOCK, device=boxes.device, dtype=torch.uint8)

    def pack(flags: Tensor) -> Tensor:
        return (flags.unflatten(-1, (-1, _BLOCK)) * bits).sum(dim=-1, dtype=torch.uint8)

    spared = ~pack((overlaps(boxes, boxes) > iou).triu(1))
    outcomes = _tabulate_blocks(spared.unflatten(1, (-1, _BLOCK)))
    alive = pack(functional.pad(valid, (0, padding)))[:, None].long()
    for block, outcome in enumerate(outcomes.unbind(1)):
        alive &= outcome.gather(1, alive[..., block, None].expand_as(alive))
    return (alive.view(groups, -1, 1) & bits).bool().flatten(1)[:, :count]


def _tabulate_blocks(spared: Tensor) -> Tensor:
    """From the bytes that each box spares, (G, blocks, 8, blocks), those that each block spares
    for each value of its own byte, (G, blocks, 256, blocks)."""
    spared_in_own_block = spared.diagonal(dim1=1, dim2=3).mT
    table = torch.full_like(spared[:, :, :1], 255)
    # Each round puts one earlier box in front. If it is alive it is kept, and the rest of the
    # block goes on without the boxes that it suppresses, which the table already covers.
    for box in reversed(range(_BLOCK)):
        rest = torch.arange(table.shape[2], device=table.device)
        rest = rest & spared_in_own_block[..., box, None]
        with_box = table.gather(2, rest[..., None].expand_as(table)) & spared[:, :, box, None]
        table = torch.cat([table, with_box], dim=2)
    return table
