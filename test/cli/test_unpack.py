import json

import pytest
from support.recordings import detections_at, frame, header, image_at, record

from augpod_ros.detections import Detections
from augpod_ros.formats.bags.types import make
from augpod_ros.formats.core import messages
from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.formats.sources import open_frames

START = 1_700_000_000_000_000_001


@pytest.fixture
def drive(tmp_path):
    """Six frames from a robot, with what the node answered."""
    content = [("/camera/image_raw", image_at(START + n, n)) for n in range(6)]
    content += [("/detections", detections_at(START + n, n)) for n in range(6)]
    return record(tmp_path / "drive", content, "mcap")


@pytest.mark.parametrize("tool", ["labelme", "coco"])
def test_labels_saved_beside_the_unpacked_pictures_are_read(augpod, drive, tmp_path, tool):
    out = tmp_path / "out"
    assert augpod("unpack", drive, "--out", out, "--no-prefill").status == 0
    pictures = sorted(out.glob("images/*.png"))
    images = [
        {"id": n, "file_name": f"images/{path.name}", "width": 32, "height": 24}
        for n, path in enumerate(pictures)
    ]
    if tool == "coco":
        boxes = [{"id": n, "image_id": n, "category_id": 1, "bbox": [1, 2, 8, 9]} for n in range(6)]
        labels = {"images": images, "categories": [{"id": 1, "name": "cup"}], "annotations": boxes}
        (out / "mine.json").write_text(json.dumps(labels))
    else:
        shapes = [{"label": "cup", "shape_type": "rectangle", "points": [[1, 2], [9, 11]]}]
        for path in pictures:
            labels = {"shapes": shapes, "imagePath": path.name, "imageWidth": 32, "imageHeight": 24}
            path.with_suffix(".json").write_text(json.dumps(labels))
    assert [frame.truth.boxes.tolist() for frame in open_frames(out)] == [[[1, 2, 9, 11]]] * 6


def test_unpack_label_and_score(augpod, drive, tmp_path):
    assert augpod("unpack", drive, "--out", tmp_path / "out", "--every", 2).status == 0
    labels = json.loads((tmp_path / "out/instances.json").read_text())
    assert "model-labelled" in labels["info"]["description"]
    assert [image["file_name"] for image in labels["images"]] == [
        f"{START + n}.png" for n in (0, 2, 4)
    ]
    assert [entry["bbox"] for entry in labels["annotations"]] == [[n, 2, 8, 10] for n in (0, 2, 4)]

    # A labelling tool renames the files and forgets our keys; its user deletes one box.
    labels["images"] = [
        {"id": i["id"], "file_name": f"up\\0a1b2c3d-{i['file_name']}", "width": 32, "height": 24}
        for i in labels["images"]
    ]
    del labels["annotations"][0]
    corrected = tmp_path / "corrected.json"
    corrected.write_text(json.dumps(labels))
    for words in ([drive], [drive, "--detections", "/detections"], ["--detections", drive]):
        scores = augpod("eval", *words, "--truth", corrected, "--json").json
        assert (scores["tp"], scores["fp"], scores["fn"]) == (2, 1, 0)


def test_pack_then_unpack_keeps_the_labels_and_they_still_fit_the_bag(augpod, tmp_path):
    write_coco_dataset([frame(0), frame(5)], tmp_path / "set")
    assert augpod("pack", tmp_path / "set/instances.json", "--out", tmp_path / "bag").status == 0
    assert augpod("unpack", tmp_path / "bag", "--out", tmp_path / "out").status == 0
    before, after = (
        json.loads((tmp_path / n / "instances.json").read_text()) for n in ("set", "out")
    )
    assert after["annotations"] == before["annotations"]
    for labels in ("set", "out"):
        frames = open_frames(tmp_path / "bag", truth=tmp_path / labels)
        assert [read.truth.boxes[0, 0] for read in frames] == [0, 5]


@pytest.mark.parametrize("names", ["coco", "a, b, car", "names.txt"])
def test_another_detectors_classes_can_be_named(augpod, tmp_path, monkeypatch, names):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.txt").write_bytes("\ufeffa\r\nb\r\ncar \r\n\r\n".encode())
    found = Detections([[1, 2, 3, 4]], [[[[0, 0]] * 2] * 2], [[0.5]], ["2"])
    boxes = messages.detections_2d_message(make, header(5), found)
    record(tmp_path / "bag", [("/image", image_at(5, 0)), ("/yolo", boxes)])
    assert augpod("unpack", "bag", "--out", "out", "--detections-classes", names).status == 0
    assert [read.truth.objects[0].class_name for read in open_frames(tmp_path / "out")] == ["car"]


def test_labels_of_another_drive_are_refused(augpod, drive, tmp_path):
    write_coco_dataset([frame(0)], tmp_path / "set")
    outcome = augpod("unpack", drive, "--truth", tmp_path / "set", "--out", tmp_path / "out")
    assert outcome.status == 1
    assert "none of its images, such as 'photo 0.png', is a frame" in outcome.err
    assert not (tmp_path / "out").exists()


def test_frames_that_the_detector_skipped_are_not_written_as_empty(augpod, tmp_path, caplog):
    content = [("/image", image_at(START + n, n)) for n in range(8)]
    content += [("/detections", detections_at(START + n, n)) for n in (1, 3, 7)]
    drive = record(tmp_path / "drive", content)
    assert augpod("unpack", drive, "--out", tmp_path / "out", "--every", 2).status == 0
    assert [read.truth.boxes[0, 0] for read in open_frames(tmp_path / "out")] == [1, 7]
    assert "5 of 8 frames were never answered" in caplog.text
