import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from support.recordings import assert_same_detections, assert_same_truth, detections, frame, picture

from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.coco.reader import coco_frames
from augpod_ros.formats.results import pair_detections, write_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Frame

OUTPUTS = {"rvc1": "d.json", "coco": "d.json", "bag": "d"}
LABELS = {
    "info": {},
    "images": [
        {"id": n, "file_name": f"{9 - n}.jpg", "width": 32, "height": 24} for n in (3, 1, 2)
    ],
    "categories": [{"id": 51, "name": "bowl"}, {"id": 47, "name": "Cup"}],
    "annotations": [],
}
FRAMES = coco_frames(LABELS)


@st.composite
def any_detections(draw):
    random, count = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(0, 4))
    near = random.uniform(-5, 30, (count, 2))
    sizes = random.choice([0, 0.25, 1, 17.3], (count, 2))
    roots = random.normal(size=(count, 2, 2, 2)) * random.choice([0, 1], (count, 1, 1, 1))
    return Detections(
        np.hstack([near, near + sizes]),
        roots @ roots.swapaxes(2, 3),
        random.uniform(size=(count, 4)),
        ("none", "cup", 'caf\u00e9 "x"', "bowl"),
    )


def read_json_results(tmp_path, entries, frames=FRAMES, **options):
    (tmp_path / "r.json").write_text(json.dumps(entries))
    return [found for _, found in pair_detections(frames, tmp_path / "r.json", **options)]


@pytest.mark.parametrize("format", OUTPUTS)
@settings(max_examples=20)
@given(st.lists(any_detections(), min_size=3, max_size=3))
def test_detections_read_back_the_same_from_every_format(format, written):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / OUTPUTS[format]
        write_detections(zip(FRAMES, written, strict=True), path, format, False, FRAMES.categories)
        for (_, read), expected in zip(pair_detections(FRAMES, path), written, strict=True):
            assert_same_detections(read, expected)


@pytest.mark.parametrize("format", OUTPUTS)
def test_results_for_plain_photos_pair_with_later_labels_by_name(tmp_path, format, caplog):
    pairs = [(Frame(f"{n}.jpg"), detections(n)) for n in (5, 6, 7, 8)]
    write_detections(pairs, tmp_path / OUTPUTS[format], format)
    read = pair_detections(FRAMES, tmp_path / OUTPUTS[format])
    assert [found.boxes[0, 0] for _, found in read] == [8, 7, 6]
    assert [message.split(": ")[-1][:2] for message in caplog.messages] == ["1 "]


@pytest.mark.parametrize("format", OUTPUTS)
def test_results_for_other_frames_are_refused(tmp_path, format):
    write_detections([(Frame("x.jpg"), detections(0))], tmp_path / OUTPUTS[format], format)
    with pytest.raises(InputError, match="none of its"):
        list(pair_detections(FRAMES, tmp_path / OUTPUTS[format]))


def test_coco_results_export_the_whole_distribution_in_category_order(tmp_path):
    pairs = [(item, detections(1)) for item in FRAMES]
    write_detections(pairs, tmp_path / "r.json", "coco", categories=FRAMES.categories)
    (tmp_path / "gt.json").write_text(json.dumps(LABELS))
    entry = COCO(tmp_path / "gt.json").loadRes(str(tmp_path / "r.json")).imgToAnns[2][0]
    assert (entry["category_id"], entry["score"], entry["bbox"]) == (47, 0.75, [1, 2, 8, 10])
    assert entry["all_scores"] == [0.75, 0.125]
    assert entry["covars"] == detections(1).covariances[0].tolist()


def test_rvc1_boxes_are_inclusive_and_never_inside_out(tmp_path):
    thin = Detections([[4, 2, 4.5, 12]], np.zeros((1, 2, 2, 2)), [[1]], ["cup"])
    write_detections([(Frame("a"), thin)], tmp_path / "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["detections"][0][0]["bbox"] == [
        4,
        2,
        4,
        11,
    ]


def test_other_peoples_coco_results(tmp_path, caplog):
    plain = {"image_id": 2, "category_id": 51, "bbox": [1, 2, 3, 4], "score": 0.25}
    entries = [
        plain,
        plain | {"all_scores": [0.125, 0.25], "covars": None},
        plain | {"image_id": 9},
    ]
    first, second, _ = read_json_results(tmp_path, entries)
    assert len(first) == 0
    assert second.label_probs.tolist() == [[0.75, 0.25], [0.125, 0.25]]
    assert (second.class_ids.tolist(), second.scores.tolist()) == ([1, 1], [0.25, 0.25])
    assert second.boxes[0].tolist() == [1, 2, 4, 6]
    assert "1 results are for images that the input lacks" in caplog.text
    official = read_json_results(tmp_path, entries, coco_box_plus_one=True)[1]
    assert official.boxes[0].tolist() == [1, 2, 5, 7]


@pytest.mark.parametrize(
    ("change", "copies", "cause"),
    [
        ({"all_scores": [1]}, 1, "1 values for 2 categories"),
        ({"category_id": 1}, 1, "category_id 1 is not among"),
        ({"bbox": [1, 2]}, 2, "bbox is not"),
        ({"augpod_format": 2}, 1, "newer"),
        ({}, 10_001, "the limit is 10000"),
    ],
)
def test_bad_coco_results(tmp_path, change, copies, cause):
    entry = {"image_id": 2, "category_id": 51, "bbox": [1, 2, 3, 4], "score": 0.25} | change
    with pytest.raises(InputError, match=f"r.json.*{cause}"):
        read_json_results(tmp_path, [entry] * copies)


def test_category_ids_are_not_guessed(tmp_path):
    entry = {"image_id": 2, "category_id": 51, "bbox": [1, 2, 3, 4], "score": 0.25}
    with pytest.raises(InputError, match="without their COCO file"):
        read_json_results(tmp_path, [entry], replace(FRAMES, categories={}))


@pytest.mark.parametrize("name", ["rvc1.json", "coco.json", "detections.mcap"])
def test_version_1_files_still_open(name):
    folder = Path(__file__).parent / "version_1"
    for source in ("dataset", "packed"):
        pairs = list(pair_detections(open_frames(folder / source), folder / name))
        assert [read.name for read, _ in pairs] == ["photo 0.png", "photo 1.png"]
        for number, (read, found) in enumerate(pairs):
            assert read.read_image().shape == picture(number).shape
            assert_same_truth(read.truth, frame(number).truth)
            assert_same_detections(found, detections(number))


@pytest.mark.parametrize("format", OUTPUTS)
def test_an_unanswered_frame_does_not_become_an_empty_one(tmp_path, format):
    path, written = tmp_path / OUTPUTS[format], [detections(0), None, detections(0)[:0]]
    write_detections(zip(FRAMES, written, strict=True), path, format)
    assert [found is None for _, found in pair_detections(FRAMES, path)] == [False, True, False]


@pytest.mark.parametrize("format", OUTPUTS)
def test_a_frame_that_the_detector_never_saw_is_unanswered(tmp_path, format):
    path, seen = tmp_path / OUTPUTS[format], list(FRAMES)[:2]
    write_detections(zip(seen, [detections(0), detections(0)[:0]], strict=True), path, format)
    assert [found is None for _, found in pair_detections(FRAMES, path)] == [False, False, True]
