import json
import shutil

from support.drive import day_picture, drive_frames

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.detector import Detector
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.models.catalog import weights_path
from augpod_ros.settings import Settings
from augpod_ros.training.calibrating import calibrate_weights

# No shipped calibration is bound to this dropout rate.
FLAGS = ("--model", "uadet-tiny", "--dropout", "0.2")


def test_a_bag_calibrates_a_detector(augpod, tmp_path):
    out = tmp_path / "my robot.yaml"
    compared = augpod("calibrate", DEMO_DRIVE, "--out", out, "--json", *FLAGS).json
    assert 0.8 < compared["fitted"]["coverage_90"] < 0.97
    assert compared["fitted"]["pdq"] > compared["generic"]["pdq"]
    before, after = compared["in_use"], compared["fitted_robot"]
    assert after["score_threshold"] <= before["score_threshold"]
    assert after["recall"] > before["recall"] - 0.01
    assert ImageFile(tmp_path / "my robot-reliability.png")().std() > 0
    assert not Detector(model="uadet-tiny", dropout=0.2)(day_picture()).calibrated
    unbound = {"samples": 5, "seed": 3, "precision": "float32"}
    detector = Detector(model="uadet-tiny", dropout=0.2, calibration=out, **unbound)
    assert detector(day_picture()).calibrated


def test_an_uncorrected_prefill_is_refused(augpod, tmp_path):
    assert augpod("unpack", DEMO_DRIVE, "--out", tmp_path / "set", *FLAGS).status == 0
    labels = tmp_path / "set/instances.json"
    content = json.loads(labels.read_text())
    # As a labelling tool gives them back: in whole pixels, and without our keys.
    content = {key: content[key] for key in ("images", "categories")} | {
        "annotations": [
            {key: label[key] for key in ("id", "image_id", "category_id")}
            | {"bbox": list(map(round, label["bbox"]))}
            for label in content["annotations"]
        ]
    }
    labels.write_text(json.dumps(content))
    outcome = augpod("calibrate", tmp_path / "set", "--out", tmp_path / "out.yaml", *FLAGS)
    assert outcome.status == 1 and "the detector's own boxes" in outcome.err
    assert not (tmp_path / "out.yaml").exists()


def test_too_little_data_writes_nothing(augpod, tmp_path):
    write_coco_dataset(drive_frames()[:3], tmp_path / "few")
    outcome = augpod("calibrate", tmp_path / "few", "--out", tmp_path / "out.yaml", *FLAGS)
    assert outcome.status == 1 and "too little data" in outcome.err
    assert not (tmp_path / "out.yaml").exists()


def test_another_file_is_never_replaced(augpod, tmp_path):
    config = tmp_path / "config.yaml"
    config.write_text("samples: 3\n")
    outcome = augpod("calibrate", DEMO_DRIVE, "--out", config, *FLAGS)
    assert outcome.status == 1 and "--overwrite" in outcome.err
    assert config.read_text() == "samples: 3\n"


def test_a_calibration_travels_inside_the_weights(tmp_path):
    weights = tmp_path / "mine.safetensors"
    shutil.copy(weights_path("uadet-tiny", ""), weights)
    calibrate_weights(weights, drive_frames(), Settings(dropout=0.2))
    assert Detector(weights=weights.rename(tmp_path / "moved.safetensors"), dropout=0.2).calibrated
