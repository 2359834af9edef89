"""Choosing the backend that the settings ask for. Each is imported only if it is chosen."""

from augpod_ros.backends.protocol import Backend
from augpod_ros.settings import OUR_MODELS, Settings


def load_backend(settings: Settings) -> Backend:
    from augpod_ros.backends.torch.backend import load_torch_backend

    return load_torch_backend(settings)


def runs_from_torch_weights(settings: Settings) -> bool:
    return settings.model in (None, *OUR_MODELS) and not settings.weights.lower().endswith(".onnx")
