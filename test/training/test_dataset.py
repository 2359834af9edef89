import gc
import shutil
import tracemalloc

import numpy as np
import pytest
from support.label_files import WRITERS, write_splits
from support.shapes import shape_frames

from augpod_ros.errors import InputError
from augpod_ros.formats.datasets import write_bag, write_coco_dataset
from augpod_ros.training.dataset import load_dataset
from augpod_ros.training.recipe import Recipe


def names(frames):
    return [frame.name for frame in frames]


def test_datasets_are_joined_by_class_name(shapes, tmp_path):
    write_coco_dataset(shape_frames(2, names=("blue", "GREEN")), tmp_path / "other")
    dataset = load_dataset(Recipe(data=(str(shapes), str(tmp_path / "other")), holdout=0), tmp_path)
    assert dataset.class_names == ("red", "green", "blue")
    assert {item.class_name for item in dataset.training[-1].truth.objects} == {"blue", "green"}


def test_a_class_list_drops_other_objects_and_names_absent_classes(shapes, tmp_path, caplog):
    dataset = load_dataset(Recipe(data=str(shapes), classes="Green,cup", holdout=0.3), tmp_path)
    for frame in (*dataset.training, *dataset.validation):
        assert [item.class_name for item in frame.truth.objects] == ["Green"]
    assert "no object of these classes: cup" in caplog.text
    with pytest.raises(InputError, match="no object of the classes to learn: cup"):
        load_dataset(Recipe(data=str(shapes), classes="cup"), tmp_path)


def test_held_out_images_are_not_learnt_from(shapes, tmp_path):
    dataset = load_dataset(Recipe(data=str(shapes), holdout=0.34), tmp_path)
    assert (len(dataset.training), len(dataset.validation)) == (4, 2)
    assert not set(names(dataset.training)) & set(names(dataset.validation))


def test_a_missing_picture_is_found_before_training(shapes, tmp_path):
    copy = shutil.copytree(shapes, tmp_path / "copy")
    (copy / "images" / "003.png").unlink()
    with pytest.raises(FileNotFoundError, match=r"003\.png"):
        load_dataset(Recipe(data=str(copy)), tmp_path)


def test_a_bag_stays_on_disk_and_its_end_is_held_out(tmp_path):
    frames = shape_frames(10, width=640, height=480)
    write_bag(frames, tmp_path / "bag")
    recipe = Recipe(data=str(tmp_path / "bag"), holdout=0.2)
    load_dataset(recipe, tmp_path)  # so that imports are not counted
    tracemalloc.start()
    dataset = load_dataset(recipe, tmp_path)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 2 * frames[0].read_image().nbytes
    for loaded, original in zip(dataset.validation, frames[-2:], strict=True):
        np.testing.assert_array_equal(loaded.read_image(), original.read_image())
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]  # so a kill can leave nothing


@pytest.mark.parametrize("format", WRITERS)
def test_an_exports_splits_are_taken_as_they_are_meant(tmp_path, format):
    export = tmp_path / "export"
    write_splits(export, format)
    for recipe in (Recipe(data=str(export)), Recipe(data=str(export), validation=str(export))):
        dataset = load_dataset(recipe, tmp_path)
        assert (names(dataset.training), names(dataset.validation)) == (["train.png"], ["val.png"])
