"""What can be known of the GPU path without a GPU, and the path itself where there is one."""

import numpy as np
import pytest
import torch
from support.drive import day_picture, night_picture
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from augpod_ros.backends.torch.cuda_graphs import MAX_GRAPHS, GraphCache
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
    engine = Detector(model=model, device="cpu", precision="float16").backend.engine
    engine.network.to("meta")
    engine.preprocessor.to("meta")
    frames = torch.empty(3, 480, 640, 3, dtype=torch.uint8, device="meta")
    engine.forward(frames)
    with HostTensors() as host:
        packed, _ = engine.forward(frames)
    assert not host.operations
    assert packed.shape[:3] == (3, 20, engine.budget.candidates) and packed.dtype == torch.float32


def run_widths(widths, capture):
    cache = GraphCache(lambda frames: (frames.sum(), []), torch.device("cpu"), capture)
    return [int(cache.run([np.ones((1, width, 3), np.uint8)])[0]) for width in widths]


class Replay:
    def run(self, images):
        return -1, []


def test_only_sizes_that_return_are_captured_and_only_so_many():
    assert run_widths([1, 2, 3, 2, 2], lambda *_: Replay()) == [3, 6, 9, -1, -1]
    cameras = list(range(1, MAX_GRAPHS + 3))
    assert run_widths(cameras * 5, lambda *_: Replay())[-len(cameras) :].count(-1) == MAX_GRAPHS


def test_a_failed_capture_warns_once_and_runs_eagerly(caplog):
    def capture(*_):
        raise RuntimeError("unsupported")

    assert run_widths([1] * 5, capture) == [3] * 5
    assert caplog.text.count("running eagerly: unsupported") == 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("model", MODELS)
def test_the_graph_gives_the_cpus_answer(model, caplog):
    gpu, cpu = Detector(model=model), Detector(model=model, device="cpu", precision="float32")
    for image in [day_picture(), night_picture()] * 2:
        found, expected = gpu(image), cpu(image)
        assert np.abs(found.boxes - expected.boxes[0]).max(axis=1).min() < 0.5
    assert "eagerly" not in caplog.text


@pytest.mark.parametrize(
    ("device", "message"), [("cuda:99", "torch finds"), ("gpu", "must be cpu")]
)
def test_a_bad_device_is_named(device, message):
    with pytest.raises(InputError, match=message):
        Detector(model="uadet-tiny", device=device)
