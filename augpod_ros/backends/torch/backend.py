"""Our networks as a Backend."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch

from augpod_ros.backends.protocol import Backend, Findings, Identity, ModelFacts
from augpod_ros.backends.torch.engine import Engine
from augpod_ros.common.declared import given_or
from augpod_ros.frames import RgbImage
from augpod_ros.models.catalog import pretrained_network, weights_path
from augpod_ros.models.checkpoints import weights_identity
from augpod_ros.models.devices import choose_device, choose_dtype
from augpod_ros.models.network import Budget, Network
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.merging import merge_samples


class TorchBackend(Backend):
    """Takes the network over: afterwards it can no longer be trained or saved."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        fingerprint: str = "",
        calibration: str | None = None,
    ) -> None:
        architecture = network.architecture
        identity = Identity(
            fingerprint,
            given_or(settings.input_size, architecture.input_size),
            given_or(settings.dropout, architecture.dropout),
            settings.samples,
            given_or(settings.proposals, network.default_budget.proposals),
            given_or(settings.candidates, network.default_budget.candidates),
        )
        network.draw_dropout_masks(identity.samples, identity.dropout, settings.seed)
        device = choose_device(settings.device)
        dtype = choose_dtype(settings.precision, device)
        budget = Budget(identity.proposals, identity.candidates)
        self.engine = Engine(network, device, dtype, identity.input_size, budget)
        self._min_score, self._nms_iou = network.min_score, network.nms_iou
        self.facts = ModelFacts(
            architecture.family,
            architecture.class_names,
            identity,
            network.default_score_threshold,
            network.has_masks,
            calibration,
            runtime="torch",
            device=str(device),
            precision=str(dtype).removeprefix("torch."),
        )

    @classmethod
    def load(cls, settings: Settings) -> "TorchBackend":
        path = weights_path(settings.model, settings.weights)
        with _one_thread():
            network = pretrained_network(settings.model, str(path))
            return cls(network, settings, *weights_identity(path))

    def find(self, images: Sequence[RgbImage]) -> list[Findings]:
        return [
            Findings(
                merge_samples(inference.samples, self._min_score, self._nms_iou),
                partial(self.engine.instance_masks, inference),
            )
            for inference in self.engine.run(images)
        ]

    def close(self) -> None:
        del self.engine
        gc.collect()
        torch.cuda.empty_cache()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Another thread may run the frames, and a second OpenMP team would slow that one's.

    With more threads than cores, OpenMP puts them to sleep between all operations.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
