import pytest

from augpod_ros.common.paths import project_path
from augpod_ros.errors import InputError
from augpod_ros.parameter_files import read_config
from augpod_ros.settings import Settings

TWO_ROBOTS = "/a/**:\n  ros__parameters: {seed: 1}\n/b/**:\n  ros__parameters: {seed: 2}"


@pytest.mark.parametrize(
    ("name", "typed", "expected"),
    [
        ("model", " DETR ", "detr"),
        ("samples", "5", 5),
        ("score_threshold", 1, 1.0),
        ("gamma", "Auto", None),
        ("masks", "True", True),
        ("classes", "cup, dining table,", ("cup", "dining table")),
    ],
)
def test_values_as_people_type_them(name, typed, expected):
    assert getattr(Settings().updated({name: typed}), name) == expected


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sample": 3}, "did you mean 'samples'"),
        ({"model": "maskrcn"}, "did you mean 'maskrcnn'"),
        ({"samples": 2.5}, "whole number from 1 to 100"),
        ({"samples": True}, "whole number"),
        ({"dropout": "nan"}, "from 0 to 0.9"),
        ({"score_threshold": "0,5"}, "not '0,5'"),
    ],
)
def test_bad_values_are_named(values, message):
    with pytest.raises(InputError, match=message):
        Settings().updated(values)


def test_the_shipped_defaults_are_the_defaults():
    assert read_config(project_path("config/detector.yaml")) == Settings()


def test_the_papers_recipes():
    dropout = read_config(project_path("config/paper_dropout.yaml"))
    fixed = read_config(project_path("config/paper_fixed.yaml"))
    assert (dropout.covariance, dropout.dropout, dropout.max_variance) == ("dropout", 0.5, 0.005)
    assert (fixed.covariance, fixed.fixed_variance) == ("fixed", 3)
    for recipe in (dropout, fixed):
        assert (recipe.score_threshold, recipe.certain_labels, recipe.gamma) == (0.3, True, 0.4)


@pytest.mark.parametrize(
    "text",
    [
        "samples: 7",
        "\ufeff/**:\r\n  ros__parameters:\r\n\r\n    samples: 7\r\n    use_sim_time: true\r\n",
        "robot:\n  detector:\n    ros__parameters: {samples: 7}",
        "/**:\n  ros__parameters: {samples: 2}\ndetector:\n  ros__parameters: {samples: 7}",
        "camera:\n  ros__parameters: {fps: 30}\ndetector:\n  ros__parameters: {samples: 7}",
    ],
)
def test_config_layouts(tmp_path, text):
    (tmp_path / "c.yaml").write_bytes(text.encode())
    assert read_config(tmp_path / "c.yaml") == Settings(samples=7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("samples: 7\nsamples: 8", "set twice"),
        ("- samples", "name: value"),
        ("a: " + "[" * 5000, "not valid YAML"),
        ("#" * 200_000, "larger than the limit"),
        ("model: !!python/object/apply:print [x]", "not valid YAML"),
        ("/**:\n  ros__parameters:\n    seed: 1\n  samples: 2", "line 4: 'samples' is not under"),
        ("/**:\n  ros__parameters:\n    seed:\n      samples: 2", "check its indentation"),
        ("lane_detector:\n  ros__parameters: {seed: 1}", "no section is for /detector"),
        (TWO_ROBOTS, "differs for /a/detector, /b/detector"),
    ],
    ids=["twice", "list", "deep", "large", "code", "outside", "inside", "other", "two"],
)
def test_bad_configs_are_named(tmp_path, text, message):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(InputError, match=f"c.yaml: .*{message}"):
        read_config(tmp_path / "c.yaml")


def test_a_namespace_chooses_between_robots(tmp_path):
    (tmp_path / "c.yaml").write_text(TWO_ROBOTS)
    assert read_config(tmp_path / "c.yaml", "a") == Settings(seed=1)
