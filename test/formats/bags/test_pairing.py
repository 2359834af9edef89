import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.recordings import detections, detections_at, image_at, record, truth_at

from augpod_ros.errors import InputError
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.offline import detect_frames

TOPICS = {"/image": image_at, "/ground_truth": truth_at, "/detections": detections_at}


def everything(stamps):
    return [(t, build(stamp, n)) for n, stamp in enumerate(stamps) for t, build in TOPICS.items()]


def paired(bag):
    """For each frame: its stamp, and the numbers that its truth and detections were made from."""
    return [
        (frame.stamp_ns, frame.truth and frame.truth.boxes[0, 0], found and found.boxes[0, 0])
        for frame, found in pair_detections(open_frames(bag), bag)
    ]


@settings(max_examples=15)
@given(st.permutations(range(18)), st.sampled_from(["sqlite3", "mcap"]))
def test_header_stamps_pair_frames_whatever_the_record_order(order, storage):
    content = everything(range(100, 106))
    with tempfile.TemporaryDirectory() as folder:
        bag = record(Path(folder) / "a", [content[index] for index in order], storage)
        assert sorted(paired(bag)) == [(100 + n, n, n) for n in range(6)]


def test_missing_partners_are_visible_and_spare_ones_reported(tmp_path, caplog):
    content = everything([10, 11, 12, 13])
    del content[9], content[7], content[2]  # the last image, a truth and the first detections
    bag = record(tmp_path / "a", content)
    assert paired(bag) == [(10, 0, None), (11, 1, 1), (12, None, 2)]
    assert "/ground_truth: 1 messages match no frame" in caplog.text
    assert "/detections: 1 messages match no frame" in caplog.text
    assert [frame.stamp_ns for frame in open_frames(bag).labelled()] == [10, 11]
    assert "using the 2 labelled frames of 3" in caplog.text


@pytest.mark.parametrize("stamps", [[0, 0, 0], [5, 7, 7], [7, 5, 7]])
def test_repeated_and_zero_stamps_pair_in_order(tmp_path, stamps, caplog):
    bag = record(tmp_path / "a", sorted(everything(stamps), key=lambda item: item[0]))
    assert paired(bag) == [(stamp, n, n) for n, stamp in enumerate(stamps)]
    assert len({frame.name for frame in open_frames(bag)}) == 3
    assert not caplog.messages


def test_a_frame_sent_twice_and_answered_once_is_reported(tmp_path, caplog):
    assert paired(record(tmp_path / "a", everything([7, 7])[:-1])) == [(7, 0, 0), (7, 1, None)]
    assert "paired only by order" in caplog.text


def test_zero_stamps_with_a_dropped_frame_cannot_be_paired(tmp_path):
    content = everything([0, 0, 0])
    del content[2]
    with pytest.raises(InputError, match="cannot be paired"):
        paired(record(tmp_path / "a", content))


def test_detections_stamped_by_the_clock_are_refused(tmp_path):
    content = [("/image", image_at(1, 0)), ("/detections", detections_at(2, 0))]
    with pytest.raises(InputError, match="none of its 1 messages has the header stamp"):
        paired(record(tmp_path / "a", content))


def test_truth_and_detections_need_no_images(tmp_path):
    assert paired(record(tmp_path / "a", everything([3])[1:])) == [(3, 0, 0)]


def test_each_camera_gets_the_truth_beside_it(tmp_path):
    content = [(f"/left{topic}", message) for topic, message in everything([3])]
    content += [("/right/image", image_at(3, 9)), ("/right/ground_truth", truth_at(3, 9))]
    (frame,) = open_frames(record(tmp_path / "a", content), image_topic="/right/image")
    assert frame.truth.boxes[0, 0] == 9


def test_a_damaged_picture_is_unanswered_yet_does_not_stop_recorded_scoring(tmp_path, caplog):
    content = everything(range(10, 15))
    for _, image in content[::6]:
        image.data = image.data[:10]
    bag = record(tmp_path / "a", content)
    assert paired(bag) == [(10 + n, n, n) for n in range(5)]

    detector = SimpleNamespace(device="cuda", detect_batch=lambda rgbs: [detections(0)] * len(rgbs))
    answers = [(f.stamp_ns, bool(found)) for f, found in detect_frames(detector, open_frames(bag))]
    assert answers == [(10, False), (11, True), (12, False), (13, True), (14, False)]
    assert "3 of 5 frames cannot be decoded" in caplog.text


@pytest.mark.parametrize(("topic", "cause"), [(0, "its labels say"), (2, "the labels are for")])
def test_labels_for_another_image_size_are_refused(tmp_path, topic, cause):
    content = everything([3])
    content[topic][1].width = content[topic][1].image_width = 16
    bag = record(tmp_path / "a", content)
    with pytest.raises(InputError, match=f"16x24.*{cause} 32x24"):
        for frame, _ in pair_detections(open_frames(bag), bag):
            frame.read_image()
