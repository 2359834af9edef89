import pytest
import torch
from support.dense import lively_network, small_network

from augpod_ros.errors import InputError
from augpod_ros.models.checkpoints import save_network
from augpod_ros.training.recipe import Recipe
from augpod_ros.training.start import freeze, starting_network


@pytest.fixture(scope="module")
def fcos_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("start") / "fcos.safetensors"
    save_network(lively_network("fcos"), path)
    return path


def test_fcos_weights_start_a_uadet_on_some_of_their_classes(fcos_file):
    network = starting_network(Recipe(model="uadet", weights=fcos_file), ("clock", "new"))
    assert (network.architecture.family, network.architecture.input_size) == ("uadet", 64)
    ours, theirs = (
        n.head.classification_head.cls_logits for n in (network, lively_network("fcos"))
    )
    assert torch.equal(ours.weight[0], theirs.weight[2])


def test_the_other_designs_refinement_starts_afresh(tmp_path):
    source = lively_network()
    save_network(source, tmp_path / "residual.safetensors")
    recipe = Recipe(weights=tmp_path / "residual.safetensors")
    uadet = starting_network(recipe.with_values({"uadet_design": "paper"}), ("cup",)).uadet
    assert torch.equal(uadet.sigma.weight, source.uadet.sigma.weight)
    assert uadet.classes.output.bias.sigmoid().item() == pytest.approx(0.01)
    assert not uadet.boxes.output.weight.any()


def test_weights_of_another_backbone_are_refused(fcos_file):
    recipe = Recipe(weights=fcos_file).with_values({"backbone": "resnet50"})
    with pytest.raises(InputError, match="have a resnet18 backbone"):
        starting_network(recipe, ("cup",))


@pytest.mark.parametrize(
    ("part", "last_fixed", "first_free"),
    [
        ("stem", "backbone.body.conv1", "backbone.body.layer1"),
        ("stage2", "backbone.body.layer2", "backbone.body.layer3"),
        ("trunk", "head.regression_head.conv", "head.regression_head.bbox_reg"),
        ("fcos", "head", "uadet"),
    ],
)
def test_freezing_stops_where_it_should(part, last_fixed, first_free):
    network = small_network()
    freeze(network, part)
    assert not any(p.requires_grad for p in network.get_submodule(last_fixed).parameters())
    assert all(p.requires_grad for p in network.get_submodule(first_free).parameters())


def test_a_frozen_fcos_cannot_learn_a_new_class(fcos_file):
    with pytest.raises(InputError, match="unknown class 'gnome'"):
        starting_network(Recipe(model="uadet", weights=fcos_file, freeze="fcos"), ("gnome",))


def test_freezing_everything_is_refused():
    with pytest.raises(InputError, match="nothing to learn"):
        freeze(small_network("fcos"), "fcos")
