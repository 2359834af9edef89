"""FCOS, and UADET on top of it."""

import logging
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops.feature_pyramid_network import FeaturePyramidNetwork, LastLevelP6P7

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.backbones import build_backbone
from augpod_ros.models.dense.grid import STRIDES, Patches, flattened, grid_of, rows_at
from augpod_ros.models.dense.heads import FcosHead, Refinement, UadetHead, sigma_of
from augpod_ros.models.dense.losses import dense_losses
from augpod_ros.models.dense.outputs import everywhere, on_maps, sampled
from augpod_ros.models.dense.predictions import Predictions
from augpod_ros.models.network import (
    Budget,
    ClassRows,
    ImageSize,
    Network,
    Samples,
    Target,
    clipped,
)

logger = logging.getLogger(__name__)

# What torchvision keeps of each level. It is what a budget of 0 candidates means here.
CANDIDATES_PER_LEVEL = 1000


class Pyramid(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        channels = architecture.pyramid_channels
        self.body = build_backbone(architecture)
        self.fpn = FeaturePyramidNetwork(
            self.body.channels[1:], channels, LastLevelP6P7(channels, channels)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        stages = {str(index): stage for index, stage in enumerate(self.body(images)[1:])}
        return list(self.fpn(stages).values())


class DenseNetwork(Network):
    """Dropout comes right before each last convolution, so all else runs once for K samples."""

    nms_iou = 0.6
    min_score = 0.2
    default_score_threshold = 0.5
    default_budget = Budget(proposals=0, candidates=500)

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        self.backbone = Pyramid(architecture)
        self.head = FcosHead(architecture)
        self.uadet = UadetHead(architecture)
        self._reports_sigma = False

    def draw_dropout_masks(self, samples: int, rate: float, seed: int) -> None:
        super().draw_dropout_masks(samples, rate, seed)
        if self.uadet.sigma is not None:
            # Read here, because `sample` may read nothing back from the device.
            self._reports_sigma = bool(self.uadet.sigma_is_trained)
            if not self._reports_sigma:
                logger.info(
                    "UADET's own heads are untrained, so it detects as FCOS does and leaves "
                    "its sigma out; `augpod train uadet-heads` trains them"
                )

    def class_rows(self) -> dict[str, ClassRows]:
        layers = ["head.classification_head.cls_logits"]
        if self.uadet.classes is not None:
            layers.append("uadet.classes.output")
        rows = ClassRows(per_class=1, background_first=False)
        return {f"{layer}.{part}": rows for layer in layers for part in ("weight", "bias")}

    def trunk(self, images: Tensor) -> list[Tensor]:
        """The class tower's maps, finest first, and then the box tower's."""
        levels = self.backbone(images)
        towers = (self.head.classification_head.conv, self.head.regression_head.conv)
        return [tower(level) for tower in towers for level in levels]

    def forward(
        self, images: Tensor, sizes: list[tuple[int, int]], targets: list[Target]
    ) -> dict[str, Tensor]:
        features = self.trunk(images)
        if self.training and self.uadet.sigma is not None:
            self.uadet.sigma_is_trained.fill_(True)
        return dense_losses(self.predict(features), grid_of(features[: len(STRIDES)]), targets)

    def predict(self, features: list[Tensor]) -> Predictions:
        """At all (B, L) locations."""
        class_maps, box_maps = features[: len(STRIDES)], features[len(STRIDES) :]
        classes, boxes = self.head.classification_head, self.head.regression_head
        # In the residual design the attention takes sigma as given: only its own loss shapes it.
        with nullcontext() if self.uadet.follows_paper else torch.no_grad():
            sigma_maps = on_maps(box_maps, [self.uadet.sigma]) if self.uadet.sigma else None
        return self._predictions(
            everywhere(class_maps, classes.dropout, [classes.cls_logits]),
            everywhere(box_maps, boxes.dropout, self._box_convs()),
            _refined_everywhere(self.uadet.classes, class_maps, sigma_maps),
            _refined_everywhere(self.uadet.boxes, box_maps, sigma_maps),
        )

    def sample(self, features: list[Tensor], size: ImageSize, budget: Budget) -> Samples:
        class_maps, box_maps = features[: len(STRIDES)], features[len(STRIDES) :]
        classes, boxes = self.head.classification_head, self.head.regression_head
        plain = flattened(on_maps(box_maps, self._box_convs()[1:])).float()
        locations, labels = _best_pairs(
            self._screening_logits(features), plain[..., :1], class_maps, budget.candidates
        )

        patches = Patches(class_maps, locations)
        class_table, box_table = flattened(class_maps), flattened(box_maps)
        sigma = sigma_of(plain[..., 1:])
        found = self._predictions(
            sampled(patches.of(class_table), classes.dropout, [classes.cls_logits]),
            sampled(patches.of(box_table), boxes.dropout, self._box_convs()),
            _refined_samples(self.uadet.classes, class_table, sigma, patches),
            _refined_samples(self.uadet.boxes, box_table, sigma, patches),
        )

        grid = grid_of(class_maps).at(locations[:, None])
        probs = found.class_probs()
        labels = labels[:, None].expand(probs.shape[:3])
        scores = (probs.gather(3, labels[..., None]) * found.centerness_logits.sigmoid()).sqrt()
        variances = None
        if found.sigma is not None and self._reports_sigma:
            variances = (found.sigma * grid.strides).square()
        return Samples(
            _clipped(grid.boxes(found.refined_distances()), size),
            scores[..., 0],
            labels,
            probs / probs.sum(dim=-1, keepdim=True).clamp(min=1),
            variances,
        )

    def _box_convs(self) -> list[nn.Conv2d]:
        head = self.head.regression_head
        return [conv for conv in (head.bbox_reg, head.bbox_ctrness, self.uadet.sigma) if conv]

    def _screening_logits(self, features: list[Tensor]) -> Tensor:
        """(B, L, C). A residual changes scores little, so that design ranks by FCOS's alone."""
        if self.uadet.follows_paper and self.uadet.classes is not None:
            return self.predict(features).class_probs().logit()
        class_maps = features[: len(STRIDES)]
        return flattened(on_maps(class_maps, [self.head.classification_head.cls_logits]))

    def _predictions(
        self, logits: Tensor, box_outputs: Tensor, refined: Tensor | None, offsets: Tensor | None
    ) -> Predictions:
        if refined is not None and not self.uadet.follows_paper:
            refined = logits.detach() + refined
        sigma = box_outputs[..., 5:]
        return Predictions(
            logits,
            box_outputs[..., :4].relu(),
            box_outputs[..., 4:5],
            sigma_of(sigma) if sigma.shape[-1] else None,
            refined,
            offsets,
        )


def _refined_everywhere(
    branch: Refinement | None, levels: list[Tensor], sigma_logits: list[Tensor] | None
) -> Tensor | None:
    if branch is None:
        return None
    mixed = []
    for index, level in enumerate(levels):
        sigma = sigma_of(sigma_logits[index].permute(0, 2, 3, 1)) if sigma_logits else None
        mixed.append(branch(level.permute(0, 2, 3, 1), sigma).permute(0, 3, 1, 2))
    return everywhere(mixed, branch.dropout, [branch.output])


def _refined_samples(
    branch: Refinement | None, table: Tensor, sigma: Tensor, patches: Patches
) -> Tensor | None:
    if branch is None:
        return None
    # A small image has fewer locations than its patches have cells.
    if table.shape[1] <= patches.locations[0].numel():
        mixed = patches.of(branch(table, sigma))
    else:
        cells = patches.locations
        at_cells = rows_at(sigma, cells) if branch.attends else None
        mixed = patches.zero_padded(branch(rows_at(table, cells), at_cells))
    return sampled(mixed, branch.dropout, [branch.output])


def _best_pairs(
    logits: Tensor, centerness_logits: Tensor, levels: list[Tensor], count: int
) -> tuple[Tensor, Tensor]:
    """The (B, N) locations and classes that score highest in a pass without dropout."""
    centerness = centerness_logits.sigmoid()
    sizes = [logits.shape[1]] if count else [level[0, 0].numel() for level in levels]
    count = count or CANDIDATES_PER_LEVEL
    # The best N pairs lie at the N locations whose best class scores highest.
    best_scores = logits.amax(dim=-1).float().sigmoid() * centerness[..., 0]
    locations, labels, first = [], [], 0
    for size in sizes:
        places = best_scores[:, first : first + size].topk(_fewer(count, size)).indices + first
        scores = rows_at(logits, places).float().sigmoid() * rows_at(centerness, places)
        pairs = scores.flatten(1).topk(_fewer(count, scores[0].numel())).indices
        locations.append(places.gather(1, pairs // logits.shape[-1]))
        labels.append(pairs % logits.shape[-1])
        first = first + size
    return torch.cat(locations, dim=1), torch.cat(labels, dim=1)


def _fewer(count: int, length: Any) -> Any:
    """While a network is exported, lengths are tensors, and `min` would fix the example's."""
    return length.clamp(max=count) if isinstance(length, Tensor) else min(count, length)


def _clipped(boxes: Tensor, size: ImageSize) -> Tensor:
    near, far = clipped(boxes, size).chunk(2, dim=-1)
    # An offset can push a side past the one opposite.
    return torch.cat([near, torch.maximum(near, far)], dim=-1)
