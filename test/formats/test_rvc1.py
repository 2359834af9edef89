import json

import cv2
import numpy as np
import pytest
from support.recordings import assert_same_detections, detections, picture

from augpod_ros.errors import InputError
from augpod_ros.formats.core.images import encode_picture
from augpod_ros.formats.results import pair_detections, write_detections
from augpod_ros.formats.rvc1.submissions import Submission
from augpod_ros.formats.sources import open_frames


@pytest.fixture
def challenge(tmp_path):
    """Two sequences of two frames: one with 16-bit instance ids, and one with no objects."""
    ids = np.zeros((24, 32), np.uint16)
    ids[2:5, 3:9], ids[10:12, 1:2] = 300, 44
    for sequence in ("000000", "000001"):
        labels, frames = tmp_path / "ground_truth" / sequence, tmp_path / "frames" / sequence
        labels.mkdir(parents=True)
        frames.mkdir(parents=True)
        cv2.imwrite(str(labels / "2.png"), ids)
        objects = {
            "_metadata": {"mask_name": "2.png"},
            "1": {"class": "TV", "mask_id": 300},
            "2": {"class": "stool", "mask_id": 44, "bounding_box": [0, 9, 2, 12]},
            "3": {"class": "wall", "mask_id": 0},
        }
        (labels / "labels.json").write_text(json.dumps({"10": {}, "2": objects}))
        for number in (2, 10):
            (frames / f"{number}.png").write_bytes(encode_picture(picture(number)))
    return tmp_path


def test_truth_has_continuous_boxes_and_challenge_names(challenge, caplog):
    first, second, *rest = open_frames(challenge)
    assert [(item.class_name, item.box) for item in first.truth.objects] == [
        ("television", (3, 2, 9, 5)),
        ("chair", (0, 9, 3, 13)),
    ]
    assert first.truth.objects[1].mask_runs.tolist() == [34, 2, 732]
    assert np.array_equal(first.read_image(), picture(2))
    assert (second.name, second.truth.objects, len(rest)) == ("000000/10.png", (), 2)
    assert "2 objects are of no challenge class and are left out: wall" in caplog.text


def test_frames_and_truth_can_be_given_apart(challenge):
    frames = open_frames(challenge / "frames", truth=challenge / "ground_truth")
    assert [len(frame.truth.objects) for frame in frames] == [2, 0, 2, 0]
    assert open_frames(challenge / "ground_truth/000001").count == 2


def test_a_submission_folder_has_a_file_for_each_sequence(challenge):
    pairs = [(frame, detections(n)) for n, frame in enumerate(open_frames(challenge / "frames"))]
    write_detections(pairs, challenge / "entry", "rvc1")
    (challenge / "entry/000000.json").unlink()
    read = [found for _, found in pair_detections(open_frames(challenge), challenge / "entry")]
    assert read[:2] == [None, None]
    assert_same_detections(read[3], detections(3))


def test_the_reader_neither_discards_nor_normalises():
    entries = [{"bbox": [1, 2, 1, 5], "label_probs": [0.1, 0.2], "covars": None}]
    entries += [{"bbox": [1, 2, 3, 5], "label_probs": [0.9, 0.8]}]
    (read,) = Submission({"classes": ["none", "cup"], "detections": [entries]})
    assert read.class_names == ("none", "cup")
    assert read.label_probs.tolist() == [[0.1, 0.2], [0.9, 0.8]]
    assert read.boxes.tolist() == [[1, 2, 2, 6], [1, 2, 4, 6]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [5, 5, 1, 9]}, "negative width"),
        ({"bbox": [1, 2, 3]}, "boxes has shape"),
        ({"bbox": [1, 2, 3, float("nan")]}, "NaN"),
        ({"label_probs": [1, 0]}, "label_probs has shape"),
        ({"covars": [[[1, 2], [2, 1]]] * 2}, "not positive semi-definite"),
    ],
)
def test_bad_detections_name_their_frame(change, cause):
    entry = {"bbox": [1, 2, 3, 4], "label_probs": [1]} | change
    with pytest.raises(InputError, match=f"frame 1: .*{cause}"):
        Submission({"classes": ["cup"], "detections": [[], [entry]]})[1]


@pytest.mark.parametrize("count", [3, 5])
def test_pairing_by_order_refuses_another_count(challenge, count):
    (challenge / "d.json").write_text(json.dumps({"classes": [], "detections": [[]] * count}))
    with pytest.raises(InputError, match=f"{count} frames but the input has 4"):
        list(pair_detections(open_frames(challenge), challenge / "d.json"))
