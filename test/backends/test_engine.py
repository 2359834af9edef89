"""What can be known of the GPU path without a GPU."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from augpod_ros.backends.torch.cuda_graphs import MAX_GRAPHS, RUNS_BEFORE_RETRYING, GraphCache
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError

MODELS = ["maskrcnn-tiny", "uadet-tiny"]


class HostTensors(TorchDispatchMode):
    """Notes operations on host memory, which a CUDA graph would not replay."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [item for item in tree_leaves((args, kwargs)) if isinstance(item, torch.Tensor)]
        if any(tensor.is_cpu and tensor.ndim for tensor in tensors):
            self.operations.append(operation)
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("model", MODELS)
def test_the_captured_function_never_touches_the_host(model):
    # A meta tensor has no values, so reading one, or a shape that depends on one, raises.
    detector = Detector(model=model, device="cpu", runtime="torch", precision="float16")
    whole_pass = detector.backend.engine.whole_pass.to("meta")
    with torch.device("meta"):
        inputs = torch.empty(3, 256, 320, 3, dtype=torch.uint8), torch.empty(2).long()
    whole_pass(*inputs)
    with HostTensors() as host:
        packed, _ = whole_pass(*inputs)
    assert not host.operations
    assert packed.shape[:3] == (3, 20, detector.facts.identity.candidates)
    assert packed.dtype == torch.float32


class Replay:
    pool = "shared"

    def __init__(self, *arguments):
        self.given_pool = arguments[-1]

    def __call__(self, *inputs):
        return -1, []


def graph_cache(graph_type=Replay):
    return GraphCache(lambda canvases, _: (canvases.sum(), []), torch.device("cpu"), graph_type)


def canvas(width):
    return torch.ones(1, 1, width, 3, dtype=torch.uint8), torch.ones(2)


def run_widths(widths, cache=None):
    cache = cache or graph_cache()
    return [int(cache(*canvas(width))[0]) for width in widths]


def test_only_sizes_that_return_are_captured_and_only_so_many():
    assert run_widths([1, 2, 3, 2, 2]) == [3, 6, 9, -1, -1]
    cameras = list(range(1, MAX_GRAPHS + 3))
    assert run_widths(cameras * 5)[-len(cameras) :].count(-1) == MAX_GRAPHS


def test_a_failed_capture_is_tried_again_later_and_spoils_no_other_size(caplog):
    failures = [RuntimeError("out of memory")]

    def capture(*arguments):
        if failures:
            raise failures.pop()
        return Replay(*arguments)

    cache = graph_cache(capture)
    assert run_widths([1] * 5 + [2] * 2, cache) == [3] * 5 + [6, -1]
    assert caplog.text.count("running eagerly for now: out of memory") == 1
    assert run_widths([1] * RUNS_BEFORE_RETRYING, cache)[-1] == -1


@pytest.mark.parametrize(
    ("device", "message"), [("cuda:99", "torch finds"), ("gpu", "must be cpu")]
)
def test_a_bad_device_is_named(device, message):
    with pytest.raises(InputError, match=message):
        Detector(model="uadet-tiny", device=device)
