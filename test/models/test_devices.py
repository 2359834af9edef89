"""GPUs that cannot be used. torch's answers and the machine's files are faked."""

import pytest
import torch

from augpod_ros.errors import InputError
from augpod_ros.models import gpu_driver
from augpod_ros.models.devices import choose_device, choose_dtype

DRIVER = {"dev/nvidiactl": ""}
CARD = {"sys/bus/pci/devices/0/vendor": "0x10de\n", "sys/bus/pci/devices/0/class": "0x030000\n"}
JETSON = {"etc/nv_tegra_release": ""}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def set_up(files, gpus=0, cuda="13.0", error="No CUDA GPUs are available"):
        def fail(*arguments, **options):
            raise RuntimeError(error)

        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(gpu_driver, "_ROOT", tmp_path)
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
        monkeypatch.setattr(torch.version, "cuda", cuda)
        monkeypatch.setattr(torch, "ones", fail)
        for name, function in {
            "init": fail,
            "is_available": lambda: gpus > 0,
            "device_count": lambda: gpus,
            "get_device_name": lambda index: "GTX 1080",
            "get_device_capability": lambda index: (6, 1),
            "get_arch_list": lambda: ["sm_75", "sm_80"],
        }.items():
            monkeypatch.setattr(torch.cuda, name, function)

    return set_up


@pytest.mark.parametrize(
    ("files", "facts", "message"),
    [
        (
            DRIVER,
            {"gpus": 1, "error": "CUDA error: no kernel image is available\nmore"},
            r"no code for the GTX 1080 \(sm_61\), only for sm_75, sm_80; install a build",
        ),
        (DRIVER, {"gpus": 1, "error": "CUDA error: out of memory\nmore"}, "memory.*nvidia-smi"),
        (DRIVER, {"cuda": None}, "for the CPU alone; install a build"),
        (DRIVER, {"error": "The driver is too old. More"}, r"too old\); update the NVIDIA driver"),
        (DRIVER, {}, "the driver offers none"),
        (CARD, {}, "has no driver; install one"),
        (JETSON, {}, "NVIDIA's torch and torchvision for its JetPack"),
    ],
)
def test_the_cause_and_the_cure_are_named(machine, caplog, files, facts, message):
    machine(files, **facts)
    with pytest.raises(InputError, match=message) as refusal:
        choose_device("cuda")
    assert choose_device(None) == torch.device("cpu")
    problem = str(refusal.value).removeprefix("device is cuda, but ")
    assert caplog.messages == [f"using the CPU, because {problem}"] and "\n" not in problem


@pytest.mark.parametrize(
    ("files", "message"), [({}, "no NVIDIA card"), (DRIVER, "CUDA_VISIBLE_DEVICES is ''")]
)
def test_an_absent_or_hidden_gpu_matters_only_if_asked_for(
    machine, monkeypatch, caplog, files, message
):
    machine(files)
    if files:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_device(None) == torch.device("cpu") and not caplog.messages
    with pytest.raises(InputError, match=message):
        choose_device("cuda")


def test_a_torch_without_the_bfloat16_probe_runs_in_float32(monkeypatch):
    monkeypatch.delattr(torch.cpu, "_is_avx512_bf16_supported", raising=False)
    assert choose_dtype(None, torch.device("cpu")) == torch.float32
