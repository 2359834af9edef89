import pytest
import yaml
from support.dense import SMALL
from support.shapes import shape_frames

from augpod_ros.formats.datasets import write_coco_dataset
from augpod_ros.training.recipe import read_recipe


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "shapes"
    write_coco_dataset(shape_frames(6), folder)
    return folder


@pytest.fixture(scope="session")
def recipe_file(shapes):
    """Four steps of a small UADET, with everything that is random switched on."""
    values = {
        **SMALL,
        "model": "uadet",
        "start": "random",
        "data": [str(shapes)],
        "holdout": 0,
        "brightness": 0.2,
        "noise": 4,
        "min_scale": 0.8,
        "steps": 4,
        "batch_size": 2,
        "warmup_steps": 2,
        "learning_rate": 0.001,
        "device": "cpu",
        "precision": "float32",
        "workers": 2,
    }
    path = shapes.parent / "recipe.yaml"
    path.write_text(yaml.safe_dump(values))
    return path


@pytest.fixture(scope="session")
def recipe(recipe_file):
    return read_recipe(recipe_file)
