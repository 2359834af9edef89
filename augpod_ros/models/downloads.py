"""Public weights, fetched once and then read from the usual caches. This imports without torch."""

import hashlib
import logging
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from augpod_ros.common.atomic import atomic_path
from augpod_ros.common.cache import user_cache
from augpod_ros.errors import InputError

logger = logging.getLogger(__name__)

_SILENCE_SECONDS = 20.0
# A warning, so that a replay passes it on and a program with no logging set up shows it.
_ANNOUNCEMENT = "downloading %s to %s; this happens once"


def cached_hub_file(repository: str, name: str = "model.safetensors") -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name)
    return Path(cached) if isinstance(cached, str) else None


def hub_file(repository: str, name: str = "model.safetensors") -> Path:
    import huggingface_hub as hub
    from huggingface_hub.constants import HF_HUB_CACHE

    # A robot is often offline, and asking the hub for news would stall its start.
    if cached := cached_hub_file(repository, name):
        return cached
    logger.warning(_ANNOUNCEMENT, f"{repository}/{name}", HF_HUB_CACHE)
    try:
        # The download itself would try a silent hub again and again, for several minutes.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, name), timeout=_SILENCE_SECONDS)
        return Path(hub.hf_hub_download(repository, name))
    except Exception as error:  # the hub's client raises its HTTP library's own errors
        raise InputError(
            f"cannot download {repository} ({_reason(error)}); "
            "give a local copy with --weights FILE"
        ) from error


def torchvision_file(url: str) -> Path:
    """The file's name ends with the start of its SHA-256, and it lies where torch would put it."""
    home = Path(os.environ.get("TORCH_HOME", user_cache() / "torch")).expanduser()
    path = home / "hub/checkpoints" / url.rsplit("/", 1)[1]
    if not path.exists():
        logger.warning(_ANNOUNCEMENT, url, path.parent)
        try:
            _download(url, path, digest_start=path.stem.rsplit("-", 1)[1])
        except (OSError, HTTPException) as error:
            raise InputError(
                f"cannot download {url} ({_reason(error)}); "
                "give a local copy with --weights FILE, or use --model detr"
            ) from error
    return path


def _download(url: str, path: Path, digest_start: str) -> None:
    digest = hashlib.sha256()
    with (
        atomic_path(path) as staged,
        staged.open("wb") as file,
        urlopen(url, timeout=_SILENCE_SECONDS) as response,
    ):
        while block := response.read(2**20):
            digest.update(block)
            file.write(block)
        if not digest.hexdigest().startswith(digest_start):
            raise HTTPException("it arrived damaged")


def _reason(error: BaseException) -> str:
    error = error.__cause__ or error
    return str(getattr(error, "reason", error)).strip().partition("\n")[0] or type(error).__name__
