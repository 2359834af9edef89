"""All of a device's work on a frame, as one module: torch runs it, and an export holds it."""

import torch
from torch import Tensor, nn

from augpod_ros.models.inputs import scale_and_shift
from augpod_ros.models.network import Budget, Network


class WholePass(nn.Module):
    """Shapes are static and nothing is read back, so that it can be captured as a CUDA graph."""

    scale: Tensor
    shift: Tensor

    def __init__(self, network: Network, budget: Budget, dtype: torch.dtype) -> None:
        super().__init__()
        self.network, self.budget, self.dtype = network, budget, dtype
        scale, shift = scale_and_shift(network.mean, network.std)
        self.register_buffer("scale", scale)
        self.register_buffer("shift", shift)

    def forward(self, canvases: Tensor, size: Tensor) -> tuple[Tensor, list[Tensor]]:
        """`canvases` are (B, H, W, 3) uint8, with pictures of the int64 (h, w) `size` at the
        top left. Returns the samples, packed as backends.samples reads them, and the features."""
        features = self.network.trunk(self.network_input(canvases, size))
        found = self.network.sample(features, size.float(), self.budget)
        columns = [found.boxes, found.scores[..., None], found.labels[..., None].float()]
        if found.variances is not None:
            columns.append(found.variances)
        return torch.cat([*columns, found.label_probs], dim=-1), features

    def network_input(self, canvases: Tensor, size: Tensor) -> Tensor:
        """(B, 3, H, W), laid out channels-last, and zero in the padding."""
        images = canvases.permute(0, 3, 1, 2).float() * self.scale + self.shift
        if self.network.size_divisor > 1:
            rows, columns = (
                torch.arange(images.shape[2 + axis], device=images.device) < size[axis]
                for axis in (0, 1)
            )
            images = images * (rows[:, None] & columns).float()
        return images.to(self.dtype)
