import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from support.recordings import assert_same_truth, frame, picture

from augpod_ros.errors import InputError
from augpod_ros.formats.core.images import encode_picture
from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.formats.sources import open_frames
from augpod_ros.frames import Camera
from augpod_ros.truth import mask_from_runs


def dataset(image=(), annotation=(), **parts):
    """One picture with one cup. A value of ... leaves its key out."""

    def entry(usual, changes):
        return {key: value for key, value in (usual | dict(changes)).items() if value is not ...}

    return {
        "images": [entry({"id": 7, "file_name": "a b.png", "width": 32, "height": 24}, image)],
        "categories": [{"id": 10, "name": "bowl"}, {"id": 9, "name": "cup"}],
        "annotations": [entry({"image_id": 7, "category_id": 9, "bbox": [1, 2, 3, 4]}, annotation)],
    } | parts


def save(folder, document, labels="labels.json", photo="a b.png"):
    for name, content in (
        (labels, json.dumps(document).encode()),
        (photo, encode_picture(picture(0))),
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / labels


@pytest.mark.parametrize(
    "document",
    [
        dataset({"id": "7"}, {"category_id": "9", "iscrowd": "0"}),
        dataset({"id": "left-7"}, {"image_id": "left-7"}),
        dataset({"width": ..., "height": ...}),
        dataset({"width": None, "height": 0}),
        dataset({"width": 32.0}, {"image_id": 7.0, "bbox": ["1", "2", "3", "4"]}),
        dataset({"file_name": "D:\\export\\a b.png"}),
        dataset({"file_name": "/data/local-files/a%20b.png"}),
        dataset(annotation={"segmentation": []}),
        dataset(annotation={"segmentation": [[]], "iscrowd": None}),
        dataset(annotation={"bbox": [4, 6, -3, -4]}),
        dataset(annotation={"bbox": ..., "segmentation": [1, 2, 4, 2, 4, 6, 1, 6]}),
    ],
)
def test_the_habits_of_labelling_tools_change_nothing(tmp_path, document):
    (read,) = open_frames(save(tmp_path, document))
    (cup,) = read.truth.objects
    assert (cup.class_name, cup.box, cup.is_crowd) == ("cup", (1, 2, 4, 6), False)
    assert (cup.mask_runs is None) == ("bbox" in document["annotations"][0])
    assert (read.truth.width, read.truth.class_names) == (32, ("cup", "bowl"))
    assert np.array_equal(read.read_image(), picture(0))


@pytest.mark.parametrize(
    ("labels", "photo"),
    [
        ("annotations/instances_val2017.json", "val2017/a b.png"),
        ("annotations/instances_default.json", "images/default/a b.png"),
        ("annotations/instances_default.json", "images/a b.png"),
        ("result.json", "images/a b.png"),
        ("_annotations.coco.json", "a b.png"),
        ("labels.json", "data/a b.png"),
    ],
)
def test_pictures_are_found_in_the_usual_layouts(tmp_path, labels, photo):
    for path in (save(tmp_path, dataset(), labels, photo), tmp_path):
        (read,) = open_frames(path)
        assert len(read.truth.objects) == 1
        assert np.array_equal(read.read_image(), picture(0))


def test_labels_need_no_pictures_and_can_be_given_some(tmp_path):
    labels = save(tmp_path, dataset(), "x/y/labels.json", "elsewhere/a b.png")
    (tmp_path / "elsewhere/0.png").write_bytes(encode_picture(picture(1)))
    assert [read.read_image for read in open_frames(None, truth=labels)] == [None]
    labelled, other = open_frames(tmp_path / "elsewhere", truth=labels)
    assert (labelled.name, labelled.image_id, other.truth) == ("a b.png", 7, None)


def test_an_empty_mask_is_not_mistaken_for_a_box(tmp_path):
    empty = {"segmentation": {"size": [24, 32], "counts": [768]}}
    (read,) = open_frames(save(tmp_path, dataset(annotation=empty)))
    assert read.truth.objects[0].mask_runs.tolist() == [768]


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "not a COCO dataset"),
        (dataset(images=[]), "no images"),
        (dataset(images=[{"id": 7}, {"id": "7"}]), "same id"),
        (dataset(images=[3]), "malformed"),
        (dataset(categories=[{"id": 9}]), "'name' is missing"),
        (dataset(info={"augpod_format": 2}), "newer augpod_ros"),
        (dataset({"width": 10**6}), "limit"),
        (dataset(annotation={"image_id": 8}), "no annotation's image_id"),
        (dataset(annotation={"category_id": 1}), "image 7.*category_id 1"),
        (dataset(annotation={"bbox": [1, 2, 3]}), "image 7: malformed"),
        (dataset(annotation={"bbox": [1, 2, 3, float("nan")]}), "NaN"),
        (dataset(annotation={"bbox": ...}), "neither"),
    ],
)
def test_bad_files_name_the_file_and_the_cause(tmp_path, document, cause):
    with pytest.raises(InputError, match=f"labels.json.*{cause}"):
        list(open_frames(save(tmp_path, document)))


def test_a_written_dataset_reads_back_here_and_in_pycocotools(tmp_path):
    camera = Camera(32, 24, np.array([[30, 0, 15.5], [0, 30, 11.5], [0, 0, 1]]), (0.1, 0, 0, 0, 0))
    depth = np.linspace(0, 9, 768, dtype=np.float32).reshape(24, 32)
    frames = [frame(0, depth=depth, camera=camera, stamp_ns=5, frame_id="eye"), frame(1)]
    write_coco_dataset(frames, tmp_path / "set")
    read = list(open_frames(tmp_path / "set", with_geometry=True))
    for ours, theirs in zip(read, frames, strict=True):
        assert (ours.name, ours.stamp_ns) == (theirs.name, theirs.stamp_ns)
        assert np.array_equal(ours.read_image(), theirs.read_image())
        assert_same_truth(ours.truth, theirs.truth)
    np.testing.assert_allclose(read[0].depth, depth, atol=0.00051)
    assert np.array_equal(read[0].camera.matrix, camera.matrix)
    assert COCO(tmp_path / "set/instances.json").getAnnIds(iscrowd=False, areaRng=[79, 81]) == [
        1,
        3,
    ]


def test_hostile_names_stay_inside_the_output(tmp_path):
    names = ["../../escape.png", str(tmp_path / "absolute.png"), "..\\..\\escape.png"]
    write_coco_dataset([frame(0, name=name) for name in names], tmp_path / "a/b/set")
    written = list(tmp_path.rglob("*.png"))
    assert len(written) == 3
    assert all(path.is_relative_to(tmp_path / "a/b/set/images") for path in written)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_real_masks_are_those_of_pycocotools(shared):
    path = shared / "data/coco-val/instances.json"
    coco = COCO(path)
    for read in open_frames(path):
        for item, entry in zip(read.truth.objects, coco.imgToAnns[read.image_id], strict=True):
            mask = mask_from_runs(item.mask_runs, read.truth.width, read.truth.height)
            assert np.array_equal(mask, coco.annToMask(entry))


def test_one_odd_entry_costs_its_own_frame_but_many_are_refused(tmp_path, caplog):
    document = dataset()
    document["images"] = [document["images"][0] | {"id": number} for number in range(5, 9)]
    document["annotations"].append({"image_id": 7, "category_id": 9})
    frames = open_frames(save(tmp_path, document))
    assert [read.truth is None for read in frames] == [False, False, True, False]
    assert "1 of 4 frames" in caplog.text and "image 7: an annotation has neither" in caplog.text
    document["annotations"].append({"image_id": 8})
    with pytest.raises(InputError, match="image 7: an annotation has neither"):
        list(open_frames(save(tmp_path, document)))


@pytest.mark.parametrize("first", [frame(0), frame(0, truth=None)])
def test_an_unlabelled_frame_does_not_become_an_empty_one(tmp_path, first):
    write_coco_dataset([first, frame(1, truth=None)], tmp_path / "set")
    assert [read.truth is None for read in open_frames(tmp_path / "set")] == [not first.truth, True]
