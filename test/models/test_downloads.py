import hashlib
import os
import socket
import subprocess
import sys

import pytest

from augpod_ros.errors import InputError
from augpod_ros.models import catalog, downloads
from augpod_ros.models.downloads import torchvision_file

WEIGHTS = b"some weights"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "*")
    return tmp_path / "home"


@pytest.fixture
def silent_server():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}"


def test_a_download_is_announced_once_and_lands_in_torchs_cache(tmp_path, caplog):
    import torch

    source = tmp_path / f"model-{hashlib.sha256(WEIGHTS).hexdigest()[:8]}.pth"
    source.write_bytes(WEIGHTS)
    path = torchvision_file(source.as_uri())
    assert torchvision_file(source.as_uri()) == path and path.read_bytes() == WEIGHTS
    assert str(path) == f"{torch.hub.get_dir()}/checkpoints/{source.name}"
    [announcement] = caplog.messages
    assert source.as_uri() in announcement


def test_a_damaged_download_is_not_kept(tmp_path, home):
    (source := tmp_path / "model-00000000.pth").write_bytes(WEIGHTS)
    with pytest.raises(InputError, match="arrived damaged"):
        torchvision_file(source.as_uri())
    assert not list(home.rglob("*.pth"))


def test_a_silent_server_times_out(silent_server, monkeypatch):
    monkeypatch.setattr(downloads, "_SILENCE_SECONDS", 0.1)
    with pytest.raises(InputError, match=r"timed out.*--weights"):
        torchvision_file(f"{silent_server}/model-abcdef.pth")


def test_a_silent_hub_times_out(silent_server, tmp_path):
    code = (
        "from augpod_ros.models import downloads; downloads._SILENCE_SECONDS = 0.1; "
        "downloads.hub_file('some/model')"
    )
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    variables |= {"HF_ENDPOINT": silent_server, "HF_HOME": str(tmp_path)}
    ended = subprocess.run(
        [sys.executable, "-c", code], env=variables, capture_output=True, text=True, timeout=50
    )
    assert ended.stderr.startswith("downloading some/model")
    assert "InputError: cannot download some/model" in ended.stderr and "timed out" in ended.stderr


def test_a_failed_download_gives_the_plain_cause():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"pth \(\[Errno \d+\] Connection refused\); give"):
            torchvision_file(f"http://127.0.0.1:{unheard.getsockname()[1]}/model-00.pth")


@pytest.mark.parametrize(
    ("model", "builder"),
    [
        ("maskrcnn", "maskrcnn_resnet50_fpn_v2"),
        ("fasterrcnn", "fasterrcnn_resnet50_fpn_v2"),
        ("fcos", "fcos_resnet50_fpn"),
        ("uadet", "fcos_resnet50_fpn"),
    ],
)
def test_our_addresses_are_torchvisions(model, builder):
    from torchvision.models import get_model_weights

    ours = catalog.TORCHVISION_FOLDER + catalog.TORCHVISION_FILES[model]
    assert ours == get_model_weights(builder).COCO_V1.url
