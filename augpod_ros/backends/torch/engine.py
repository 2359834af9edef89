"""Runs a network with torch, on a CPU or a GPU."""

import gc

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from augpod_ros.backends.samples import Float32s, Size
from augpod_ros.backends.torch.cuda_graphs import GraphCache
from augpod_ros.models.network import Budget, Network
from augpod_ros.models.preparing import prepare
from augpod_ros.models.whole_pass import WholePass


class TorchEngine:
    """Takes the network over: afterwards it can no longer be trained or saved."""

    def __init__(
        self, network: Network, budget: Budget, device: torch.device, dtype: torch.dtype
    ) -> None:
        prepare(network, device, dtype)
        self.whole_pass, self.device = WholePass(network, budget, dtype).to(device), device
        captures = device.type == "cuda" and network.is_ours
        self._graphs = GraphCache(self.whole_pass, device) if captures else None
        self._features: list[Tensor] = []

    @torch.inference_mode()
    def run(self, canvases: NDArray[np.uint8], size: Size) -> Float32s:
        self._features = []  # or two frames' maps would be in memory at once
        inputs = _tensors(canvases, size)
        if self._graphs:
            packed, self._features = self._graphs(*inputs)
        else:
            packed, self._features = self.whole_pass(*(given.to(self.device) for given in inputs))
        return packed.cpu().numpy()

    @torch.inference_mode()
    def mask_probs(self, image: int, boxes: Float32s, class_ids: NDArray[np.int64]) -> Float32s:
        features = [level[image : image + 1] for level in self._features]
        wanted = (torch.tensor(values, device=self.device) for values in (boxes, class_ids))
        return self.whole_pass.network.instance_masks(features, *wanted).cpu().numpy()

    @torch.inference_mode()
    def prepare_for(self, canvases: NDArray[np.uint8], size: Size) -> None:
        if self._graphs:
            self._graphs.capture(*_tensors(canvases, size))

    def close(self) -> None:
        self._graphs, self._features = None, []
        if self.device.type == "cuda":
            self.whole_pass.to("meta")
            gc.collect()
            torch.cuda.empty_cache()


def _tensors(canvases: NDArray[np.uint8], size: Size) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(canvases), torch.tensor(size)
