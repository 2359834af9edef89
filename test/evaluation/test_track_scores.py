import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from support.scored import LEFT, RIGHT, detected, truth_of

from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.frames import Frame
from augpod_ros.truth import TruthObject

trackeval = pytest.importorskip("trackeval")
CUP = truth_of(TruthObject("cup", LEFT, track_id=10**15))


def scores(*frames, truth=CUP):
    """Each frame is its sequence and its ids: of a box on the cup, and of one elsewhere."""
    pairs = [
        (
            Frame("a", truth=truth, sequence=sequence),
            detected(*[LEFT, RIGHT][: len(ids)]).with_track_ids(np.array(ids)),
        )
        for sequence, *ids in frames
    ]
    return evaluate(pairs).as_dict()


def test_a_switch_halfway_halves_association_but_a_new_sequence_does_not():
    switched = scores(("a", 1), ("a", 2))
    assert (switched["deta"], switched["assa"], switched["idf1"]) == (1, 0.5, 0.5)
    assert switched["hota"] == pytest.approx(0.5**0.5)
    assert scores(("a", 1), ("b", 2))["hota"] == 1


def test_a_track_on_a_distractor_or_in_a_crowd_costs_nothing():
    crowd = truth_of(*CUP.objects, TruthObject("cup", (90, 0, 200, 150), is_crowd=True))
    assert scores(("a", 1, 2))["deta"] == 0.5
    assert scores(("a", 1, 2), truth=crowd)["deta"] == 1
    distracted = scores(("a", 1, 2), truth=replace(CUP, distractors=(RIGHT,)))
    assert (distracted["deta"], distracted["fp"]) == (1, 0)


def test_what_keeps_ids_from_being_scored_is_a_note(monkeypatch):
    assert "an id occurs twice" in scores(("a", 1, 1))["notes"][-1]
    monkeypatch.setitem(sys.modules, "trackeval.metrics", None)
    without = scores(("a", 1))
    assert "hota" not in without and "TrackEval cannot be imported" in without["notes"][-1]


def test_a_real_sequence_scores_as_in_trackevals_own_pipeline(augpod, shared, tmp_path):
    shutil.copytree(shared / "data/tracking/MOT17-11", tmp_path / "gt/mall")
    out = tmp_path / "runs/ours/data/mall.txt"
    augpod("track", tmp_path / "gt/mall", "--out", out)
    ours = augpod("eval", tmp_path / "gt/mall", "--detections", out, "--json").json
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": tmp_path / "gt",
            "TRACKERS_FOLDER": tmp_path / "runs",
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": {"mall": None},
        }
    )
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("ours", "mall"), "pedestrian")
    assert ours["hota"] == pytest.approx(
        trackeval.metrics.HOTA().eval_sequence(data)["HOTA"].mean()
    )
    assert ours["idf1"] == pytest.approx(trackeval.metrics.Identity().eval_sequence(data)["IDF1"])
    assert ours["hota"] > 0.6
