"""One network for the four R-CNN families."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torchvision.ops import FeaturePyramidNetwork, FrozenBatchNorm2d

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.backbones import build_backbone
from augpod_ros.models.network import (
    Budget,
    ClassRows,
    ImageSize,
    Network,
    Samples,
    Target,
    clipped,
    module_list,
)
from augpod_ros.models.rcnn import losses
from augpod_ros.models.rcnn.box_head import BOX_SIDE, CASCADE_STAGES, BoxHead
from augpod_ros.models.rcnn.boxes import has_sides
from augpod_ros.models.rcnn.mask_head import MASK_SIDE, MaskHead, stage_features
from augpod_ros.models.rcnn.matching import Examples, choose_regions, without_empty_boxes
from augpod_ros.models.rcnn.pooling import OnnxPooler, PyramidPooler, RegionFeatures
from augpod_ros.models.rcnn.proposals import FINEST_STRIDE, Proposer
from augpod_ros.models.rcnn.semantic import SEMANTIC_STRIDE, SemanticBranch

_LEVELS = 4
_SHORTEST_DETECTION = 0.01


def second_level_side(architecture: Architecture) -> float:
    """The smallest box that is pooled from the second level: FPN's 112, for anchors from 32."""
    return 3.5 * architecture.smallest_anchor


class _Regions(NamedTuple):
    """What reaches the last stage's first dropout. Each field is (B, regions, ...)."""

    boxes: Tensor
    embedded: Tensor
    earlier_logits: Tensor  # summed over the stages before
    valid: Tensor

    def take(self, index: Tensor) -> "_Regions":
        images = torch.arange(len(index), device=index.device)[:, None]
        return _Regions(*(field[images, index] for field in self))


class _Candidates(NamedTuple):
    """R regions in K samples, each a candidate for T classes."""

    regions: Tensor  # (B, R, 4)
    label_probs: Tensor  # (B, K, R, C)
    labels: Tensor  # (B, K, R, T)
    deltas: Tensor  # (B, K, R, T, 4)


class RegionNetwork(Network):
    """A cascade's early stages refine the regions once; its last stage is the one sampled."""

    nms_iou = 0.5
    min_score = 0.05
    default_score_threshold = 0.5
    default_budget = Budget(proposals=300, candidates=200)

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        family = architecture.family
        stages = CASCADE_STAGES if family in ("cascade", "htc") else CASCADE_STAGES[:1]
        self.backbone = build_backbone(architecture)
        self.pyramid = FeaturePyramidNetwork(
            list(self.backbone.channels),
            architecture.pyramid_channels,
            norm_layer=FrozenBatchNorm2d if architecture.rcnn_version == 2 else None,
        )
        self.proposer = Proposer(architecture)
        self.semantic = SemanticBranch(architecture, _LEVELS) if family == "htc" else None
        self.box_heads = module_list(
            [BoxHead(architecture, stage, last=stage is stages[-1]) for stage in stages]
        )
        self.mask_heads = module_list(
            [
                MaskHead(architecture, has_inflow=family == "htc" and index > 0)
                for index in range(0 if family == "fasterrcnn" else len(stages))
            ]
        )

    @property
    def has_masks(self) -> bool:
        return bool(self.mask_heads)

    def trunk(self, images: Tensor) -> list[Tensor]:
        """The four pyramid levels, HTC's semantic features, then the anchors' logits and deltas."""
        levels = list(self.pyramid(dict(enumerate(self.backbone(images)))).values())
        semantic = [] if self.semantic is None else [self.semantic(levels)]
        return [*levels, *semantic, *self.proposer(levels)]

    def sample(self, features: list[Tensor], size: ImageSize, budget: Budget) -> Samples:
        regions = self._regions(features, size, budget.proposals)
        if budget.candidates:
            found = self._sample_best(regions, budget.candidates)
        else:
            found = self._sample_all(regions)
        boxes = self.box_heads[-1].stage.coder.decode(found.deltas, found.regions[:, None, :, None])
        boxes = clipped(boxes, size)
        scores = found.label_probs.gather(3, found.labels) * has_sides(boxes, _SHORTEST_DETECTION)
        probs = found.label_probs[..., None, :].expand(*found.labels.shape, -1)
        return Samples(*(field.flatten(2, 3) for field in (boxes, scores, found.labels, probs)))

    def instance_masks(self, features: list[Tensor], boxes: Tensor, labels: Tensor) -> Tensor:
        pooled = self._pool(features)(boxes, torch.zeros_like(labels), MASK_SIDE)
        stages = zip(self.mask_heads, stage_features(self.mask_heads, pooled), strict=True)
        logits = torch.stack([head.logits(hidden, labels) for head, hidden in stages])
        return logits.sigmoid().mean(dim=0)

    def class_rows(self) -> dict[str, ClassRows]:
        stages = range(len(self.box_heads))
        layers = {f"box_heads.{i}.classifier": ClassRows(1, True) for i in stages}
        layers[f"box_heads.{stages[-1]}.regressor"] = ClassRows(4, False)
        if self.has_masks:
            layers |= {f"mask_heads.{i}.predictor": ClassRows(1, False) for i in stages}
        if self.semantic is not None:
            layers["semantic.classifier"] = ClassRows(1, True)
        return {f"{n}.{kind}": rows for n, rows in layers.items() for kind in ("weight", "bias")}

    def forward(
        self, images: Tensor, sizes: list[tuple[int, int]], targets: list[Target]
    ) -> dict[str, Tensor]:
        targets = [without_empty_boxes(target) for target in targets]
        features = self.trunk(images)
        objectness, deltas = features[-2:]
        anchors = self.proposer.anchors(features[:_LEVELS])
        result = losses.proposal_losses(objectness, deltas, anchors.boxes, targets)
        if self.semantic is not None:
            result["semantic"] = self.semantic.loss(features[_LEVELS], targets)
        proposals, count = [], 2 * self.architecture.training_regions
        for image, size in enumerate(sizes):
            boxes, valid = self.proposer.propose(
                objectness[image, None].detach(), deltas[image, None].detach(), anchors, size, count
            )
            proposals.append(boxes[valid])
        return result | self._stage_losses(self._pool(features), proposals, sizes, targets)

    def _stage_losses(
        self,
        pool: RegionFeatures,
        proposals: list[Tensor],
        sizes: list[tuple[int, int]],
        targets: list[Target],
    ) -> dict[str, Tensor]:
        def choose(boxes: list[Tensor], iou: float) -> list[Examples]:
            count = self.architecture.training_regions
            return [choose_regions(b, t, iou, count) for b, t in zip(boxes, targets, strict=True)]

        result: dict[str, Tensor] = {}
        for index, head in enumerate(self.box_heads):
            chosen = choose(proposals, head.stage.iou)
            class_loss, box_loss, boxes = losses.box_stage(head, pool, chosen, targets)
            parts = {"class": class_loss, "box": box_loss}
            proposals = losses.next_proposals(boxes, chosen, targets, sizes)
            if self.has_masks:
                first = index
                if self.architecture.family == "htc":
                    # Interleaved: masks learn on this stage's output, through all earlier heads.
                    first, chosen = 0, choose(proposals, head.stage.iou)
                heads, count = self.mask_heads[first : index + 1], self.architecture.training_masks
                parts["mask"] = losses.mask_loss(heads, pool, chosen, targets, count)
            suffix = f"_{index + 1}" if len(self.box_heads) > 1 else ""
            result |= {name + suffix: head.stage.loss_weight * x for name, x in parts.items()}
        return result

    def _pool(self, features: list[Tensor]) -> RegionFeatures:
        side = second_level_side(self.architecture)
        pooler = OnnxPooler if torch.onnx.is_in_onnx_export() else PyramidPooler
        poolers = [pooler(features[:_LEVELS], FINEST_STRIDE, side)]
        if self.semantic is not None:
            embedded = self.semantic.embedding(features[_LEVELS])
            poolers.append(pooler([embedded], SEMANTIC_STRIDE, side))
        return RegionFeatures(poolers)

    def _regions(self, features: list[Tensor], size: ImageSize, count: int) -> _Regions:
        anchors = self.proposer.anchors(features[:_LEVELS])
        boxes, valid = self.proposer.propose(features[-2], features[-1], anchors, size, count)
        images = torch.arange(len(boxes), device=boxes.device)[:, None].expand_as(valid).flatten()
        pool = self._pool(features)

        def embed(head: BoxHead, boxes: Tensor) -> Tensor:
            return head.embed(pool(boxes.flatten(0, 1), images, BOX_SIDE)).unflatten(0, valid.shape)

        logits = boxes.new_zeros((*valid.shape, 1))
        for head in self.box_heads[:-1]:
            hidden = head(embed(head, boxes))
            logits = logits + head.logits(hidden)
            boxes = clipped(head.stage.coder.decode(head.regressor(hidden), boxes), size)
        return _Regions(boxes, embed(self.box_heads[-1], boxes), logits, valid)

    def _sample_best(self, regions: _Regions, count: int) -> _Candidates:
        head = self.box_heads[-1]
        plain = self._label_probs(regions, head(regions.embedded[:, None]))[:, 0]
        best = plain.flatten(1).topk(min(count, plain[0].numel())).indices
        regions, classes = regions.take(best // plain.shape[-1]), best % plain.shape[-1]
        hidden = head(regions.embedded[:, None], sampled=True)
        return _Candidates(
            regions.boxes,
            self._label_probs(regions, hidden),
            classes[:, None, :, None].expand(*hidden.shape[:3], 1),
            head.own_deltas(hidden, classes)[..., None, :],
        )

    def _sample_all(self, regions: _Regions) -> _Candidates:
        head = self.box_heads[-1]
        hidden = head(regions.embedded[:, None], sampled=True)
        probs = self._label_probs(regions, hidden)
        # Probabilities sum to 1, so no more classes than this can pass the minimum score.
        labels = probs.topk(min(math.ceil(1 / self.min_score) - 1, probs.shape[-1])).indices
        deltas = head.all_deltas(hidden).gather(3, labels[..., None].expand(*labels.shape, 4))
        return _Candidates(regions.boxes, probs, labels, deltas)

    def _label_probs(self, regions: _Regions, hidden: Tensor) -> Tensor:
        """(B, K, regions, C) from the mean of all stages' logits; 0 for padding."""
        logits = self.box_heads[-1].logits(hidden) + regions.earlier_logits[:, None]
        probs = (logits / len(self.box_heads)).softmax(dim=-1)[..., 1:]
        return probs * regions.valid[:, None, :, None]
