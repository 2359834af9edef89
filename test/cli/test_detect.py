import json

import pytest
from support.rcnn import lively_network
from support.recordings import assert_same_detections, frame, image_at, picture, record

from augpod_ros.detector import Detector
from augpod_ros.formats.datasets import write_bag, write_coco_dataset
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.models.checkpoints import save_network


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    weights = tmp_path_factory.mktemp("model") / "small.safetensors"
    save_network(lively_network("maskrcnn"), weights)
    return {"weights": weights, "samples": 2, "proposals": 20, "score_threshold": 0}


@pytest.fixture
def flags(settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]


@pytest.mark.parametrize("out", [["r.json"], ["r.json", "--format", "coco"], ["bag"]])
def test_the_file_holds_what_the_detector_says(augpod, tmp_path, monkeypatch, settings, flags, out):
    monkeypatch.chdir(tmp_path)
    write_coco_dataset([frame(0), frame(1)], tmp_path / "set")
    assert augpod("detect", "set/images", *flags, "--out", *out).status == 0
    pairs = pair_detections(open_frames(tmp_path / "set"), tmp_path / out[0])
    detector = Detector(**settings)
    for number, (_, found) in enumerate(pairs):
        assert len(found)
        assert_same_detections(found, detector(picture(number)))


def test_drawings_stay_in_their_folder_whatever_the_frames_are_called(augpod, tmp_path, flags):
    write_bag([frame(0, name="../../up.png"), frame(1, name="/up.jpg")], tmp_path / "bag")
    assert augpod("detect", tmp_path / "bag", *flags, "--draw", tmp_path / "a/b").status == 0
    drawn = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.jpg"))
    assert drawn == ["a/b/up-1.drawn.jpg", "a/b/up.drawn.jpg"]


def test_unpack_prefills_from_the_detector_masks_too(augpod, tmp_path, flags):
    write_bag([frame(0, truth=None)], tmp_path / "bag")
    outcome = augpod("unpack", tmp_path / "bag", *flags, "--masks", "--out", tmp_path / "out")
    assert outcome.status == 0
    assert (
        "model-labelled"
        in json.loads((tmp_path / "out/instances.json").read_text())["info"]["description"]
    )
    (read,) = open_frames(tmp_path / "bag", truth=tmp_path / "out")
    assert read.truth.objects and all(item.mask_runs is not None for item in read.truth.objects)


def test_the_output_is_checked_before_any_model_loads(augpod, tmp_path):
    write_coco_dataset([frame(0)], tmp_path / "set")
    labels = tmp_path / "set/instances.json"
    for given, cause in (labels, "replace the input"), (tmp_path / "set/images", "--overwrite"):
        outcome = augpod("detect", given, "--weights", "missing.pth", "--out", labels)
        assert outcome.status == 1 and cause in outcome.err


def test_a_missing_photo_is_named_and_nothing_is_written(augpod, tmp_path, flags):
    write_coco_dataset([frame(0), frame(1)], tmp_path / "set")
    (tmp_path / "set/images/photo 1.png").unlink()
    outcome = augpod("detect", tmp_path / "set", *flags, "--out", tmp_path / "r.json")
    assert outcome.status == 1 and "photo 1.png: No such file" in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


def test_a_misspelt_flag_gets_a_suggestion(augpod):
    outcome = augpod("detect", "photos", "--sample", 3)
    assert outcome.status == 1 and "did you mean '--samples'" in outcome.err


def test_a_damaged_frame_does_not_stop_the_prefill(augpod, tmp_path, flags):
    images = [image_at(n + 1, n) for n in range(3)]
    images[1].data = images[1].data[:9]
    drive = record(tmp_path / "drive", [("/image", image) for image in images])
    assert augpod("unpack", drive, *flags, "--out", tmp_path / "out").status == 0
    assert [read.stamp_ns for read in open_frames(tmp_path / "out")] == [1, 3]
