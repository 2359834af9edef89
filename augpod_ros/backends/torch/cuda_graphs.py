"""Replaying the device's work as one CUDA graph for each canvas size."""

import logging
from collections import OrderedDict
from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

Outputs = tuple[Tensor, list[Tensor]]
Forward = Callable[[Tensor, Tensor], Outputs]

MAX_GRAPHS = 4
RUNS_BEFORE_RETRYING = 100  # after a failure, and before a graph makes room for another
_REMEMBERED_SHAPES = 16
_SCORE_COLUMN = 4

logger = logging.getLogger(__name__)


@cache
def _capture_stream(device: torch.device) -> torch.cuda.Stream:
    """One for good, since cuBLAS keeps a workspace for every stream that it has seen."""
    return torch.cuda.Stream(device)


class CapturedGraph:
    """Upload, `forward` and download for one input shape, through pinned memory."""

    def __init__(
        self, forward: Forward, canvases: Tensor, size: Tensor, device: torch.device, pool: Any
    ) -> None:
        self._device = device
        self._staging = [canvases.pin_memory(), size.pin_memory()]
        # Not the frame that is checked below, or work that the capture missed would go unseen.
        self._inputs = [~canvases.to(device), size.to(device)]
        # Libraries choose kernels and allocate on first use, which a capture cannot record.
        stream = _capture_stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(stream):
            expected = forward(canvases.to(device), size.to(device))[0].cpu()
        torch.cuda.current_stream(device).wait_stream(stream)

        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph, pool, stream, capture_error_mode="thread_local"):
            self._packed, self._features = forward(*self._inputs)
        self._result = torch.empty_like(expected).pin_memory()
        if not _same_scores(self(canvases, size)[0], expected):
            raise RuntimeError("its replay differs from the eager result")

    @property
    def pool(self) -> Any:
        return self._graph.pool()

    def __call__(self, *given: Tensor) -> Outputs:
        for source, staging, target in zip(given, self._staging, self._inputs, strict=True):
            staging.numpy()[:] = source.numpy()  # torch would wake a team of threads for this
            target.copy_(staging, non_blocking=True)
        self._graph.replay()
        self._result.copy_(self._packed, non_blocking=True)
        torch.cuda.current_stream(self._device).synchronize()
        return self._result, self._features


def _same_scores(first: Tensor, second: Tensor) -> bool:
    """In any order, since candidates that tie may swap places."""
    ours, theirs = (packed[..., _SCORE_COLUMN].sort().values for packed in (first, second))
    return torch.allclose(ours, theirs, atol=0.01, equal_nan=True)


class GraphCache:
    """Captures a shape when it comes back, so that photos of many sizes simply run eagerly.

    The graphs share one pool of memory, as only one runs at a time.
    """

    def __init__(
        self, forward: Forward, device: torch.device, graph_type: Any = CapturedGraph
    ) -> None:
        self._forward, self._device, self._graph_type = forward, device, graph_type
        self._graphs: OrderedDict[torch.Size, CapturedGraph] = OrderedDict()
        self._eager_runs: OrderedDict[torch.Size, int] = OrderedDict()
        self._failures = 0

    def __call__(self, canvases: Tensor, size: Tensor) -> Outputs:
        """The samples on the host and the features on the device, valid until the next call."""
        if canvases.shape not in self._graphs and self._worth_capturing(canvases.shape):
            self.capture(canvases, size)
        with self._on_device():
            if canvases.shape in self._graphs:
                self._graphs.move_to_end(canvases.shape)
                return self._graphs[canvases.shape](canvases, size)
            packed, features = self._forward(canvases.to(self._device), size.to(self._device))
            return packed.cpu(), features

    def capture(self, canvases: Tensor, size: Tensor) -> None:
        shape = canvases.shape
        if shape in self._graphs:
            return
        if len(self._graphs) == MAX_GRAPHS:
            self._graphs.popitem(last=False)
        pool = next((graph.pool for graph in self._graphs.values()), None)
        try:
            with self._on_device():
                graph = self._graph_type(self._forward, canvases, size, self._device, pool)
        except RuntimeError as error:
            # The cause may pass, as a full GPU does. If it stays, the tries grow rare.
            self._eager_runs[shape] = -RUNS_BEFORE_RETRYING * 2**self._failures
            self._failures += 1
            logger.warning("cannot use a CUDA graph, so running eagerly for now: %s", error)
        else:
            self._graphs[shape] = graph
            self._eager_runs.pop(shape, None)

    def _worth_capturing(self, shape: torch.Size) -> bool:
        runs = self._eager_runs[shape] = self._eager_runs.pop(shape, 0) + 1
        if len(self._eager_runs) > _REMEMBERED_SHAPES:
            self._eager_runs.popitem(last=False)
        # More cameras than graphs must not make every frame pay for a capture.
        return runs >= (2 if len(self._graphs) < MAX_GRAPHS else RUNS_BEFORE_RETRYING)

    def _on_device(self) -> torch.cuda.device:
        return torch.cuda.device(self._device if self._device.type == "cuda" else -1)
