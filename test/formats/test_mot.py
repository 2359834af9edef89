from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support.scored import detected
from support.walks import write_sequence

from augpod_ros.errors import InputError
from augpod_ros.formats.results import pair_detections, write_detections
from augpod_ros.formats.sources import open_frames


@pytest.fixture
def sequence(tmp_path):
    return write_sequence(tmp_path / "walk", frames=3, rate=2.5)


def read(sequence, text):
    (sequence / "found.txt").write_bytes(text.encode())
    return [found for _, found in pair_detections(open_frames(sequence), sequence / "found.txt")]


def test_labels_have_ids_and_distractors_and_frames_have_stamps(sequence):
    rows = ["2,7,-5,20,30,40,1,1,0.5", "2,8,50,20,30,40,0,7,1", "2,9,90,20,30,40,0,3,1"]
    (sequence / "gt/gt.txt").write_text("\n".join(rows))
    first, second, _ = open_frames(sequence)
    assert (first.truth.objects, first.read_image) == ((), None)
    assert (second.stamp_ns, second.size) == (400_000_000, (1280, 720))
    (person,) = second.truth.objects
    assert (person.class_name, person.box, person.track_id) == ("person", (-5, 20, 25, 60), 7)
    assert second.truth.distractors == ((50, 20, 80, 60),)


def test_the_position_in_the_world_of_old_labels_is_no_class(sequence):
    (sequence / "gt/gt.txt").write_text("1,1,5,20,30,40,1,7.2,-3.1,0")
    assert len(next(iter(open_frames(sequence / "gt/gt.txt"))).truth.objects) == 1


def test_an_export_from_cvat_names_its_classes_and_has_no_seqinfo(sequence):
    (sequence / "seqinfo.ini").unlink()
    (sequence / "gt/labels.txt").write_text("cup\nchair\n")
    (sequence / "gt/gt.txt").write_text("2,1,5,5,10,10,1,2,1.0")
    (sequence / "img1").mkdir()
    for number in range(2):
        Image.new("RGB", (40, 30)).save(sequence / f"img1/frame_{number:06}.PNG")
    _, frame = open_frames(sequence)
    assert (frame.name, frame.size, frame.stamp_ns) == ("frame_000001.PNG", (40, 30), None)
    assert frame.truth.objects[0].class_name == "chair"


@pytest.mark.parametrize(
    "text",
    [
        "2,4,10,20,30,40,0.5,-1,-1,-1\n",
        "\ufeff2, 4, 10, 20, 30, 40, 0.5,\r\n\r\n,,,,,,\r\n",
        "2.0\t4.0\t1e1\t20\t30\t40\t.5",
    ],
)
def test_results_as_people_save_them(sequence, text):
    first, second, _ = read(sequence, text)
    assert len(first) == 0 and second.boxes.tolist() == [[10, 20, 40, 60]]
    assert (second.track_ids.tolist(), second.scores.tolist()) == ([4], [0.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,id,x,y,w,h", "line 1.*no heading"),
        ("1;1;10,5;20,5;30,5;40,5;0,5", "line 1: expected the numbers"),
        ("\n1,1,nan,2,3,4", "line 2: expected the numbers"),
        ("0,1,1,2,3,4", "frames start at 1"),
        ("1,1,1,2,-3,4", "negative"),
        ("4,1,1,2,3,4", "frame 4, but the input has 3"),
    ],
)
def test_bad_results_name_their_fault(sequence, text, message):
    with pytest.raises(InputError, match=message):
        read(sequence, text)


@pytest.mark.parametrize(
    ("old", "new"), [("frameRate=2.5", "frameRate=2,5"), ("seqLength=3", "seqLength=1e12")]
)
def test_a_bad_seqinfo_names_its_key(sequence, old, new):
    info = sequence / "seqinfo.ini"
    info.write_text(info.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"{old.partition('=')[0]} must be a number"):
        open_frames(sequence)


def test_scores_that_are_absent_or_no_probabilities(sequence):
    assert read(sequence, "1,1,1,2,3,4,-1")[0].scores.tolist() == [1]
    scores = read(sequence, "1,-1,1,2,3,4,0\n1,-1,1,2,3,4,3")[0].scores
    assert scores == pytest.approx([0.5, 0.953], abs=1e-3)


def test_only_the_labelled_class_is_written(sequence, tmp_path):
    found = detected((1, 2, 3, 4), (5, 6, 8, 10), probs=np.eye(2), class_names=("dog", "person"))
    pairs = [(frame, replace(found, track_ids=[1, 2])) for frame in open_frames(sequence)]
    write_detections(pairs[:1], tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text() == "1,2,5.00,6.00,3.00,4.00,1.0000,-1,-1,-1\n"
