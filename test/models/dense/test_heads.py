import pytest
import torch
from support.dense import small_network

from augpod_ros.models.backbones import DeformableConv2d
from augpod_ros.models.dense.heads import UncertaintyAttention
from augpod_ros.models.dense.predictions import Predictions
from augpod_ros.models.network import Target


def test_attention_is_equation_3():
    attention = UncertaintyAttention(channels=1, group_width=2)
    with torch.no_grad():
        attention.expand.weight[:, 0] = torch.arange(1.0, 11.0)
        attention.expand.bias.zero_()
        attention.reduce.weight[0] = torch.tensor([1.0, 10.0] * 5)
        attention.reduce.bias.fill_(0.5)
    sigma = torch.tensor([[0.1, 0.5, 0.75, 1.0]])
    # The feature 2 expands to (2, 4), (6, 8), (10, 12), (14, 16) and the centre's (18, 20).
    expected = 0.9 * 42 + 0.5 * 86 + 0.25 * 130 + 0 * 174 + 218 + 0.5
    assert attention(torch.tensor([[2.0]]), sigma).item() == pytest.approx(expected)


def test_attention_has_the_papers_widths():
    uadet = small_network(pyramid_channels=256).uadet
    assert uadet.classes.mixer.expand.out_features == 5 * 256
    assert uadet.boxes.mixer.expand.out_features == 5 * 64


def test_final_class_probability_is_the_geometric_mean():
    first, refined = torch.tensor([0.9]).logit(), torch.tensor([0.4]).logit()
    found = Predictions(first, None, None, refined_logits=refined)
    assert found.class_probs().item() == pytest.approx(0.6)


def losses_on_one_box(network):
    box, label = torch.tensor([[8.0, 8.0, 40.0, 40.0]]), torch.tensor([1])
    target = Target(box, label, torch.zeros(1, 64, 64), torch.tensor([False]), box[:0])
    return network.train()(torch.randn(1, 3, 64, 64), [(64, 64)], [target])


@pytest.mark.parametrize(("design", "shapes_sigma"), [("paper", True), ("residual", False)])
@pytest.mark.parametrize("loss", ["refined_class", "refined_box"])
def test_refinement_shapes_sigma_in_the_paper_and_never_the_first_box(design, shapes_sigma, loss):
    network = small_network(uadet_design=design)
    for branch in (network.uadet.classes, network.uadet.boxes):
        torch.nn.init.normal_(branch.output.weight, std=0.1)
    losses_on_one_box(network)[loss].backward()

    def is_pulled(layer):
        return layer.weight.grad is not None and bool(layer.weight.grad.any())

    assert is_pulled(network.uadet.sigma) == shapes_sigma
    assert not is_pulled(network.head.classification_head.cls_logits)
    assert not is_pulled(network.head.regression_head.bbox_reg)


FCOS_LOSSES = {"class", "box", "centerness"}
NOTHING = dict.fromkeys(["uncertainty", "attention", "class_refinement", "box_refinement"], False)
EVERYTHING = {"gaussian", "refined_class", "refined_box"}


@pytest.mark.parametrize(
    ("switches", "added_losses"),
    [
        (NOTHING, set()),
        ({"class_refinement": False, "box_refinement": False}, {"gaussian"}),
        ({"box_refinement": False}, {"gaussian", "refined_class"}),
        ({}, EVERYTHING),
        ({"uadet_design": "residual"}, EVERYTHING),
        ({"attention": False}, EVERYTHING),
        ({"uncertainty": False}, EVERYTHING - {"gaussian"}),
        ({"deformable": True}, EVERYTHING),
    ],
)
def test_each_row_of_the_ablations_trains_all_its_weights(switches, added_losses):
    network = small_network(**{"uadet_design": "paper"} | switches)
    losses = losses_on_one_box(network)
    sum(losses.values()).backward()
    assert set(losses) == FCOS_LOSSES | added_losses
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_with_every_part_off_it_is_fcos():
    assert small_network(**NOTHING).state_dict().keys() == small_network("fcos").state_dict().keys()


def test_only_a_towers_last_convolution_deforms():
    tower = small_network(deformable=True, tower_convs=2).head.regression_head.conv
    assert [isinstance(layer, DeformableConv2d) for layer in tower[::3]] == [False, True]
