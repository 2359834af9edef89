import pytest
import torch
from support.rcnn import network_input, small_network
from torchvision.models.detection._utils import BoxCoder
from torchvision.ops import box_iou

from augpod_ros.models.architecture import RCNN_FAMILIES
from augpod_ros.models.network import Budget, Target
from augpod_ros.models.rcnn.boxes import DeltaCoder
from augpod_ros.models.rcnn.matching import choose_anchors, choose_regions
from augpod_ros.models.rcnn.semantic import IGNORED, semantic_labels
from augpod_ros.models.transfer import adopt_weights

SIZE = (60, 64)
BOXES = [[4, 8, 28, 40], [36, 24, 60, 48]]
MASK_FAMILIES = RCNN_FAMILIES[1:]


def target(boxes=BOXES, has_mask=True, crowds=()):
    """Each object's mask is the left half of its box. The classes are 2 and 0."""
    masks = torch.zeros(len(boxes), *SIZE, dtype=torch.uint8)
    for mask, (x1, y1, x2, y2) in zip(masks, boxes, strict=True):
        mask[y1:y2, x1 : (x1 + x2) // 2] = 1
    return Target(
        torch.tensor(boxes).float().view(-1, 4),
        torch.tensor([2, 0])[: len(boxes)],
        masks,
        torch.tensor(has_mask).expand(len(boxes)),
        torch.tensor(crowds).float().view(-1, 4),
    )


def scene():
    image = torch.full((*SIZE, 3), 110, dtype=torch.uint8)
    for (x1, y1, x2, y2), channel in zip(BOXES, (0, 2), strict=True):
        image[y1:y2, x1:x2, channel] = 255
    return network_input(image.numpy())


def losses_of(network, *targets):
    torch.manual_seed(0)
    return network(scene().expand(len(targets), -1, -1, -1), [SIZE] * len(targets), list(targets))


def gradient_norms(network, loss):
    names, parameters = zip(*network.named_parameters(), strict=True)
    gradients = torch.autograd.grad(loss, parameters, allow_unused=True)
    return {n: g if g is None else g.norm().item() for n, g in zip(names, gradients, strict=True)}


@pytest.mark.parametrize("family", MASK_FAMILIES)
def test_it_learns_the_boxes_classes_and_masks_of_a_scene(family):
    network, truth = small_network(family, mask_convs=1, training_masks=2), target()
    # Fixed random maps in place of the backbone make each place easy to tell apart, and quick.
    maps = [torch.randn_like(level) for level in network.backbone(scene())]
    network.backbone.forward = lambda _: maps
    optimizer = torch.optim.Adam(network.parameters(), 3e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, 80)
    for _ in range(80):
        optimizer.zero_grad()
        sum(network(scene(), [SIZE], [truth]).values()).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        features = network.eval().trunk(scene())
        found = network.sample(features, SIZE, Budget(30, 30))
        masks = network.instance_masks(features, truth.boxes, truth.labels)
    for box, label in zip(truth.boxes, truth.labels, strict=True):
        score, best = (found.scores * (found.labels == label))[0, 0].max(dim=0)
        assert score > 0.5 and box_iou(found.boxes[0, 0, best, None], box[None]) > 0.7
    assert masks[..., :12].mean() > 0.7 and masks[..., 16:].mean() < 0.3


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("family", RCNN_FAMILIES)
def test_every_parameter_learns_under_mixed_precision(family, version):
    network = small_network(family, rcnn_version=version, unused_slots=2, smallest_anchor=4)
    whole_image = target([[0, 0, 64, 60], [20, 20, 24, 24]])
    with torch.autocast("cpu", torch.bfloat16):
        losses = losses_of(network, target(), whole_image, target([]))
    assert all(loss.dtype == torch.float32 and 0 <= loss < 10 for loss in losses.values())
    norms = gradient_norms(network, sum(losses.values()))
    assert [name for name, norm in norms.items() if not norm > 0] == []


@pytest.mark.parametrize(
    ("truth", "positive"),
    [
        (target([]), {"objectness", "class", "semantic"}),
        (target([[5, 5, 5, 30]]), {"objectness", "class", "semantic"}),
        (target([], crowds=[[-999, -999, 999, 999]]), set()),
        (target(has_mask=False), {"objectness", "proposal", "class", "box", "semantic"}),
    ],
    ids=["empty", "box without area", "all crowd", "boxes alone"],
)
def test_what_is_not_labelled_gives_no_loss(truth, positive):
    network = small_network("htc")
    losses = losses_of(network, truth)
    assert {name.split("_")[0] for name, loss in losses.items() if loss != 0} == positive
    assert all(norm < 1e6 for norm in gradient_norms(network, sum(losses.values())).values())


def test_a_crowd_is_no_background_but_objects_inside_it_still_count():
    truth = target(BOXES[:1], crowds=[[0, 0, 32, 60]])
    on_offer = torch.tensor([[4.0, 8, 28, 38], [0, 44, 20, 60], [28, 0, 48, 20]])
    anchors = choose_anchors(on_offer, truth)
    assert (anchors.indices.tolist(), anchors.objects.tolist()) == ([0, 2], [0])
    regions = choose_regions(on_offer, truth, iou=0.5, count=8)
    assert (sorted(regions.indices.tolist()), regions.objects.tolist()) == ([0, 1, 3], [0, 0])


def test_each_cascade_stage_asks_for_a_closer_overlap():
    truth = target([[0, 0, 20, 20]])
    on_offer = torch.tensor([[0, 0, 20, 20 * iou] for iou in (0.45, 0.55, 0.65, 0.75)])
    heads = small_network("cascade").box_heads
    positives = [len(choose_regions(on_offer, truth, h.stage.iou, 32).objects) for h in heads]
    assert positives == [4, 3, 2]  # with the object's own box


@pytest.mark.parametrize(("family", "flows"), [("cascade", False), ("htc", True)])
def test_only_htc_passes_mask_features_from_stage_to_stage(family, flows):
    network = small_network(family)
    norms = gradient_norms(network, losses_of(network, target())["mask_3"])
    assert bool(norms["mask_heads.0.convs.0.0.weight"]) == flows


@pytest.mark.parametrize(("family", "interleaved"), [("cascade", False), ("htc", True)])
def test_only_htc_learns_masks_on_the_boxes_that_its_stage_regressed(family, interleaved):
    network = small_network(family, training_regions=256, training_masks=64)
    before = losses_of(network, target())["mask_1"]
    with torch.no_grad():
        network.box_heads[0].regressor.bias[2:] = -10  # shrinks every region to a miss
    assert (losses_of(network, target())["mask_1"] != before) == interleaved


def test_semantic_labels_come_from_masks_and_leave_the_unknown_out():
    truth = target(has_mask=[True, False], crowds=[[0, 48, 16, 60]])
    expected = torch.zeros(9, 8, dtype=torch.long)
    expected[1:5, 1] = 3
    expected[3:6, 5:] = expected[6:8, :2] = expected[8] = IGNORED  # box alone, crowd, padding
    assert semantic_labels(truth, 9, 8).equal(expected)


def test_deltas_are_torchvisions():
    boxes, references = torch.tensor(BOXES).float(), torch.tensor([[0.0, 3, 50, 20]] * 2)
    deltas = DeltaCoder(10, 5).encode(boxes, references)
    torch.testing.assert_close(deltas, BoxCoder((10, 10, 5, 5)).encode_single(boxes, references))
    torch.testing.assert_close(DeltaCoder(10, 5).decode(deltas, references), boxes)


@pytest.mark.parametrize("family", RCNN_FAMILIES)
def test_cutting_to_fewer_classes_keeps_their_weights(family):
    source, cut = small_network(family), small_network(family, class_names=("chair", "cup"))
    before, after = source.state_dict(), cut.state_dict()
    assert set(cut.class_rows()) == {n for n in after if after[n].shape != before[n].shape}
    adopt_weights(cut, source)
    features, old, new = torch.rand(5, 64), source.box_heads[-1], cut.box_heads[-1]
    torch.testing.assert_close(new.logits(features), old.logits(features)[:, [0, 3, 1]])
    torch.testing.assert_close(new.all_deltas(features), old.all_deltas(features)[:, [2, 0]])
