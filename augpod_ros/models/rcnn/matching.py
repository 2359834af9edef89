"""Choosing the anchors and regions that a training step learns from."""

from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.models.detection._utils import Matcher

from augpod_ros.models.network import Target
from augpod_ros.models.rcnn.boxes import areas, has_sides, intersections, overlaps
from augpod_ros.models.rcnn.proposals import SHORTEST_PROPOSAL

BACKGROUND = Matcher.BELOW_LOW_THRESHOLD
IGNORED = Matcher.BETWEEN_THRESHOLDS
_ANCHORS_AN_IMAGE = 256
_CROWD_SHARE = 0.5  # of a box's area; with more inside a crowd it is no background


class Examples(NamedTuple):
    """The boxes chosen in one image. The positives come first."""

    indices: Tensor  # (S,) into the boxes that were on offer
    boxes: Tensor  # (S, 4)
    objects: Tensor  # (positives,) the index of each one's object


def match(boxes: Tensor, target: Target, matcher: Matcher) -> Tensor:
    """(N,): each box's object, or BACKGROUND, or IGNORED."""
    if len(target.boxes) and len(boxes):
        matches = matcher(overlaps(target.boxes, boxes))
    else:
        matches = target.labels.new_full((len(boxes),), BACKGROUND)
    if len(target.crowd_boxes):
        inside = intersections(target.crowd_boxes, boxes).amax(dim=0) / areas(boxes)
        matches[(matches == BACKGROUND) & (inside > _CROWD_SHARE)] = IGNORED
    return matches


def choose_anchors(anchors: Tensor, target: Target) -> Examples:
    matches = match(anchors, target, Matcher(0.7, 0.3, allow_low_quality_matches=True))
    return _choose(anchors, matches, _ANCHORS_AN_IMAGE, _ANCHORS_AN_IMAGE // 2)


def choose_regions(proposals: Tensor, target: Target, iou: float, count: int) -> Examples:
    """Up to `count` regions, a quarter of them positive at most.

    The objects' own boxes are on offer too, in front of the proposals, so that there are
    positives from the first step on.
    """
    boxes = torch.cat([target.boxes, proposals[has_sides(proposals, SHORTEST_PROPOSAL)]])
    return _choose(boxes, match(boxes, target, Matcher(iou, iou)), count, count // 4)


def without_empty_boxes(target: Target) -> Target:
    """A box with no area has no finite deltas, and would match every anchor equally."""
    kept = has_sides(target.boxes, SHORTEST_PROPOSAL)
    if kept.all():
        return target
    boxes, labels, masks, has_mask = (field[kept] for field in target[:4])
    return Target(boxes, labels, masks, has_mask, target.crowd_boxes)


def _choose(boxes: Tensor, matches: Tensor, count: int, most_positives: int) -> Examples:
    positives = _draw(matches >= 0, most_positives)
    indices = torch.cat([positives, _draw(matches == BACKGROUND, count - len(positives))])
    return Examples(indices, boxes[indices], matches[positives])


def _draw(flags: Tensor, count: int) -> Tensor:
    indices = flags.nonzero()[:, 0]
    return indices[torch.randperm(len(indices), device=indices.device)[:count]]
