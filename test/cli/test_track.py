import shutil

import numpy as np
import pytest
from PIL import Image
from support.walks import write_sequence

from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames


@pytest.fixture
def sequence(tmp_path):
    return write_sequence(tmp_path / "data/walk", frames=30)


def scored(augpod, data, out, *flags):
    outcome = augpod("track", data, "--out", out, *flags)
    assert outcome.status == 0, outcome.err
    return augpod("eval", data, "--detections", out, "--json").json


def test_every_format_keeps_the_ids_and_all_but_text_the_covariances(augpod, sequence, tmp_path):
    pytest.importorskip("trackeval")
    text, *others = (scored(augpod, sequence, tmp_path / n) for n in ("a.txt", "a.json", "bag"))
    others.append(scored(augpod, sequence, tmp_path / "coco.json", "--format", "coco"))
    assert text["idf1"] == 1 and text["hota"] > 0.8 and text["coverage_90"] == 0
    for scores in others:
        assert scores["hota"] == pytest.approx(text["hota"], abs=0.005)
        assert scores["coverage_90"] > 0.5
    assert "hota" not in augpod("eval", sequence, "--json").json


def test_frames_between_detections_get_predictions_that_never_saw_them(augpod, sequence, tmp_path):
    assert scored(augpod, sequence, tmp_path / "all.txt", "--detect-every", 3)["tp"] == 4 * 30
    lines = (sequence / "det/det.txt").read_text().splitlines(keepends=True)
    thirds = (line for line in lines if int(line.partition(",")[0]) % 3 == 1)
    (sequence / "det/det.txt").write_text("".join(thirds))
    augpod("track", sequence, "--out", tmp_path / "thirds.txt", "--detect-every", 3)
    assert (tmp_path / "thirds.txt").read_text() == (tmp_path / "all.txt").read_text()


def test_several_sequences_get_a_file_each(augpod, sequence, tmp_path):
    write_sequence(sequence.with_name("other"), frames=10, seed=1)
    refused = augpod("track", sequence.parent, "--out", tmp_path / "one.txt")
    assert "--format mot" in refused.err and not (tmp_path / "one.txt").exists()
    assert scored(augpod, sequence.parent, tmp_path / "out", "--format", "mot")["tp"] == 4 * 40
    assert sorted(file.name for file in (tmp_path / "out").iterdir()) == ["other.txt", "walk.txt"]


def test_a_sequence_needs_neither_labels_nor_pictures(augpod, sequence, tmp_path):
    shutil.rmtree(sequence / "gt")
    augpod("track", sequence, "--out", tmp_path / "a.txt")
    assert len((tmp_path / "a.txt").read_text().splitlines()) == 4 * 30
    augpod("track", sequence, "--out", tmp_path / "b.txt", "--score-threshold", 0.95)
    assert (tmp_path / "b.txt").read_text() == ""


def test_neither_an_input_nor_a_strange_file_is_replaced(augpod, sequence, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "--overwrite" in augpod("track", sequence, "--out", tmp_path / "notes.txt").err
    refused = augpod("track", sequence, "--out", sequence / "gt/gt.txt", "--overwrite")
    assert "would replace the input" in refused.err


def test_the_detector_runs_on_pictures_that_need_a_frame_rate(augpod, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(3):
        ramp = np.indices((96, 128)).sum(axis=0).astype(np.uint8)
        Image.fromarray(ramp).save(tmp_path / f"in/{number}.png")
    words = "track", tmp_path / "in", "--model", "uadet-tiny", "--score-threshold", 0
    words += "--out", tmp_path / "out.json", "--draw", tmp_path / "drawn", "--detect-every", 2
    assert "give --frame-rate" in augpod(*words).err
    assert augpod(*words, "--frame-rate", 10).status == 0
    pairs = pair_detections(open_frames(tmp_path / "in"), tmp_path / "out.json")
    first, second, _ = (found for _, found in pairs)
    assert len(second) and set(second.track_ids) <= set(first.track_ids)
    assert len(list((tmp_path / "drawn").iterdir())) == 3


def test_a_covered_lens_ends_no_track_but_an_empty_scene_does(augpod, tmp_path, caplog):
    sequence = write_sequence(tmp_path / "walk", frames=16, people=1)
    seen = (sequence / "det/det.txt").read_text().splitlines(keepends=True)[:4]
    (sequence / "det/det.txt").write_text("".join(seen))
    (sequence / "img1").mkdir()
    tiles = np.random.default_rng(0).integers(60, 200, (9, 16), np.uint8)
    scene = tiles.repeat(80, axis=0).repeat(80, axis=1)

    def last_tracked_frame(later):
        for number in range(1, 17):
            Image.fromarray(scene if number <= 4 else later).save(sequence / f"img1/{number}.jpg")
        augpod("track", sequence, "--out", tmp_path / "a.txt", "--overwrite")
        return int((tmp_path / "a.txt").read_text().splitlines()[-1].split(",")[0])

    assert last_tracked_frame(scene) < 10
    assert last_tracked_frame(np.full_like(scene, 90)) == 16
    assert "in 12 of 16 frames the picture is blank" in caplog.text
