"""What a dense head says about each location, and how UADET's parts combine."""

from typing import NamedTuple

from torch import Tensor


class Predictions(NamedTuple):
    """All float32. Lengths are in strides, to the left, top, right and bottom."""

    class_logits: Tensor  # (..., C)
    distances: Tensor  # (..., 4)
    centerness_logits: Tensor  # (..., 1)
    sigma: Tensor | None = None  # (..., 4)
    refined_logits: Tensor | None = None  # (..., C)
    offsets: Tensor | None = None  # (..., 4)

    def class_probs(self) -> Tensor:
        probs = self.class_logits.sigmoid()
        if self.refined_logits is None:
            return probs
        return (probs * self.refined_logits.sigmoid()).sqrt()

    def refined_distances(self) -> Tensor:
        return self.distances if self.offsets is None else self.distances + self.offsets
