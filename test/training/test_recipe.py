import pytest

from augpod_ros.classes import CHALLENGE_CLASSES
from augpod_ros.errors import InputError
from augpod_ros.training.recipe import Recipe, read_recipe, shipped_recipes


@pytest.mark.parametrize("name", shipped_recipes())
def test_shipped_recipes_need_only_data(name):
    read_recipe(name).with_values({"data": "anywhere"}).check(processes=1)


def test_augpod_is_the_papers_recipe():
    recipe = read_recipe("augpod")
    assert recipe.classes == CHALLENGE_CLASSES
    assert (recipe.batch_size, recipe.momentum, recipe.weight_decay) == (2, 0.9, 1e-4)
    assert [recipe.rate_at(139_999), recipe.rate_at(140_000)] == pytest.approx([1e-3, 1e-4])
    assert (recipe.steps, recipe.max_gradient_norm, recipe.correct_examples) == (87_500, 0, False)


@pytest.mark.parametrize("name", ["uadet-90k", "uadet-180k"])
def test_uadets_recipes_add_nothing_to_the_paper(name):
    values = read_recipe(name).as_values()
    assert (values["uadet_design"], values["gamma"]) == ("paper", 1)
    assert not any(values[key] for key in ("dropout", "max_gradient_norm", "brightness", "noise"))


def test_the_rate_warms_up_and_follows_a_cosine():
    recipe = Recipe(steps=1000, warmup_steps=10, learning_rate=1)
    rates = [recipe.rate_at(step) for step in (0, 9, 500, 1000)]
    assert rates == pytest.approx([0.1, 1, 0.5, 0], abs=1e-3)


def test_a_time_limit_hurries_the_schedule_but_never_slows_it():
    recipe = Recipe(steps=1000, minutes=2)
    assert recipe.position(100, seconds=60) == 500
    assert recipe.position(700, seconds=60) == 700


def test_values_survive_a_round_trip(recipe):
    assert Recipe().with_values(recipe.as_values()) == recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lerning_rate: 0.1", "did you mean 'learning_rate'"),
        ("backbone: resnet5", "did you mean 'resnet50'"),
        ("steps: 1.5", "steps must be a whole number"),
        ("decay_steps: [140K]", "decay_steps must be whole numbers"),
        ("model: detr", "DETR cannot be trained here"),
        ("model: yolox", "yolox cannot be trained here"),
        ("format_version: 2", "format_version 1 only"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, message):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        read_recipe(path)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"data": ()}, "give --data"),
        ({"batch_size": 3}, "does not divide among 2"),
        ({"min_scale": 1.5}, "above max_scale"),
        ({"decay_steps": [5]}, "needs 'schedule: step'"),
        ({"truth": ["a", "b"]}, "labels for each dataset"),
    ],
)
def test_settings_that_conflict_are_refused(recipe, values, message):
    with pytest.raises(InputError, match=message):
        recipe.with_values(values).check(processes=2)
