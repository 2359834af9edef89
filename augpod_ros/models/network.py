"""What every network offers to the Detector and to training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeVar, cast

import torch
from torch import Tensor, nn

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.inputs import MEAN, STD

ModuleT = TypeVar("ModuleT", bound=nn.Module)
ImageSize = tuple[int, int] | Tensor  # the unpadded height and width


class Samples(NamedTuple):
    """N candidate boxes in each of K dropout samples of B images, before any NMS."""

    boxes: Tensor  # (B, K, N, 4) float32: x1, y1, x2, y2 in input pixels, clipped to the image
    scores: Tensor  # (B, K, N) float32: the score for the candidate's label; 0 for padding
    labels: Tensor  # (B, K, N) int64: indices into the class names
    label_probs: Tensor  # (B, K, N, C) float32, without background; each sums to 1 at most
    variances: Tensor | None = None  # (B, K, N, 4): learned sigma squared, input pixels squared


class Target(NamedTuple):
    """The labels of one training image, in input pixels."""

    boxes: Tensor  # (M, 4) float32; M may be 0
    labels: Tensor  # (M,) int64: indices into the class names
    masks: Tensor  # (M, H, W) uint8, at the image's unpadded size
    has_mask: Tensor  # (M,) bool: False where the object was labelled with a box alone
    crowd_boxes: Tensor  # (R, 4) float32: regions that count as neither object nor background


@dataclass(frozen=True)
class Budget:
    """The static sizes of one inference pass."""

    proposals: int  # regions that an R-CNN classifies
    candidates: int  # (box, class) pairs that are sampled; 0 for all


class SharedDropout(nn.Module):
    """Dropout over the last axis. Inference uses K fixed masks, shared by all boxes."""

    masks: Tensor  # (K, 1, width): 0, or 1 / (1 - rate)

    def __init__(self, width: int, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.register_buffer("masks", torch.ones(1, 1, width), persistent=False)

    def draw(self, samples: int, rate: float, generator: torch.Generator) -> None:
        kept = torch.rand(samples, 1, self.masks.shape[-1], generator=generator) >= rate
        self.masks = (kept / (1 - rate)).to(self.masks)

    def forward(self, features: Tensor, sampled: bool = False) -> Tensor:
        """With `sampled`, (B, 1 or K, N, width) becomes (B, K, N, width).

        Otherwise this is ordinary dropout: random in training, the identity in evaluation.
        """
        if sampled:
            return features * self.masks.to(features.dtype)
        return nn.functional.dropout(features, self.rate, self.training)


def clipped(boxes: Tensor, size: ImageSize) -> Tensor:
    """(..., 4) boxes, cut to the image."""
    x, y = boxes[..., 0::2].clamp(max=size[1]), boxes[..., 1::2].clamp(max=size[0])
    return torch.stack([x, y], dim=-1).flatten(-2).clamp(min=0)


def keep_float32(module: ModuleT) -> ModuleT:
    """Mark a layer that stays in float32 when the network is cast. Give it float32 input."""
    vars(module)["stays_float32"] = True
    return module


def module_list(modules: list[ModuleT]) -> list[ModuleT]:
    """A ModuleList, typed so that its items keep their class."""
    return cast(list[ModuleT], nn.ModuleList(modules))


class Network(nn.Module):
    """A detector network.

    Images are (B, 3, H, W), normalised by ImageNet's statistics and zero-padded at the right and
    bottom to a multiple of `size_divisor`. `trunk` and `sample` keep every shape static and read
    nothing back from the device, so that they can be captured as one CUDA graph.
    """

    size_divisor: ClassVar[int] = 32
    nms_iou: ClassVar[float | None]  # for NMS by class within one sample; None for no NMS
    min_score: ClassVar[float]  # a sample does not see a candidate that scores this or less
    default_score_threshold: ClassVar[float]
    default_budget: ClassVar[Budget]
    # Other people's networks run as they are: in float32, eagerly, and on their own kind of input.
    is_ours: ClassVar[bool] = True
    mean: Sequence[float] = MEAN
    std: Sequence[float] = STD
    fixed_size: tuple[int, int] | None = None
    longest_share: float | None = None

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture

    @property
    def has_masks(self) -> bool:
        return False

    def draw_dropout_masks(self, samples: int, rate: float, seed: int) -> None:
        generator = torch.Generator().manual_seed(seed)
        for module in self.modules():
            if isinstance(module, SharedDropout):
                module.draw(samples, rate, generator)

    def trunk(self, images: Tensor) -> list[Tensor]:
        """The dense layers that come before the first dropout."""
        raise NotImplementedError

    def sample(self, features: list[Tensor], size: ImageSize, budget: Budget) -> Samples:
        """Rank candidates by one plain pass and sample the best."""
        raise NotImplementedError

    def instance_masks(self, features: list[Tensor], boxes: Tensor, labels: Tensor) -> Tensor:
        """(N, 28, 28) float32 probabilities inside (N, 4) boxes, from one image's features."""
        raise NotImplementedError

    def class_rows(self) -> dict[str, "ClassRows"]:
        """The state-dict entries whose first axis runs over the classes."""
        raise NotImplementedError

    def forward(
        self, images: Tensor, sizes: list[tuple[int, int]], targets: list[Target]
    ) -> dict[str, Tensor]:
        """The training losses by name. `sizes` holds each image's unpadded (H, W)."""
        raise NotImplementedError


class ClassRows(NamedTuple):
    """How the first axis of a tensor is laid out."""

    per_class: int  # consecutive rows for each class
    background_first: bool  # whether one more group, for the background, comes first
