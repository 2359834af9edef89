import pytest
from support.drive import drive_frames

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.models.checkpoints import weights_identity
from augpod_ros.training import prefill
from augpod_ros.training.prefill import copied_labels
from augpod_ros.training.recipe import Recipe

MODEL = "uadet-tiny"


@pytest.fixture(autouse=True)
def without_detr(monkeypatch):
    monkeypatch.setattr(prefill, "cached_hub_file", lambda _: None)


def test_true_labels_pass():
    assert copied_labels(Recipe(model=MODEL), drive_frames(), "cpu") == ""


def test_an_uncorrected_prefill_is_learnt_from_but_judges_nothing(augpod, tmp_path, caplog):
    labels, run = tmp_path / "labels", tmp_path / "run"
    flags = ["--model", MODEL, "--runtime", "torch", "--every", 2]
    assert augpod("unpack", DEMO_DRIVE, "--out", labels, *flags).status == 0
    begin = ["--model", MODEL, "--data", labels, "--validation", labels, "--batch-size", 1]
    for flags in ([*begin, "--steps", 1], ["--resume", "--steps", 2]):
        caplog.clear()
        assert augpod("train", *flags, "--out", run).status == 0
        assert f"of the validation labels are the boxes of {MODEL}" in caplog.text
        assert "step" in caplog.text and "PDQ" not in caplog.text
    best, last = (weights_identity(run / f"{name}.safetensors") for name in ("best", "last"))
    assert best == (last[0], None)  # no calibration
