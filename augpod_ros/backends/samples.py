"""The Backend of our own networks: all that comes before and after them, for every runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from augpod_ros.backends.masks import paste_masks
from augpod_ros.backends.protocol import Backend, Findings, ModelFacts
from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.resizing import fitted_size, resize_into
from augpod_ros.uncertainty.merging import FrameSamples, merge_samples

Float32s = NDArray[np.float32]
Size = tuple[int, int]  # height, width

_FIRST_EXTRA_COLUMN = 6  # after the box, the score and the label


@dataclass(frozen=True)
class Conventions:
    """What a family of networks expects of the work around it."""

    size_divisor: int
    min_score: float
    nms_iou: float | None
    fixed_size: Sequence[int] | None = None  # the height and width that every frame is stretched to
    longest_share: float | None = None  # of the input size, where it is not torchvision's
    smoothed: bool = False  # whether shrinking averages pixels, as Pillow's does

    def size_for(self, height: int, width: int, input_size: int) -> Size:
        if self.fixed_size:
            return self.fixed_size[0], self.fixed_size[1]
        longest = self.longest_share and round(input_size * self.longest_share)
        return fitted_size(height, width, input_size, longest)

    def padded(self, size: Size) -> Size:
        height, width = (side + -side % self.size_divisor for side in size)
        return height, width

    def checked_input_size(self, input_size: int) -> int:
        if self.fixed_size and input_size != min(self.fixed_size):
            height, width = self.fixed_size
            raise InputError(f"this model takes {width}x{height} alone; set input_size to auto")
        return input_size


class Engine(Protocol):
    """One runtime's way to run models.whole_pass."""

    def run(self, canvases: NDArray[np.uint8], size: Size) -> Float32s:
        """(B, K, N, box | score | label | learned variances, if any | label probabilities)."""

    def mask_probs(self, image: int, boxes: Float32s, class_ids: NDArray[np.int64]) -> Float32s:
        """(N, 28, 28) inside (N, 4) boxes on one of the latest run's canvases."""

    def prepare_for(self, canvases: NDArray[np.uint8], size: Size) -> None:
        """Get ready for many runs of this shape."""

    def close(self) -> None: ...


class SamplingBackend(Backend):
    def __init__(
        self, engine: Engine, facts: ModelFacts, conventions: Conventions, sample_threshold: float
    ) -> None:
        self.engine, self.facts, self.conventions = engine, facts, conventions
        self._min_score = max(conventions.min_score, sample_threshold)

    def find(self, images: Sequence[RgbImage]) -> list[Findings]:
        return [
            Findings(
                merge_samples(samples, self._min_score, self.conventions.nms_iou),
                partial(self._masks, index, samples.image_size),
            )
            for index, samples in enumerate(self.samples(images))
        ]

    def prepare_for(self, image: RgbImage) -> None:
        self.engine.prepare_for(*self.canvases([image]))
        self.find([image])

    def close(self) -> None:
        self.engine.close()

    def canvases(self, images: Sequence[RgbImage]) -> tuple[NDArray[np.uint8], Size]:
        """The resized pictures, padded at the right and bottom, and their unpadded size."""
        height, width = images[0].shape[:2]
        size = self.conventions.size_for(height, width, self.facts.identity.input_size)
        canvases = np.zeros((len(images), *self.conventions.padded(size), 3), np.uint8)
        for canvas, image in zip(canvases, images, strict=True):
            resize_into(canvas[: size[0], : size[1]], image, self.conventions.smoothed)
        return canvases, size

    def samples(self, images: Sequence[RgbImage]) -> list[FrameSamples]:
        image_size = images[0].shape[1], images[0].shape[0]
        return [self._unpack(rows, image_size) for rows in self.engine.run(*self.canvases(images))]

    def _unpack(self, rows: Float32s, image_size: tuple[int, int]) -> FrameSamples:
        scale = self._source_scale(*image_size)
        first_class = rows.shape[-1] - len(self.facts.class_names)
        boxes, variances = rows[..., :4] * scale, rows[..., _FIRST_EXTRA_COLUMN:first_class]
        if not (np.isfinite(boxes).all() and np.isfinite(rows[..., 4]).all()):
            raise FloatingPointError(
                f"the network overflowed in {self.facts.precision}; set the precision to float32"
            )
        return FrameSamples(
            boxes=boxes,
            scores=rows[..., 4].astype(np.float64),
            labels=rows[..., 5].astype(np.int64),
            label_probs=rows[..., first_class:],
            variances=variances * scale**2 if variances.size else np.zeros_like(boxes),
            image_size=image_size,
            pixel=float(scale.mean()),
        )

    def _masks(
        self,
        image: int,
        image_size: tuple[int, int],
        boxes: NDArray[np.float64],
        class_ids: NDArray[np.int64],
    ) -> NDArray[np.bool_]:
        probs = np.zeros((0, 1, 1), np.float32)
        if len(boxes):
            on_canvas = (boxes / self._source_scale(*image_size)).astype(np.float32)
            probs = self.engine.mask_probs(image, on_canvas, class_ids)
        return paste_masks(probs, boxes, *image_size)

    def _source_scale(self, width: int, height: int) -> NDArray[np.float64]:
        """Source pixels per input pixel, for x1, y1, x2, y2."""
        size = self.conventions.size_for(height, width, self.facts.identity.input_size)
        return np.array([width / size[1], height / size[0]] * 2)
