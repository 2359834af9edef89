import json
from dataclasses import replace

import numpy as np
import pytest
from support.recordings import detections, frame

from augpod_ros.detections import NO_TRACK
from augpod_ros.formats.coco.reader import coco_frames
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.formats.results import pair_detections, write_detections
from augpod_ros.formats.sources import open_frames


def test_a_dataset_keeps_tracks_sequences_and_stamps(tmp_path):
    written = []
    for number, sequence in enumerate("bba"):
        one = frame(number, sequence=sequence, stamp_ns=number * 7)
        cup, bowl = one.truth.objects
        objects = (replace(cup, track_id=number // 2), bowl)
        written.append(replace(one, truth=replace(one.truth, objects=objects)))
    write_coco_dataset(written, tmp_path / "set")
    assert [
        (read.sequence, read.stamp_ns, [item.track_id for item in read.truth.objects])
        for read in open_frames(tmp_path / "set")
    ] == [("b", 0, [0, None]), ("b", 7, [0, None]), ("a", 14, [1, None])]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"track_id": 4}, 4),
        ({"track_id": "4"}, 4),
        ({"instance_id": 4}, 4),
        ({"attributes": {"track_id": 4, "keyframe": True}}, 4),
        ({"track_id": "a-name"}, 10**15),
        ({"track_id": -1}, None),
    ],
)
def test_other_tools_keys_for_tracks(keys, expected):
    image = {"width": 9, "height": 9, "video_id": 1}
    box = {"category_id": 1, "bbox": [1, 1, 2, 2]} | keys
    document = {
        "videos": [{"id": 1, "name": "hall", "fps": 20}],
        "images": [image | {"id": 1, "frame_id": 1}, image | {"id": 2, "frame_id": 0}],
        "categories": [{"id": 1, "name": "cup"}],
        "annotations": [box | {"image_id": 1}, box | {"image_id": 2}],
    }
    assert [
        (read.image_id, read.sequence, read.stamp_ns, read.truth.objects[0].track_id)
        for read in coco_frames(document)
    ] == [(2, "hall", 0, expected), (1, "hall", 50_000_000, expected)]


@pytest.mark.parametrize("format", ["rvc1", "coco"])
def test_results_keep_tracks(tmp_path, format):
    ids = [[], [0], [NO_TRACK], [7]]
    frames = [frame(number) for number in range(4)]
    tracked = [detections(0)[: len(row)].with_track_ids(np.array(row, int)) for row in ids]
    source, path = FrameSource(tmp_path, frames.__iter__), tmp_path / "tracks.json"
    write_detections(zip(frames, tracked, strict=True), path, format)
    assert [found.track_ids.tolist() for _, found in pair_detections(source, path)] == ids
    write_detections([(frames[0], detections(0))], path, format, overwrite=True)
    assert next(pair_detections(source, path))[1].track_ids is None


def test_rvc1_keeps_stamps_and_unanswered_frames(tmp_path):
    path, frames = tmp_path / "found.json", [frame(0), frame(1)]
    stamped = [replace(one, stamp_ns=stamp) for one, stamp in zip(frames, (0, 5), strict=True)]
    write_detections(zip(stamped, (None, detections(1)), strict=True), path)
    read = pair_detections(FrameSource(tmp_path, frames.__iter__), path)
    assert [(one.stamp_ns, found is None) for one, found in read] == [(0, True), (5, False)]
    assert json.loads(path.read_text())["detections"][0] == []  # for the official reader
