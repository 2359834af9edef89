"""Our networks, run by torch, as a Backend."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch

from augpod_ros.backends.protocol import Identity, ModelFacts
from augpod_ros.backends.samples import Conventions, SamplingBackend
from augpod_ros.backends.torch.engine import TorchEngine
from augpod_ros.classes import listed_classes
from augpod_ros.common import cache
from augpod_ros.common.declared import given_or
from augpod_ros.errors import InputError
from augpod_ros.models.catalog import model_files, weights_path
from augpod_ros.models.checkpoints import load_model, weights_identity
from augpod_ros.models.devices import choose_device, choose_dtype
from augpod_ros.models.network import Budget, Network
from augpod_ros.settings import Settings


def load_torch_backend(settings: Settings) -> SamplingBackend:
    if settings.model == "transformers":
        return _transformers_backend(settings)
    path = weights_path(settings.model, settings.weights)
    with _one_thread():
        return network_backend(load_model(path, settings.model), settings, *weights_identity(path))


def network_backend(
    network: Network, settings: Settings, fingerprint: str = "", calibration: str | None = None
) -> SamplingBackend:
    """Takes the network over: afterwards it can no longer be trained or saved."""
    architecture = network.architecture
    conventions = Conventions(
        network.size_divisor,
        network.min_score,
        network.nms_iou,
        network.fixed_size,
        network.longest_share,
        smoothed=not network.is_ours,
    )
    identity = Identity(
        fingerprint,
        conventions.checked_input_size(given_or(settings.input_size, architecture.input_size)),
        given_or(settings.dropout, architecture.dropout),
        settings.samples,
        given_or(settings.proposals, network.default_budget.proposals),
        given_or(settings.candidates, network.default_budget.candidates),
        settings.seed,
    )
    network.draw_dropout_masks(identity.samples, identity.dropout, settings.seed)
    device = choose_device(settings.device)
    dtype = choose_dtype(settings.precision, device)
    facts = ModelFacts(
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
    return SamplingBackend(
        TorchEngine(network, Budget(identity.proposals, identity.candidates), device, dtype),
        facts,
        conventions,
        settings.sample_threshold,
    )


def _transformers_backend(settings: Settings) -> SamplingBackend:
    from augpod_ros.models.transformers import load_transformers

    if settings.precision not in (None, "float32"):
        raise InputError("torch runs a transformers model in float32 alone; set precision to auto")
    files = model_files(settings.model, settings.weights)
    names = listed_classes(settings.class_names) if settings.class_names else ()
    plain = replace(
        settings, precision="float32", samples=1, dropout=0, proposals=None, candidates=None
    )
    with _one_thread():
        network = load_transformers(files[0].parent, names)
        return network_backend(network, plain, f"sha256:{cache.fingerprint(files)}")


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
