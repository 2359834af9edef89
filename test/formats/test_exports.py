"""Finding the labels in a folder, and choosing among several sets."""

import json
import shutil

import numpy as np
import pytest
from support.label_files import (
    CUP,
    PICTURE,
    WRITERS,
    put,
    write_coco,
    write_splits,
    write_voc,
)

from augpod_ros.errors import InputError
from augpod_ros.formats.core.images import encode_picture
from augpod_ros.formats.datasets import write_bag
from augpod_ros.formats.decoding import without_odd_files
from augpod_ros.formats.sources import label_sets, open_frames

every_format = pytest.mark.parametrize("format", WRITERS)


def counts(path, **options):
    return {f.name: f.truth and len(f.truth.objects) for f in open_frames(path, **options)}


@every_format
def test_several_splits_are_listed_and_one_can_be_named(tmp_path, augpod, format):
    write_splits(tmp_path / "export", format)
    pack = ("pack", tmp_path / "export", "--out", tmp_path / "bag")
    error = augpod(*pack).err
    assert all(f"({format}, {split})" in error for split in ("train", "val", "test"))
    assert "has no 'dev' labels" in augpod(*pack, "--split", "dev").err
    assert augpod(*pack, "--split", "Valid").status == 0
    assert counts(tmp_path / "bag") == {"val.png": 1}


@every_format
def test_the_paths_that_are_listed_open_their_split(tmp_path, format):
    write_splits(tmp_path, format)
    for one in label_sets(tmp_path):
        assert counts(one.path) == {f"{one.split}.png": 1}


@every_format
def test_an_export_is_found_from_inside_and_from_above(tmp_path, monkeypatch, format):
    WRITERS[format](tmp_path / "unzipped" / "task", {"a": CUP})
    assert counts(tmp_path) == {"a.png": 1}
    monkeypatch.chdir(tmp_path / "unzipped" / "task")
    assert counts(tmp_path.relative_to(tmp_path)) == {"a.png": 1}


def test_detecting_needs_no_choice_and_loses_no_picture(tmp_path, caplog):
    write_splits(tmp_path / "export", "yolo")
    assert list(counts(tmp_path / "export", needs_labels=False).values()) == [None] * 3
    assert "(yolo, val)" in caplog.text
    write_coco(tmp_path / "photos" / "some", {"a": CUP})
    assert counts(tmp_path / "photos", needs_labels=False) == {"a.png": 1}
    put(tmp_path / "photos" / "b.png", PICTURE)
    assert len(counts(tmp_path / "photos", needs_labels=False)) == 2
    assert counts(tmp_path / "photos") == {"a.png": 1}
    assert "1 other pictures are no part of these labels" in caplog.text


def test_a_prefill_does_not_win_over_corrections_in_another_format(tmp_path):
    write_coco(tmp_path, {"a": CUP})
    WRITERS["labelme"](tmp_path / "images", {"a": CUP * 2})
    with pytest.raises(InputError, match=r"\(coco\).*\(labelme\).*--label-format"):
        open_frames(tmp_path)
    assert counts(tmp_path, label_format="labelme") == {"a.png": 2}


def test_a_second_coco_file_is_named(tmp_path, caplog):
    write_coco(tmp_path, {"a": CUP})
    shutil.copy(tmp_path / "instances.json", tmp_path / "corrected.json")
    assert counts(tmp_path) == {"a.png": 1}
    assert "corrected.json" in caplog.text


@every_format
def test_a_bag_in_an_export_does_not_win(tmp_path, format):
    write_coco(tmp_path / "old", {"a": CUP})
    WRITERS[format](tmp_path / "export", {"a": [*CUP, ("cup", (1, 2, 3, 4))]})
    write_bag(open_frames(tmp_path / "old"), tmp_path / "export" / "old.mcap")
    assert counts(tmp_path / "export") == {"a.png": 2}


def test_recordings_stay_a_bag_with_an_export_inside(tmp_path):
    write_coco(tmp_path / "to_label", {"a": CUP, "b": CUP})
    write_bag(list(open_frames(tmp_path / "to_label"))[:1], tmp_path / "drive.mcap")
    assert counts(tmp_path) == {"a.png": 1}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("export.csv", "filename,class,xmin\na.png,cup,1"),
        ("project-1.json", '[{"data": {"image": "/data/upload/1/0a1b2c3d-a.png"}}]'),
        ("label_2/a.txt", "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12"),
        ("ann/a.png.json", '{"objects": []}'),
    ],
)
def test_labels_in_another_format_are_named(tmp_path, caplog, name, text):
    put(tmp_path / "a.png", PICTURE)
    put(tmp_path / "README.txt", "Taken in May.")
    assert counts(tmp_path) == {"a.png": None} and not caplog.text
    put(tmp_path / name, text)
    assert counts(tmp_path) == {"a.png": None}
    assert f"{name} looks like labels" in caplog.text


def test_no_picture_is_skipped_silently(tmp_path, caplog):
    put(tmp_path / "photos" / "a.HEIC", b"")
    put(tmp_path / "elsewhere" / "b.png", PICTURE)
    (tmp_path / "photos" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "photos" / "loop").symlink_to(tmp_path)
    assert counts(tmp_path / "photos") == {"linked/b.png": None}
    assert "1 pictures, such as a.HEIC" in caplog.text


@pytest.mark.parametrize("format", ["yolo", "voc", "cvat", "labelme"])
def test_the_labels_of_a_deleted_picture_are_left_out(tmp_path, caplog, format):
    WRITERS[format](tmp_path, dict.fromkeys("abc", CUP))
    next(tmp_path.rglob("b.png")).unlink()
    assert counts(tmp_path) == {"a.png": 1, "c.png": 1}
    assert "1 labelled images, such as 'b." in caplog.text


def test_a_picture_without_a_voc_file_is_unlabelled(tmp_path):
    write_voc(tmp_path, {"a": CUP, "empty": []})
    put(tmp_path / "JPEGImages" / "b.png", PICTURE)
    assert counts(tmp_path) == {"a.png": 1, "b.png": None, "empty.png": 0}


@pytest.mark.parametrize(("format", "folder"), [("voc", "Annotations"), ("yolo", "labels")])
def test_a_copy_of_the_labels_does_not_double_the_frames(tmp_path, format, folder):
    WRITERS[format](tmp_path, {"a": CUP})
    if format == "yolo":
        (tmp_path / "data.yaml").rename(tmp_path / "classes.txt")
    shutil.copytree(tmp_path / folder, tmp_path / f"{folder}_old")
    with pytest.raises(InputError, match=r"_old.* label one picture"):
        open_frames(tmp_path)
    assert counts(tmp_path / folder) == {"a.png": 1}


def test_a_bag_does_not_win_over_a_tracking_sequence(tmp_path):
    put(tmp_path / "img1/000001.png", PICTURE)
    put(tmp_path / "gt/gt.txt", "1,1,5,5,9,9,1,1,1")
    write_bag(open_frames(tmp_path), tmp_path / "old.mcap")
    put(tmp_path / "gt/gt.txt", "1,1,5,5,9,9,1,1,1\n1,2,20,5,9,9,1,1,1")
    assert list(counts(tmp_path).values()) == [2]


def test_videos_among_pictures_and_pictures_beside_a_bag_are_named(tmp_path, caplog):
    put(tmp_path / "a.png", PICTURE)
    put(tmp_path / "clip.MOV", b"")
    write_bag(open_frames(tmp_path), tmp_path / "old.mcap")
    assert "1 videos, such as clip.MOV" in caplog.text
    open_frames(tmp_path)
    assert "1 pictures, such as a.png, are left out" in caplog.text


ODD_PICTURES = {"damaged": PICTURE[:20], "resized": encode_picture(np.zeros((9, 9, 3), np.uint8))}


@pytest.mark.parametrize("format", ["coco", "voc", "cvat", "labelme"])
@pytest.mark.parametrize("odd", [*ODD_PICTURES, "deleted"])
def test_one_odd_picture_costs_its_frame_alone(tmp_path, augpod, caplog, format, odd):
    WRITERS[format](export := tmp_path / "export", dict.fromkeys("abcdefghij", CUP))
    picture = next(export.rglob("a.png"))
    put(picture, ODD_PICTURES[odd]) if odd in ODD_PICTURES else picture.unlink()
    assert augpod("pack", export, "--out", tmp_path / "bag").status == 0
    assert counts(tmp_path / "bag") == {f"{name}.png": 1 for name in "bcdefghij"}
    assert "left out" in caplog.text and "a.png" in caplog.text
    assert len(list(without_odd_files(open_frames(export)))) == 9


def results(path, stems, box):
    entries = [{"image_id": stem, "category_id": 1, "bbox": box, "score": 1} for stem in stems]
    return put(path, json.dumps(entries))


def test_one_resized_picture_is_not_scored_and_two_in_ten_are_refused(tmp_path, augpod):
    write_coco(tmp_path, dict.fromkeys("abcdefghij", CUP))
    found = results(tmp_path / "found.json", "abcdefghij", [10, 10, 20, 20])
    put(tmp_path / "images/a.png", ODD_PICTURES["resized"])
    scores = augpod("eval", tmp_path, "--detections", found, "--json").json
    assert (scores["tp"], scores["fp"], scores["fn"]) == (9, 0, 0)
    put(tmp_path / "images/b.png", ODD_PICTURES["resized"])
    for command in (("eval", "--detections", found), ("pack", "--out", tmp_path / "bag")):
        outcome = augpod(*command, tmp_path)
        assert outcome.status == 1 and "9x9, its labels say 64x48" in outcome.err


@pytest.mark.parametrize("wrong", ["instances.json", "found.json"])
def test_boxes_as_shares_of_the_picture_are_refused(tmp_path, augpod, wrong):
    shares, pixels, stems = (0.1, 0.2, 0.5, 0.6), (10, 10, 30, 30), "abcdefghijk"
    labelled, found = (pixels, shares) if wrong == "found.json" else (shares, pixels)
    write_coco(tmp_path, {stem: [("cup", labelled)] for stem in stems})
    path = results(tmp_path / "found.json", stems, found)
    error = augpod("eval", tmp_path / "instances.json", "--detections", path).err
    assert f"{wrong}: all 11 boxes" in error


@pytest.mark.parametrize("format", ["coco", "cvat"])
def test_an_export_that_is_mostly_empty_is_pointed_out(tmp_path, caplog, format):
    WRITERS[format](tmp_path, {"a": CUP} | {f"b{number}": [] for number in range(11)})
    assert len(counts(tmp_path)) == 12 and "11 of 12 frames have no object" in caplog.text
