"""The losses of the proposal network, of a box stage and of a mask stage."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import clip_boxes_to_image, roi_align

from augpod_ros.models.network import Target
from augpod_ros.models.rcnn.box_head import BOX_SIDE, BoxHead
from augpod_ros.models.rcnn.mask_head import MASK_SIDE, MaskHead, stage_features
from augpod_ros.models.rcnn.matching import Examples, choose_anchors
from augpod_ros.models.rcnn.pooling import RegionFeatures
from augpod_ros.models.rcnn.proposals import ANCHOR_CODER


class BoxStageResult(NamedTuple):
    class_loss: Tensor
    box_loss: Tensor
    boxes: Tensor  # (S, 4): all images' examples as this stage regressed them, detached


def proposal_losses(
    objectness: Tensor, deltas: Tensor, anchors: Tensor, targets: list[Target]
) -> dict[str, Tensor]:
    """From (B, A) logits and (B, A, 4) deltas of (A, 4) anchors."""
    chosen = [choose_anchors(anchors, target) for target in targets]
    _, images = _joined([examples.boxes for examples in chosen])
    indices = torch.cat([examples.indices for examples in chosen])
    labels, boxes = _truth_of(chosen, targets)
    positive = labels > 0
    total = functional.binary_cross_entropy_with_logits(
        objectness[images, indices].float(), positive.float(), reduction="sum"
    )
    images, indices = images[positive], indices[positive]
    wanted = ANCHOR_CODER.encode(boxes, anchors[indices])
    return {
        "objectness": total / max(len(labels), 1),
        "proposal_box": _delta_loss(deltas[images, indices], wanted, len(labels)),
    }


def box_stage(
    head: BoxHead, pool: RegionFeatures, chosen: list[Examples], targets: list[Target]
) -> BoxStageResult:
    regions, images = _joined([examples.boxes for examples in chosen])
    labels, boxes = _truth_of(chosen, targets)
    positive = labels > 0
    features = head(head.embed(pool(regions, images, BOX_SIDE)))
    logits = head.logits(features)
    classes = torch.where(positive, labels - 1, logits[:, 1:].argmax(dim=1))
    deltas = head.own_deltas(features[None], classes)[0]
    wanted = head.stage.coder.encode(boxes, regions[positive])
    return BoxStageResult(
        functional.cross_entropy(logits, labels, reduction="sum") / max(len(labels), 1),
        _delta_loss(deltas[positive], wanted, len(labels)),
        head.stage.coder.decode(deltas.detach(), regions),
    )


def next_proposals(
    boxes: Tensor, chosen: list[Examples], targets: list[Target], sizes: list[tuple[int, int]]
) -> list[Tensor]:
    """A stage's boxes by image, less those that began as an object's own, which are added anew."""
    by_image = boxes.split([len(examples.boxes) for examples in chosen])
    return [
        clip_boxes_to_image(regressed[examples.indices >= len(target.boxes)], size)
        for regressed, examples, target, size in zip(by_image, chosen, targets, sizes, strict=True)
    ]


def mask_loss(
    heads: Sequence[MaskHead],
    pool: RegionFeatures,
    chosen: list[Examples],
    targets: list[Target],
    count: int,
) -> Tensor:
    """The loss of the last of `heads`, on `count` positives an image at most."""
    regions, labels, wanted = [], [], []
    for examples, target in zip(chosen, targets, strict=True):
        rows = target.has_mask[examples.objects].nonzero()[:count, 0]
        regions.append(examples.boxes[rows])
        labels.append(target.labels[examples.objects[rows]])
        wanted.append(_crop_masks(target.masks, examples.objects[rows], examples.boxes[rows]))
    # The heads run even on no regions, so that every parameter has a gradient in every process.
    *_, features = stage_features(heads, pool(*_joined(regions), MASK_SIDE))
    logits = heads[-1].logits(features, torch.cat(labels))
    total = functional.binary_cross_entropy_with_logits(logits, torch.cat(wanted), reduction="sum")
    return total / max(logits.numel(), 1)


def _crop_masks(masks: Tensor, objects: Tensor, boxes: Tensor) -> Tensor:
    """(R, 28, 28): the part of each object's mask that lies in its box."""
    used, index = objects.unique(return_inverse=True)
    regions = torch.cat([index[:, None].float(), boxes], dim=1)
    crops = roi_align(masks[used, None].float(), regions, 2 * MASK_SIDE, 1, 2, aligned=True)
    return crops[:, 0]


def _joined(boxes: list[Tensor]) -> tuple[Tensor, Tensor]:
    """All images' boxes, and the image of each."""
    images = [part.new_full((len(part),), i, dtype=torch.long) for i, part in enumerate(boxes)]
    return torch.cat(boxes), torch.cat(images)


def _truth_of(chosen: list[Examples], targets: list[Target]) -> tuple[Tensor, Tensor]:
    """Every example's label (0 for background, else 1 + class), and the positives' true boxes."""
    labels, boxes = [], []
    for examples, target in zip(chosen, targets, strict=True):
        negatives = len(examples.boxes) - len(examples.objects)
        labels.append(functional.pad(1 + target.labels[examples.objects], (0, negatives)))
        boxes.append(target.boxes[examples.objects])
    return torch.cat(labels), torch.cat(boxes)


def _delta_loss(deltas: Tensor, wanted: Tensor, examples: int) -> Tensor:
    total = functional.smooth_l1_loss(deltas.float(), wanted, beta=1 / 9, reduction="sum")
    return total / max(examples, 1)
