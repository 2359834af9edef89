import math

import pytest
import torch
from support.dense import small_network

from augpod_ros.models.dense.grid import Grid
from augpod_ros.models.dense.heads import sigma_of
from augpod_ros.models.dense.losses import dense_losses, gaussian_loss
from augpod_ros.models.dense.predictions import Predictions
from augpod_ros.models.network import Target

# One location in the middle of the box, one near its edge, and one far outside.
GRID = Grid(torch.tensor([[16.0, 16.0], [30.0, 16.0], [80.0, 80.0]]), torch.full((3, 1), 8.0))
BOX = [0.0, 0.0, 32.0, 32.0]
# Against BOX, the first boxes have an IoU of 0.875, 0.625 and 0.
DISTANCES = [[2.0, 2.0, 1.5, 2.0], [2.25, 2.0, 0.25, 2.0], [1.0, 1.0, 1.0, 1.0]]


def target(boxes=(BOX,), crowds=()):
    boxes, crowds = (torch.tensor(values).reshape(-1, 4) for values in (boxes, crowds))
    none = torch.zeros(len(boxes))
    return Target(boxes, none.long(), none[:, None, None], none.bool(), crowds)


def predictions(distances=DISTANCES):
    return Predictions(
        class_logits=torch.zeros(1, 3, 1, requires_grad=True),
        distances=torch.tensor([distances], requires_grad=True),
        centerness_logits=torch.zeros(1, 3, 1),
        sigma=torch.full((1, 3, 4), 0.5),
        refined_logits=torch.full((1, 3, 1), math.log(3), requires_grad=True),  # p* = 0.75
        offsets=torch.tensor([[[0.0, 0.0, 0.2, 0.1]] * 3], requires_grad=True),
    )


def focal_positive(p):
    return -0.25 * (1 - p) ** 2 * math.log(p)


def focal_negative(p):
    return -0.75 * p**2 * math.log(1 - p)


def test_all_six_losses_by_hand():
    losses = dense_losses(predictions(), GRID, [target()])
    # FCOS has one positive, since the second location is 1.75 strides off centre. UADET has two.
    expected = {
        "class": focal_positive(0.5) + 2 * focal_negative(0.5),
        "box": 1 - 0.875,
        "centerness": math.log(2),
        "gaussian": 0.2 * (4 * math.log(0.5 * math.sqrt(2 * math.pi)) + 0.5**2 / (2 * 0.5**2)),
        "refined_class": (2 * focal_positive(0.75) + focal_negative(0.75)) / 2,
        "refined_box": ((0.3 + 0.1) + (1.5 + 0.2 + 0.1)) / 2,
    }
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, 1e-5)


def test_a_first_box_under_iou_06_is_background_to_the_refinement():
    narrower = [DISTANCES[0], [2.1, 2.0, 0.25, 2.0], DISTANCES[2]]  # an IoU of 0.5875
    losses = dense_losses(predictions(narrower), GRID, [target()])
    expected = focal_positive(0.75) + 2 * focal_negative(0.75)
    assert losses["refined_class"].item() == pytest.approx(expected)
    assert losses["refined_box"].item() == pytest.approx(0.4)


def test_refinement_does_not_pull_on_the_first_prediction():
    found = predictions()
    losses = dense_losses(found, GRID, [target()])
    (losses["refined_class"] + losses["refined_box"]).backward()
    assert found.class_logits.grad is None
    assert found.distances.grad is None


def test_an_empty_image_is_all_background_but_for_its_crowds():
    empty = dense_losses(predictions(), GRID, [target(boxes=())])
    crowded = dense_losses(predictions(), GRID, [target(boxes=(), crowds=[BOX])])
    assert empty["class"].item() == pytest.approx(3 * focal_negative(0.5))
    assert crowded["class"].item() == pytest.approx(focal_negative(0.5))
    assert crowded["refined_class"].item() == pytest.approx(focal_negative(0.75))
    assert [empty[name] for name in ("box", "centerness", "gaussian", "refined_box")] == [0] * 4


def test_the_gaussian_loss_is_least_at_the_true_spread():
    errors = torch.tensor([[0.1, 0.2, 0.4, 0.8], [-0.1, -0.2, -0.4, -0.8]])
    logits = torch.zeros(4, requires_grad=True)
    optimizer = torch.optim.SGD([logits], lr=3)
    for _ in range(200):
        optimizer.zero_grad()
        gaussian_loss(0 * errors, sigma_of(logits), errors).backward()
        optimizer.step()
    assert sigma_of(logits).tolist() == pytest.approx([0.1, 0.2, 0.4, 0.8], abs=0.01)


def test_sigma_grows_on_the_side_whose_labels_are_noisy():
    network = small_network(dropout=0).requires_grad_(False)
    image = torch.zeros(1, 3, 64, 64)
    image[..., 16:48, 16:48] = 2
    features = network.trunk(image)
    network.trunk = lambda images: [level.expand(len(images), -1, -1, -1) for level in features]
    learning = [network.head.regression_head.bbox_reg, network.uadet.sigma]
    optimizer = torch.optim.Adam(
        [p for layer in learning for p in layer.requires_grad_().parameters()], lr=0.01
    )
    for step in range(200):
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / 200)
        labels = [target([[16.0, 16.0, 48.0 + 3 * torch.randn(()), 48.0]]) for _ in range(4)]
        optimizer.zero_grad()
        sum(network(image.expand(4, -1, -1, -1), [(64, 64)] * 4, labels).values()).backward()
        optimizer.step()
    left, top, right, bottom = (8 * network.predict(features).sigma[0, 4 * 8 + 4]).tolist()
    assert right == pytest.approx(3, abs=1)  # the deviation of the noise, in pixels
    assert right > 3 * max(left, top, bottom)
