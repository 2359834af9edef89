"""Replaying the device's work as one CUDA graph for each frame size."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from augpod_ros.frames import RgbImage

Outputs = tuple[Tensor, list[Tensor]]
Forward = Callable[[Tensor], Outputs]

MAX_GRAPHS = 4  # each holds the activations of one pass
_REMEMBERED_SHAPES = 16
_RUNS_BEFORE_EVICTING = 100

_log = logging.getLogger(__name__)


class CapturedGraph:
    """Upload, `forward` and download for one input shape, through pinned memory."""

    def __init__(self, forward: Forward, images: Sequence[RgbImage], device: torch.device) -> None:
        self._device = device
        self._staging = torch.from_numpy(np.stack(images)).pin_memory()
        self._frames = self._staging.to(device)
        # Libraries choose kernels and allocate on first use, which a capture cannot record.
        side_stream = torch.cuda.Stream(device)
        side_stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(side_stream):
            for _ in range(2):
                expected = forward(self._frames)[0].cpu()
        torch.cuda.current_stream(device).wait_stream(side_stream)

        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, stream=side_stream, capture_error_mode="thread_local"):
            self._packed, self._features = forward(self._frames)
        self._result = torch.empty_like(expected).pin_memory()
        if not torch.allclose(self.run(images)[0], expected, rtol=1e-3, atol=1e-2, equal_nan=True):
            raise RuntimeError("its replay differs from the eager result")

    def run(self, images: Sequence[RgbImage]) -> Outputs:
        np.stack(images, out=self._staging.numpy())
        self._frames.copy_(self._staging, non_blocking=True)
        self._graph.replay()
        self._result.copy_(self._packed, non_blocking=True)
        torch.cuda.current_stream(self._device).synchronize()
        return self._result, self._features


class GraphCache:
    """Captures a shape when it comes back, so that photos of many sizes simply run eagerly."""

    def __init__(
        self,
        forward: Forward,
        device: torch.device,
        capture: Callable[
            [Forward, Sequence[RgbImage], torch.device], CapturedGraph
        ] = CapturedGraph,
    ) -> None:
        self._forward, self._device, self._capture = forward, device, capture
        self._graphs: OrderedDict[tuple[int, ...], CapturedGraph] = OrderedDict()
        self._eager_runs: OrderedDict[tuple[int, ...], int] = OrderedDict()
        self._can_capture = True

    def run(self, images: Sequence[RgbImage]) -> Outputs:
        """The samples on the host and the features on the device, valid until the next run."""
        shape = (len(images), *images[0].shape)
        with torch.cuda.device(self._device if self._device.type == "cuda" else -1):
            if shape not in self._graphs and self._worth_capturing(shape):
                self._add_graph(shape, images)
            if shape in self._graphs:
                self._graphs.move_to_end(shape)
                return self._graphs[shape].run(images)
            packed, features = self._forward(torch.from_numpy(np.stack(images)).to(self._device))
            return packed.cpu(), features

    def _worth_capturing(self, shape: tuple[int, ...]) -> bool:
        runs = self._eager_runs[shape] = self._eager_runs.pop(shape, 0) + 1
        if len(self._eager_runs) > _REMEMBERED_SHAPES:
            self._eager_runs.popitem(last=False)
        # More cameras than graphs must not make every frame pay for a capture.
        needed = 2 if len(self._graphs) < MAX_GRAPHS else _RUNS_BEFORE_EVICTING
        return self._can_capture and runs >= needed

    def _add_graph(self, shape: tuple[int, ...], images: Sequence[RgbImage]) -> None:
        del self._eager_runs[shape]
        if len(self._graphs) == MAX_GRAPHS:
            self._graphs.popitem(last=False)
        try:
            self._graphs[shape] = self._capture(self._forward, images, self._device)
        except RuntimeError as error:
            self._can_capture = False
            _log.warning("cannot use a CUDA graph, so running eagerly: %s", error)
