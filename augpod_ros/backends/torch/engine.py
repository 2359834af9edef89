"""Runs a network: uint8 frames in, dropout samples on the host out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torchvision.models.detection.roi_heads import paste_masks_in_image

from augpod_ros.backends.torch.cuda_graphs import GraphCache
from augpod_ros.frames import RgbImage
from augpod_ros.models.inputs import Preprocessor, fitted_size
from augpod_ros.models.network import Budget, Network
from augpod_ros.models.preparing import prepare
from augpod_ros.uncertainty.merging import FrameSamples


@dataclass(frozen=True, eq=False)
class Inference:
    samples: FrameSamples
    features: list[Tensor]  # for instance masks; valid until the engine runs again


class Engine:
    def __init__(
        self,
        network: Network,
        device: torch.device,
        dtype: torch.dtype,
        input_size: int,
        budget: Budget,
    ) -> None:
        prepare(network, device, dtype)
        self.network, self.device, self.dtype = network, device, dtype
        self.input_size, self.budget = input_size, budget
        self.preprocessor = Preprocessor(network.size_divisor, dtype).to(device)
        self._graphs = GraphCache(self.forward, device) if device.type == "cuda" else None

    def forward(self, frames: Tensor) -> tuple[Tensor, list[Tensor]]:
        """All the device's work on (B, H, W, 3) frames, with static shapes and no host reads.

        Returns the trunk's features after the samples, which are packed for a single copy as
        (B, K, N, box | score | label | learned variances, if any | label probabilities).
        """
        size = fitted_size(frames.shape[1], frames.shape[2], self.input_size)
        features = self.network.trunk(self.preprocessor(frames, size))
        found = self.network.sample(features, size, self.budget)
        columns = [found.boxes, found.scores[..., None], found.labels[..., None].float()]
        if found.variances is not None:
            columns.append(found.variances)
        return torch.cat([*columns, found.label_probs], dim=-1), features

    @torch.inference_mode()
    def run(self, images: Sequence[RgbImage]) -> list[Inference]:
        """The images must have one size."""
        if self._graphs:
            packed, features = self._graphs.run(images)
        else:
            packed, features = self.forward(torch.from_numpy(np.stack(images)))
        return [
            Inference(
                self._unpack(rows.numpy(), images[0]), [f[index : index + 1] for f in features]
            )
            for index, rows in enumerate(packed)
        ]

    @torch.inference_mode()
    def instance_masks(
        self, inference: Inference, boxes: NDArray[np.float64], class_ids: NDArray[np.int64]
    ) -> NDArray[np.bool_]:
        """(N, H, W) masks inside boxes that are given in source pixels."""
        width, height = inference.samples.image_size
        masks = np.zeros((len(boxes), height, width), dtype=bool)
        if not len(boxes):
            return masks
        size = fitted_size(height, width, self.input_size)
        input_boxes = torch.from_numpy(boxes / _source_scale(width, height, size)).float()
        small = self.network.instance_masks(
            inference.features,
            size,
            input_boxes.to(self.device),
            torch.tensor(class_ids, device=self.device),
        )
        for mask, probs, box in zip(masks, small.cpu(), torch.tensor(boxes).float(), strict=True):
            _paste(mask, probs, box)
        return masks

    def _unpack(self, rows: NDArray[np.float32], image: RgbImage) -> FrameSamples:
        height, width = image.shape[:2]
        scale = _source_scale(width, height, fitted_size(height, width, self.input_size))
        first_class = rows.shape[-1] - len(self.network.architecture.class_names)
        boxes = rows[..., :4] * scale
        if not (np.isfinite(boxes).all() and np.isfinite(rows[..., 4]).all()):
            raise FloatingPointError(
                f"the network overflowed in {self.dtype}; set the precision to float32"
            )
        learned = rows[..., 6:first_class] * scale**2 if first_class > 6 else np.zeros_like(boxes)
        return FrameSamples(
            boxes=boxes,
            scores=rows[..., 4].astype(np.float64),
            labels=rows[..., 5].astype(np.int64),
            label_probs=rows[..., first_class:],
            variances=learned,
            image_size=(width, height),
            pixel=float(scale.mean()),
        )


def _source_scale(width: int, height: int, size: tuple[int, int]) -> NDArray[np.float64]:
    """Source pixels per input pixel, for x1, y1, x2, y2."""
    return np.array([width / size[1], height / size[0]] * 2)


def _paste(mask: NDArray[np.bool_], probs: Tensor, box: Tensor) -> None:
    """As torchvision pastes, but on a crop, so that the cost follows the box and not the frame."""
    margin = (box[2:] - box[:2]) / probs.shape[-1] + 2
    left, top = (box[:2] - margin).clamp(min=0).int().tolist()
    right, bottom = (box[2:] + margin).int().tolist()
    crop = mask[top:bottom, left:right]
    shifted = box - torch.tensor([left, top, left, top])
    crop[:] = paste_masks_in_image(probs[None, None], shifted[None], crop.shape)[0, 0].numpy() > 0.5
