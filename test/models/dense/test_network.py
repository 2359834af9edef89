import logging
from copy import deepcopy

import numpy as np
import pytest
import torch
from support.algorithm1 import Box, algorithm1, assert_same_detections, plain_detections
from support.dense import lively_network, small_network
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.nn import functional

from augpod_ros.models.checkpoints import load_network, save_network
from augpod_ros.models.dense.grid import STRIDES
from augpod_ros.models.dense.heads import sigma_of
from augpod_ros.models.inputs import normalise
from augpod_ros.models.network import Budget, Target
from augpod_ros.models.preparing import prepare
from augpod_ros.models.transfer import adopt_weights
from augpod_ros.training.validation import network_detector

IMAGE = np.random.default_rng(0).integers(0, 256, (64, 96, 3), dtype=np.uint8)
BATCH = normalise(torch.tensor(IMAGE).permute(2, 0, 1).float())[None]


def literal_pass(network, sample):
    """One whole pass with one sample's dropout masks, on full maps, a box at a time."""
    classes, boxes = network.head.classification_head, network.head.regression_head
    uadet, found = network.uadet, []
    is_residual = network.architecture.uadet_design == "residual"

    def last(conv, dropout, features):
        return conv(features * dropout.masks[sample].view(1, -1, 1, 1))[0]

    def refined(branch, features):
        confidence = 1 - sigma_of(uadet.sigma(box_features))
        expand, reduce = branch.mixer.expand, branch.mixer.reduce
        groups = functional.conv2d(features, expand.weight[..., None, None], expand.bias).chunk(
            5, 1
        )
        weighted = [groups[side] * confidence[:, side] for side in range(4)] + [groups[4]]
        mixed = functional.conv2d(
            torch.cat(weighted, 1), reduce.weight[..., None, None], reduce.bias
        )
        return last(branch.output, branch.dropout, mixed.relu() if is_residual else mixed)

    for level, stride in zip(network.backbone(BATCH), STRIDES, strict=True):
        class_features, box_features = classes.conv(level), boxes.conv(level)
        logits = last(classes.cls_logits, classes.dropout, class_features)
        distances = last(boxes.bbox_reg, boxes.dropout, box_features).relu()
        centerness = last(boxes.bbox_ctrness, boxes.dropout, box_features).sigmoid()[0]
        probs, sigma = logits.sigmoid(), 0 * distances
        if uadet.sigma is not None:
            sigma = sigma_of(last(uadet.sigma, boxes.dropout, box_features))
            second = refined(uadet.classes, class_features) + (logits if is_residual else 0)
            probs = (probs * second.sigmoid()).sqrt()
            distances = distances + refined(uadet.boxes, box_features)
        rows, columns = centerness.shape
        for label, row, column in np.ndindex(probs.shape):
            point = np.array([column * (96 // columns), row * (64 // rows)] * 2)
            reach = distances[:, row, column].numpy() * stride * [-1, -1, 1, 1]
            here = probs[:, row, column].numpy()
            found.append(
                Box(
                    (point + reach).clip(0, [96, 64, 96, 64]),
                    label,
                    float(np.sqrt(here[label] * centerness[row, column].item())),
                    here / max(1, here.sum()),
                    (sigma[:, row, column].numpy() * stride) ** 2,
                )
            )
    return plain_detections(found, network.min_score, network.nms_iou)


@pytest.mark.parametrize("kind", [{"family": "fcos"}, {}, {"uadet_design": "paper"}])
def test_the_fast_path_equals_k_literal_passes(kind):
    network = lively_network(**kind)
    settings = {"samples": 4, "dropout": 0.1, "seed": 3, "precision": "float32", "gamma": 1}
    detector = network_detector(
        network, **settings, covariance="dropout", score_threshold=0, candidates=0, device="cpu"
    )
    network.draw_dropout_masks(4, 0.1, 3)
    with torch.no_grad():
        expected = algorithm1([literal_pass(network, sample) for sample in range(4)])
    assert_same_detections(detector(IMAGE), expected)


@pytest.mark.parametrize("design", ["residual", "paper"])
@pytest.mark.parametrize("switches", [{}, {"attention": False}, {"uncertainty": False}])
@torch.no_grad()
def test_screening_keeps_the_best_pairs_of_each_image_unchanged(switches, design):
    network = lively_network(**switches, uadet_design=design)
    network.draw_dropout_masks(1, 0, 0)
    features = network.trunk(torch.cat([BATCH, BATCH.flip(3)]))
    few = network.sample(features, (64, 96), Budget(0, 7))
    dense = network.predict(features)
    first_scores = dense.class_logits.sigmoid() * dense.centerness_logits.sigmoid()
    final_scores = (dense.class_probs() * dense.centerness_logits.sigmoid()).sqrt()
    best = (final_scores if design == "paper" else first_scores).flatten(1).topk(7).indices
    torch.testing.assert_close(few.scores[:, 0], final_scores.flatten(1).gather(1, best))
    assert torch.equal(few.labels[:, 0], best % 3)


@pytest.mark.parametrize(("candidates", "design"), [(0, "paper"), (7, "paper"), (500, "residual")])
def test_shapes_are_static_and_nothing_is_read_back(candidates, design):
    network = lively_network(uadet_design=design)
    network.draw_dropout_masks(5, 0.1, 0)
    # A fake tensor has no values, so a host read or a data-dependent shape raises.
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        features = network.trunk(torch.empty(2, 3, 64, 96))
        found = network.sample(features, (60, 90), Budget(0, candidates))
    pairs = 3 * (96 + 24 + 6 + 2 + 1)
    assert found.boxes.shape == found.variances.shape == (2, 5, min(candidates or pairs, pairs), 4)


@pytest.mark.parametrize("family", ["fcos", "uadet"])
@torch.no_grad()
def test_boxes_are_decoded_in_float32_under_bfloat16(family):
    exact = lively_network(family, attention=False)
    if exact.uadet.boxes:  # a mixer that rounds nothing, so that only the last layers could
        nn.init.eye_(exact.uadet.boxes.mixer.weight)
        nn.init.zeros_(exact.uadet.boxes.mixer.bias)
    exact.draw_dropout_masks(1, 0, 0)
    half = deepcopy(exact)
    prepare(half, torch.device("cpu"), torch.bfloat16)
    features = half.trunk(BATCH.bfloat16())
    found = half.sample(features, (64, 96), Budget(0, 0)).boxes[0, 0]
    wanted = exact.sample([level.float() for level in features], (64, 96), Budget(0, 0)).boxes[0, 0]
    # Class scores are rounded, which changes the order. bfloat16 would cost about 0.1 pixels.
    assert torch.cdist(found, wanted, p=torch.inf).amin(dim=1).max() < 0.001


def test_sigma_is_left_out_until_it_has_been_trained(tmp_path, caplog):
    def variances(network):
        network.draw_dropout_masks(2, 0.1, 0)
        return network.sample(network.trunk(BATCH), (64, 96), Budget(0, 5)).variances

    network = small_network()
    with caplog.at_level(logging.INFO):
        detector = network_detector(network)
        detector(IMAGE), detector(IMAGE)
    assert caplog.text.count("untrained") == 1
    assert variances(network) is None

    none = torch.zeros(0, 4)
    network.train()(BATCH, [(64, 96)], [Target(none, none[:, 0].long(), none, none, none)])
    save_network(network, tmp_path / "trained.safetensors", half=True)
    assert variances(load_network(tmp_path / "trained.safetensors")).min() > 0


def test_a_class_subset_keeps_its_weights():
    source, subset = lively_network(), small_network(class_names=("Clock", "cup"))
    adopt_weights(subset, source)
    with torch.no_grad():
        before, after = (n.predict(n.trunk(BATCH)).class_probs() for n in (source, subset))
    torch.testing.assert_close(after, before[..., [2, 0]])
