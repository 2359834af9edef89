"""Choosing the backend that the settings ask for. Each is imported only if it is chosen."""

from augpod_ros.backends.protocol import Backend
from augpod_ros.settings import Settings


def load_backend(settings: Settings) -> Backend:
    from augpod_ros.backends.torch.backend import TorchBackend

    return TorchBackend.load(settings)
