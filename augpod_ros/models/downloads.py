"""Public weights, fetched once and then read from the usual caches."""

from pathlib import Path

import torch

from augpod_ros.errors import InputError


def hub_file(repository: str, name: str = "model.safetensors") -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # A robot is often offline, and asking the hub for news would stall its start.
    cached = try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, name))
    except Exception as error:  # the hub's client raises its HTTP library's own errors
        raise InputError(
            f"cannot download {repository} ({type(error).__name__}); "
            "give a local copy with --weights FILE"
        ) from error


def torchvision_file(url: str) -> Path:
    path = Path(torch.hub.get_dir()) / "checkpoints" / url.rsplit("/", 1)[1]
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            torch.hub.download_url_to_file(
                url, str(path), hash_prefix=path.stem.rsplit("-", 1)[1], progress=False
            )
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"cannot download {url} ({getattr(error, 'reason', error)}); "
                "give a local copy with --weights FILE, or use --model detr"
            ) from error
    return path
