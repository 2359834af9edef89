import socket

import pytest
import torch
from safetensors.torch import save_file

from augpod_ros.errors import InputError
from augpod_ros.models.catalog import weights_path
from augpod_ros.models.checkpoints import (
    load_model,
    load_network,
    read_weights,
    save_network,
    store_calibration,
    weights_identity,
)
from augpod_ros.models.downloads import torchvision_file

EMBEDDED = weights_path("uadet-tiny", "")


@pytest.mark.parametrize("model", ["maskrcnn-tiny", "uadet-tiny"])
def test_the_embedded_weights_are_small(model):
    assert weights_path(model, "").stat().st_size <= 15_000_000


def test_the_fingerprint_follows_the_tensors_alone(tmp_path):
    network, path = load_network(EMBEDDED), tmp_path / "copy.safetensors"
    save_network(network, path, half=True)
    store_calibration(path, "text")
    assert weights_identity(path) == (weights_identity(EMBEDDED)[0], "text")
    assert load_network(path).architecture == network.architecture
    next(network.parameters()).data[0] += 1
    save_network(network, path, half=True)
    assert weights_identity(path)[0] != weights_identity(EMBEDDED)[0]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_is_never_run(tmp_path):
    torch.save({"weight": Trap(tmp_path / "sprung")}, tmp_path / "trap.pth")
    with pytest.raises(InputError, match="plain tensors"):
        load_network(tmp_path / "trap.pth")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize(
    "content", [b"", b"<html>404</html>", EMBEDDED.read_bytes()[:100_000]], ids=len
)
def test_a_broken_download_is_named(tmp_path, content):
    (tmp_path / "w.pth").write_bytes(content)
    with pytest.raises(InputError, match=r"w\.pth: not a whole"):
        load_network(tmp_path / "w.pth")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda tensors, metadata: metadata.update(augpod_format="2"), "needs a newer"),
        (lambda tensors, metadata: tensors.popitem(), "do not fit"),
        (lambda tensors, metadata: tensors.update(x=torch.tensor([torch.nan])), "x holds NaN"),
    ],
)
def test_spoilt_weights_never_run(tmp_path, spoil, message):
    tensors, metadata = read_weights(EMBEDDED)
    spoil(tensors, metadata)
    save_file(tensors, tmp_path / "w.safetensors", metadata)
    with pytest.raises(InputError, match=message):
        load_network(tmp_path / "w.safetensors")


@pytest.mark.parametrize(
    ("model", "weights", "message"),
    [
        ("maskrcnn", EMBEDDED, "holds uadet weights, but the model is maskrcnn"),
        ("htc", "", "no public weights"),
        (None, "nowhere.pth", "no such weights file"),
    ],
)
def test_wrong_weights_are_named(model, weights, message):
    with pytest.raises(InputError, match=message):
        load_model(weights_path(model, str(weights)), model)


def test_a_failed_download_names_the_ways_out(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")
    with socket.socket() as deaf, pytest.raises(InputError, match=r"--weights.*--model detr"):
        deaf.bind(("127.0.0.1", 0))
        torchvision_file(f"http://127.0.0.1:{deaf.getsockname()[1]}/model-abcdef.pth")
    assert not list(tmp_path.rglob("*.pth*"))
