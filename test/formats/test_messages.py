from dataclasses import replace

import pytest
from support.recordings import detections, header

from augpod_ros.detections import NO_TRACK
from augpod_ros.formats.bags.types import make
from augpod_ros.formats.core import messages

THREE = detections(0)[[0, 0, 0]]


@pytest.mark.parametrize(
    ("track_ids", "texts"), [(None, ["", "", ""]), ([0, NO_TRACK, 41], ["0", "", "41"])]
)
def test_identities_travel_in_the_id_fields(track_ids, texts):
    found = replace(THREE, track_ids=track_ids)
    for message, read in [
        (messages.detections_message(make, header(1), found, 32, 24), "detections_from_message"),
        (messages.detections_2d_message(make, header(1), found), "detections_from_2d_message"),
    ]:
        assert [item.id for item in message.detections] == texts
        back = getattr(messages, read)(message).track_ids
        assert back is None if track_ids is None else back.tolist() == track_ids


def test_another_trackers_names_become_steady_numbers():
    message = messages.detections_2d_message(make, header(1), THREE)
    for item, text in zip(message.detections, ["cup_1", "9" * 40, "cup_1"], strict=True):
        item.id = text
    first, second, third = messages.detections_from_2d_message(message).track_ids
    assert first == third != second and min(first, second) > 0
