import re

import onnx
import pytest
from support.drive import day_picture
from support.parity import assert_same_answers

from augpod_ros.backends.onnx import processor
from augpod_ros.backends.onnx.exporting import trace
from augpod_ros.cli.main import main
from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.settings import Settings
from augpod_ros.training import exporting

needs_int8 = pytest.mark.skipif(not processor.has_int8(), reason="this CPU has no AVX2")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "tiny.onnx"
    assert main(["export", "--model", "maskrcnn-tiny", "--out", str(path)]) == 0
    return path


def test_one_file_holds_samples_masks_classes_and_calibration(exported):
    detector = Detector(weights=exported, masks=True)
    source = Detector(model="maskrcnn-tiny", runtime="torch")
    found = detector(day_picture())
    assert found.calibrated and found.masks.any(axis=(1, 2)).all() and len(found)
    assert (detector.class_names, detector.binding) == (source.class_names, source.binding)
    assert list(exported.parent.iterdir()) == [exported]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"samples": 5}, "export it again with --samples 5"),
        ({"model": "detr"}, "holds maskrcnn weights"),
        ({"precision": "int8"}, "augpod export FRAMES"),
    ],
)
def test_a_setting_that_the_file_cannot_follow_is_refused(exported, settings, message):
    with pytest.raises(InputError, match=message):
        Detector(weights=exported, **settings)


def test_a_later_format_is_named(exported, tmp_path):
    model = onnx.load(exported)
    onnx.helper.set_model_props(model, {"augpod_onnx_format": "2"})
    onnx.save(model, tmp_path / "later.onnx")
    with pytest.raises(InputError, match="format 2 needs a newer"):
        Detector(weights=tmp_path / "later.onnx")


def test_it_replaces_no_file_unasked(augpod, tmp_path):
    (out := tmp_path / "mine.onnx").write_text("mine")
    outcome = augpod("export", "--model", "uadet-tiny", "--out", out)
    assert outcome.status == 1 and "--overwrite" in outcome.err and out.read_text() == "mine"


@needs_int8
def test_with_frames_it_quantises_and_prints_the_cost(augpod, tmp_path):
    out = tmp_path / "int8.onnx"
    outcome = augpod("export", DEMO_DRIVE, "--model", "uadet-tiny", "--out", out)
    assert outcome.status == 0, outcome.err
    exact, fast = (
        float(re.search(rf"{name}\W+([\d.]+)", outcome.out)[1]) for name in ("float32", "int8")
    )
    assert exact > 30 and 0 < abs(exact - fast) < 4
    assert Detector(weights=out).facts.precision == "int8"


@needs_int8
def test_a_calibration_that_no_longer_holds_is_not_kept(augpod, tmp_path, monkeypatch):
    monkeypatch.setattr(exporting, "_COVERAGE_LOSS", -1)
    out = tmp_path / "int8.onnx"
    outcome = augpod("export", DEMO_DRIVE, "--model", "uadet-tiny", "--out", out)
    assert "The calibration no longer h" in outcome.out
    detector, source = Detector(weights=out), Detector(model="uadet-tiny", runtime="torch")
    assert detector.binding != source.binding and detector.calibration != source.calibration


def test_int8_is_widened_on_a_cpu_without_its_instructions(monkeypatch, tmp_path):
    export = trace(settings := Settings(model="uadet-tiny"))
    export.save(
        out := tmp_path / "int8.onnx", export.backend.facts, export.ranges_on([day_picture()])
    )
    monkeypatch.setattr(processor, "instruction_sets", frozenset)
    detector = Detector(weights=out)
    expected = Detector(settings, export.backend)(day_picture())
    assert detector.facts.precision == "float32"
    assert_same_answers([detector(day_picture())], [expected], sigmas=0.5, share=0.75)
