import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.scored import HEIGHT, LEFT, RIGHT, WIDTH, detected, rectangle, truth_of

import augpod_ros
from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.formats.results import write_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Frame


@pytest.fixture
def dataset(tmp_path):
    """A dark and a bright frame, with the same detections in each format."""
    truth = truth_of(rectangle(LEFT), rectangle(RIGHT, "chair"))
    pictures = [np.full((HEIGHT, WIDTH, 3), value, np.uint8) for value in (20, 200)]
    frames = [Frame(f"{n}.png", picture.copy, truth) for n, picture in enumerate(pictures)]
    write_coco_dataset(frames, tmp_path / "truth")
    source = open_frames(tmp_path / "truth")
    probs = [[0.75, 0.125], [0.125, 0.25], [0.75, 0.75]]
    found = detected((11.5, 19, 50, 61), RIGHT, (5, 90, 60, 140), probs=probs, variance=4)
    pairs = [(frame, found) for frame in source]
    for name, kind in {"rvc1.json": "rvc1", "coco.json": "coco", "bag": "bag"}.items():
        write_detections(pairs, tmp_path / name, kind, categories=source.categories)
    return tmp_path


def words(dataset, detections="rvc1.json"):
    return "eval", dataset / "truth", "--detections", dataset / detections


@pytest.mark.parametrize(("rule", "tp"), [("pdq_evaluation", 4), ("challenge", 2)])
def test_every_format_scores_the_same(augpod, dataset, rule, tp):
    first, *others = (
        augpod(*words(dataset, name), "--rule", rule, "--json").json
        for name in ("rvc1.json", "coco.json", "bag")
    )
    assert first["tp"] == tp
    assert others == [first, first]


def test_tables_show_pdq_times_100(augpod, dataset):
    pdq = augpod(*words(dataset), "--greedy", "--json").json["pdq"]
    last = augpod(*words(dataset), "--greedy").out.splitlines()[-1]
    assert last == f"PDQ {100 * pdq:.2f} on 2 frames, rule pdq_evaluation, greedy"


def test_stored_detections_read_pictures_only_on_request_or_for_a_report(augpod, dataset):
    def groups(*flags):
        return list(augpod(*words(dataset), "--json", *flags).json["by_brightness"])

    report = dataset / "out/report.html"
    assert groups() == []
    assert groups("--by-brightness") == groups("--report", report) == ["bright", "dark"]
    assert "Worst frames" in report.read_text(encoding="utf-8")


def test_a_report_cannot_replace_an_input(augpod, dataset, capsys):
    with pytest.raises(SystemExit):
        augpod(*words(dataset), "--report", dataset / "rvc1.json")
    assert "must end in .html" in capsys.readouterr().err


def test_a_report_replaces_only_a_report(augpod, dataset):
    page = dataset / "index.html"
    page.write_text("<p>mine</p>")
    refused = augpod(*words(dataset), "--report", page)
    assert refused.status == 1 and "--overwrite" in refused.err
    assert page.read_text() == "<p>mine</p>"
    assert augpod(*words(dataset), "--report", page, "--overwrite").status == 0
    assert augpod(*words(dataset), "--report", page).status == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--rule", "chalenge"), "did you mean 'challenge'?"),
        (("--workers", "0"), "workers must be a whole number from 1"),
        (("--model", "detr"), "--model has no effect on stored detections"),
    ],
)
def test_bad_flags_get_one_line(augpod, dataset, flags, message):
    outcome = augpod(*words(dataset), *flags)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err and outcome.err.count("\n") == 1


def test_scoring_a_file_imports_no_torch_ros_or_plotting(dataset):
    program = "import sys; from augpod_ros.cli.main import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", program, *map(str, words(dataset))]
    modules = set(subprocess.check_output(command, text=True).splitlines()[-1].split())
    assert "augpod_ros.evaluation.pdq.pairing" in modules
    assert not modules & {"torch", "rclpy", "rosbags", "matplotlib", "cv2"}


def test_several_detections_give_one_table_and_one_object(augpod, dataset):
    both = *words(dataset), "--detections", dataset / "coco.json"
    assert "cannot tell the PDQ of" in augpod(*both).out
    compared = augpod(*both, "--json").json
    assert compared["runs"][compared["baseline"]] == augpod(*words(dataset), "--json").json
    assert compared["differences"][str(dataset / "coco.json")]["pdq"]["difference"] == 0


def test_stored_detections_can_be_given_new_covariances(augpod, dataset):
    fixed = augpod(*words(dataset), "--covariance", "fixed", "--fixed-variance", 30, "--json").json
    assert (
        fixed["corner_nll"] == augpod(*words(dataset), "--set-cov", 30, "--json").json["corner_nll"]
    )


def test_labels_that_are_the_detectors_own_boxes_are_refused(augpod, tmp_path):
    drive, model = Path(augpod_ros.__file__).parent / "data/drive", ("--model", "uadet-tiny")
    augpod("unpack", drive, "--out", tmp_path / "set", *model)
    file = tmp_path / "set/instances.json"
    labels = json.loads(file.read_text())
    labels["annotations"] = [  # as a labelling tool gives them back
        {key: item[key] for key in ("id", "image_id", "category_id")}
        | {"bbox": [round(side) for side in item["bbox"]]}
        for item in labels["annotations"]
    ]
    file.write_text(json.dumps(labels))
    augpod("detect", file, "--out", tmp_path / "found.json", *model)
    for source in (model, ("--detections", tmp_path / "found.json")):
        outcome = augpod("eval", file, *source)
        assert (outcome.status, outcome.out) == (1, "") and "own boxes" in outcome.err
    assert augpod("eval", drive, *model).status == 0
