"""Labels and results as people's tools save them."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from support.recordings import detections, picture

from augpod_ros.formats.core.images import encode_picture
from augpod_ros.formats.results import write_detections
from augpod_ros.formats.sources import open_frames

CASES = Path(__file__).parent / "field_cases"


@pytest.fixture
def case(tmp_path, monkeypatch):
    """Works inside a copy of one case."""
    return lambda name: monkeypatch.chdir(shutil.copytree(CASES / name, tmp_path / name))


@pytest.fixture
def score(augpod):
    return lambda truth, found, *more: (
        augpod("eval", *more, "--truth", truth, "--detections", found, "--json").json
    )


def edit(name, change):
    document = json.loads(Path(name).read_text())
    change(document)
    Path(name).write_text(json.dumps(document))


def crowds(path):
    return [item.is_crowd for frame in open_frames(Path(path)) for item in frame.truth.objects]


def test_cvat_masks_are_objects_and_cocos_crowds_stay_crowds(case, score):
    case("cvat-masks")
    truth = "annotations/mixed_default.json"
    assert score(truth, "two.json")["map"] == pytest.approx(0.09, abs=0.005)
    assert crowds("annotations/instances_default.json") == [False] * 24
    edit(truth, lambda document: document["annotations"][5].pop("attributes"))
    assert crowds(truth) == [number == 5 for number in range(24)]


@pytest.mark.parametrize("kind", ["numeric", "named"])
@pytest.mark.parametrize("file_names", [True, False])
def test_ultralytics_image_ids_are_stems(case, score, kind, file_names):
    case("ultralytics")
    found = f"{kind}_predictions.json"
    if not file_names:  # as its earlier releases write
        edit(found, lambda entries: [entry.pop("file_name") for entry in entries])
    assert score(f"{kind}.json", found)["pdq"] == pytest.approx(1)


@pytest.mark.parametrize("shift", [0, 1])
def test_ids_that_are_also_stems_are_read_as_the_boxes_show(case, score, shift):
    case("ultralytics")

    def ambiguous(entries):
        entries[:] = [e | {"image_id": e["image_id"] + shift} for e in entries]
        entries[:] = [e for e in entries if e.pop("file_name") and e["image_id"] in (1, 2)]

    edit("numeric_predictions.json", ambiguous)
    scores = score("numeric.json", "numeric_predictions.json")
    assert (scores["tp"], scores["fp"], scores["fn"]) == (2, 0, 1)


@pytest.mark.parametrize("ids", [(0, 1, 2), (1, 2, 3), (2, 47, 90)])
@pytest.mark.parametrize("first", [0, 1])
def test_ultralytics_numbers_classes_by_position(case, score, ids, first):
    case("ultralytics")

    def renumber(document):
        names = zip(ids, ("cup", "bowl", "fork"), strict=True)
        document["categories"] = [{"id": number, "name": name} for number, name in names]
        for entry, position in zip(document["annotations"], (1, 1, 0), strict=True):
            entry["category_id"] = ids[position]

    def classify(entries):
        for entry, position in zip(entries, (1, 1, 0), strict=True):
            entry["category_id"] = first + position

    edit("named.json", renumber)
    edit("named_predictions.json", classify)
    assert score("named.json", "named_predictions.json")["pdq"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("frames", "size"), [(["drive"], "128x72"), (["photos"], "128x72"), ([], "96x54")]
)
def test_labels_of_resized_pictures_are_refused(case, augpod, frames, size):
    case("resized-labels")
    truth = "rf/_annotations.coco.json"
    outcome = augpod("eval", *frames, "--truth", truth, "--detections", "found.json")
    assert outcome.status == 1
    assert size in outcome.err and "64x64" in outcome.err


@pytest.mark.parametrize(
    "names",
    [("person", "Person"), ("person", "person"), ("PERSON ", "per_son"), ("\uff50erson", "person")],
)
@pytest.mark.parametrize("used", [0, 1])
def test_twin_categories_are_one_class(case, score, names, used):
    case("twin-categories")

    def rename(document):
        document["annotations"][0]["category_id"] = used
        for entry, name in zip(document["categories"], names, strict=True):
            entry["name"] = name

    edit("case.json", rename)
    result = {"image_id": 0, "category_id": 0, "bbox": [10, 10, 20, 20], "score": 1}
    Path("coco.json").write_text(json.dumps([result]))
    for found in ("found.json", "coco.json"):
        assert score("case.json", found)["pdq"] == pytest.approx(1)


def test_the_project_that_roboflow_lists_is_no_class(case):
    case("twin-categories")
    edit("case.json", lambda document: document["categories"][0].update(name="site"))
    edit("case.json", lambda document: document["categories"][1].update(supercategory="site"))
    assert open_frames(Path("case.json")).class_names == ("Person",)


def test_a_rotated_box_is_turned(case, score):
    case("rotated-box")
    assert score("truth.json", "found.json")["pdq"] == pytest.approx(1)
    edit("truth.json", lambda file: file["annotations"][0]["attributes"].update(rotation=-45))
    (frame,) = open_frames(Path("truth.json"))
    assert frame.truth.objects[0].box == pytest.approx((18.18, 18.18, 81.82, 81.82), abs=0.01)


def test_an_empty_task_does_not_reject_the_export(case, score):
    case("empty-task")
    for frames in ([], ["drive"], ["photos"]):
        scores = score("export/result.json", "found.json", *frames)
        assert (scores["pdq"], scores["frames"]) == (pytest.approx(1), 2)


def test_an_export_without_the_picture_of_its_empty_task_can_be_packed(case, augpod):
    case("empty-task")
    shutil.copy(photo := min(Path("photos").iterdir()), "export")
    edit("export/result.json", lambda document: document["images"][0].update(file_name=photo.name))
    assert augpod("pack", "export", "--out", "bag").status == 0
    assert [len(frame.truth.objects) for frame in open_frames(Path("bag"))] == [1]


@pytest.mark.parametrize("width", [float("nan"), "n/a", -1])
def test_an_odd_size_costs_one_frame(case, score, width):
    case("empty-task")
    edit("export/result.json", lambda file: file["images"][1].update(width=width, height=48))
    for photo in Path("photos").iterdir():
        shutil.copy(photo, f"export/cb0618f6-{photo.name}")
    scores = score("export/result.json", "found.json")
    assert (scores["pdq"], scores["frames"]) == (pytest.approx(1), 1)


def test_detections_in_the_form_of_a_dataset(case, score, augpod):
    case("ultralytics")
    shutil.copy("named.json", "found.json")
    assert "no scores" in augpod("eval", "named.json", "--detections", "found.json").err

    def renumber(document):
        for entry in document["images"] + document["categories"]:
            entry["id"] += 1
        for entry in document["annotations"]:
            entry.update(score=1, **{key: entry[key] + 1 for key in ("image_id", "category_id")})

    edit("found.json", renumber)
    assert score("named.json", "found.json")["pdq"] == pytest.approx(1)


def test_corrected_labels_win_over_a_bag_beside_them(case, augpod):
    case("twin-categories")
    Path("case.json").rename("instances.json")
    assert augpod("pack", "instances.json", "--out", "old.mcap").status == 0
    edit("instances.json", lambda document: document["annotations"][0].update(bbox=[1, 2, 3, 4]))
    for source in (open_frames(Path()), open_frames(Path("old.mcap"), truth=Path())):
        assert [frame.truth.objects[0].box for frame in source] == [(1, 2, 4, 6)]


def test_of_two_label_files_neither_wins(case, augpod):
    case("twin-categories")
    for name in ("instances.json", "result.json"):
        shutil.copy("case.json", name)
    error = augpod("eval", ".", "--detections", "found.json").err
    assert "instances.json" in error and "result.json" in error


def test_several_detections_are_refused_where_one_is_used(tmp_path, augpod):
    (tmp_path / "a.png").write_bytes(encode_picture(picture(0)))
    flags = ("--detections", "a.json", "--detections", "b.json")
    outcome = augpod("unpack", tmp_path / "a.png", "--out", tmp_path / "out", *flags)
    assert "takes one --detections, not several: a.json, b.json" in outcome.err


@pytest.mark.parametrize(
    ("frames", "truth"),
    [("ls_quoted", "ls_quoted"), ("ls_space", "ls_space"), ("clip.avi", "cvat_video")],
)
def test_renamed_files_find_their_frames(case, score, frames, truth):
    case("renamed-files")
    assert score(f"{truth}.json", "found.json", frames)["tp"] == 2


@pytest.mark.parametrize("format", ["rvc1", "coco"])
def test_our_results_remember_the_size_of_their_pictures(case, augpod, format):
    case("resized-labels")
    pairs = [(frame, detections(0)) for frame in open_frames(Path("photos"))]
    write_detections(pairs, Path("ours.json"), format)
    outcome = augpod("eval", "--truth", "rf/_annotations.coco.json", "--detections", "ours.json")
    assert "128x72, but the labels say 64x64" in outcome.err


def test_the_root_of_an_export_gives_its_labels(case, augpod, score):
    case("dataset-folders")
    assert augpod("pack", "labelme", "--out", "bag").status == 0
    for truth in ("bag", "labelme", "yolo", "yolo/data.yaml", "roboflow/valid"):
        assert score(truth, "found.json")["pdq"] == pytest.approx(1)
    error = augpod("eval", "--truth", "roboflow", "--detections", "found.json").err
    assert "roboflow/train/" in error and "roboflow/valid/" in error


@pytest.mark.skipif(not find_spec("PIL._avif"), reason="Pillow reads AVIF from 11.3")
@pytest.mark.parametrize(("folder", "count"), [("photos", 2), ("cvat", 1)])
def test_avif_pictures_are_read(case, augpod, folder, count):
    case("avif")
    assert augpod("pack", folder, "--out", "bag").status == 0
    assert [frame.read_image().ndim for frame in open_frames(Path("bag"))] == [3] * count
