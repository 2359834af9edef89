"""FCOS's three losses and UADET's three (its Eq. 2 and 4 to 6)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_area, box_iou, generalized_box_iou_loss, sigmoid_focal_loss

from augpod_ros.models.dense.grid import STRIDES, Grid
from augpod_ros.models.dense.predictions import Predictions
from augpod_ros.models.network import Target

GAUSSIAN_WEIGHT = 0.2  # lambda
REFINEMENT_IOU = 0.6
CENTRE_RADIUS = 1.5  # in strides
LEVEL_REACH = (4, 8)  # the longest distance that a level learns, in its strides
BACKGROUND, IGNORED = -1, -2


class Assignment(NamedTuple):
    labels: Tensor  # (..., L): a class, BACKGROUND or IGNORED
    boxes: Tensor  # (..., L, 4): meaningful where the label is a class


def dense_losses(found: Predictions, grid: Grid, targets: list[Target]) -> dict[str, Tensor]:
    """`found` covers the (B, L) locations of `grid`."""
    labels, boxes = _stacked([assign_by_position(grid, target) for target in targets])
    positive = labels >= 0
    count = positive.sum().clamp(min=1)
    at_positives = grid.at(positive.nonzero()[:, 1])
    distances, wanted = found.distances[positive], at_positives.distances(boxes[positive])
    box_losses = generalized_box_iou_loss(at_positives.boxes(distances), boxes[positive])
    centerness_losses = functional.binary_cross_entropy_with_logits(
        found.centerness_logits[positive][:, 0], centerness(wanted), reduction="none"
    )
    losses = {
        "class": focal_loss(found.class_logits, labels),
        "box": box_losses.sum() / count,
        "centerness": centerness_losses.sum() / count,
    }
    if found.sigma is not None:
        losses["gaussian"] = gaussian_loss(distances, found.sigma[positive], wanted)
    if found.refined_logits is not None or found.offsets is not None:
        losses |= _refinement_losses(found, grid, targets)
    return losses


def _refinement_losses(found: Predictions, grid: Grid, targets: list[Target]) -> dict[str, Tensor]:
    """FCOS's boxes are the anchors here: constants, which keep their own targets."""
    distances = found.distances.detach()
    labels, boxes = _stacked(
        [
            assign_by_overlap(grid, anchors, target)
            for anchors, target in zip(grid.boxes(distances), targets, strict=True)
        ]
    )
    losses = {}
    if found.refined_logits is not None:
        losses["refined_class"] = focal_loss(found.refined_logits, labels)
    if found.offsets is not None:
        errors = (distances + found.offsets - grid.distances(boxes))[labels >= 0]
        losses["refined_box"] = errors.abs().sum() / max(len(errors), 1)
    return losses


def focal_loss(logits: Tensor, labels: Tensor) -> Tensor:
    is_class = labels[..., None] == torch.arange(logits.shape[-1], device=logits.device)
    losses = sigmoid_focal_loss(logits, is_class.float()).sum(dim=-1)
    return (losses * (labels != IGNORED)).sum() / (labels >= 0).sum().clamp(min=1)


def gaussian_loss(means: Tensor, sigma: Tensor, wanted: Tensor) -> Tensor:
    """Eq. 2 over (P, 4) positive locations."""
    surprise = ((wanted - means) / sigma).square() / 2 + (sigma * math.sqrt(2 * math.pi)).log()
    return GAUSSIAN_WEIGHT * surprise.sum() / max(len(means), 1)


def centerness(distances: Tensor) -> Tensor:
    near, far = distances.chunk(2, dim=-1)
    return (torch.minimum(near, far) / torch.maximum(near, far)).prod(dim=-1).sqrt()


def assign_by_position(grid: Grid, target: Target) -> Assignment:
    """FCOS: the smallest box that holds the location near its centre and suits its level."""
    distances = Grid(grid.points[:, None], grid.strides[:, None]).distances(target.boxes)
    off_centre = (distances[..., :2] - distances[..., 2:]).abs().amax(dim=-1) / 2
    reach = distances.amax(dim=-1)
    fits = (
        (distances.amin(dim=-1) > 0)
        & (off_centre < CENTRE_RADIUS)
        & ((reach > LEVEL_REACH[0]) | (grid.strides == STRIDES[0]))
        & ((reach < LEVEL_REACH[1]) | (grid.strides == STRIDES[-1]))
    )
    return _best(fits / box_area(target.boxes), grid, target)


def assign_by_overlap(grid: Grid, anchors: Tensor, target: Target) -> Assignment:
    """UADET's refinement: the box that overlaps most with the location's own first box."""
    overlaps = box_iou(anchors, target.boxes)
    return _best(overlaps * (overlaps >= REFINEMENT_IOU), grid, target)


def _best(merits: Tensor, grid: Grid, target: Target) -> Assignment:
    """Each location takes the box of highest (L, M) merit, unless that is zero."""
    points, crowds = grid.points[:, None], target.crowd_boxes
    in_crowd = ((points >= crowds[:, :2]) & (points <= crowds[:, 2:])).all(dim=-1).any(dim=-1)
    unmatched = torch.where(in_crowd, IGNORED, BACKGROUND)
    if not len(target.boxes):
        return Assignment(unmatched, grid.points.new_zeros(len(unmatched), 4))
    merit, index = merits.max(dim=1)
    return Assignment(torch.where(merit > 0, target.labels[index], unmatched), target.boxes[index])


def _stacked(assignments: list[Assignment]) -> Assignment:
    return Assignment(*map(torch.stack, zip(*assignments, strict=True)))
