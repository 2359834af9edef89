import copy

import numpy as np
import pytest
import torch
from support.algorithm1 import Box, algorithm1, assert_same_detections, plain_detections
from support.rcnn import HEIGHT, PLAIN, WIDTH, lively_network, network_input, picture
from torch._subclasses import FakeTensorMode
from torchvision.models.detection._utils import BoxCoder
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.rpn import RegionProposalNetwork
from torchvision.ops import MultiScaleRoIAlign, clip_boxes_to_image

from augpod_ros.models.architecture import RCNN_FAMILIES
from augpod_ros.models.network import Budget
from augpod_ros.models.preparing import prepare
from augpod_ros.models.rcnn import proposals
from augpod_ros.models.rcnn.suppression import suppress_statically
from augpod_ros.training.validation import network_detector

SIZE = (HEIGHT, WIDTH)
PROPOSALS = 40


@pytest.fixture(scope="module", params=RCNN_FAMILIES)
def network(request):
    network = lively_network(request.param)
    network.draw_dropout_masks(samples=4, rate=0.1, seed=0)
    return network


@torch.no_grad()
def sample(network, budget, seeds=(0,)):
    images = torch.cat([network_input(picture(seed)) for seed in seeds])
    return network.sample(network.trunk(images), SIZE, budget)


@torch.no_grad()
def one_whole_pass(network, image, mask_index):
    """An ordinary detector made of torchvision's parts and our layers, with one dropout mask."""
    images = network_input(image)
    levels = network.pyramid(dict(zip("0123", network.backbone(images), strict=True)))
    proposer = RegionProposalNetwork(
        proposals.anchor_generator(network.architecture),
        network.proposer.head,
        *(0.7, 0.3, 256, 0.5),
        pre_nms_top_n={"testing": 2 * PROPOSALS},
        post_nms_top_n={"testing": PROPOSALS},
        nms_thresh=0.7,
    ).eval()
    coarsest = torch.max_pool2d(levels["3"], 1, 2)
    boxes = proposer(ImageList(images, [SIZE]), levels | {"4": coarsest})[0][0]
    pool = MultiScaleRoIAlign(list("0123"), 7, 2, canonical_scale=56)
    logits = []
    for head, scale in zip(network.box_heads, (10, 20, 30), strict=False):
        features = pool(levels, [boxes.flatten(1)], [SIZE]).permute(0, 2, 3, 1).flatten(1)
        for depth, layer in enumerate([head.first, *head.later]):
            features = layer(features).relu()
            if head.dropouts:
                features = features * head.dropouts[depth].masks[mask_index]
        logits.append(head.classifier(features))
        coder = BoxCoder((scale, scale, scale / 2, scale / 2))
        boxes = clip_boxes_to_image(
            coder.decode(head.regressor(features), [boxes.flatten(1)]), SIZE
        )
    probs = torch.stack(logits).mean(dim=0).softmax(dim=1)[:, 1:].numpy()
    candidates = [
        Box(boxes[region, label].numpy(), label, score, probs[region])
        for (region, label), score in np.ndenumerate(probs)
    ]
    return plain_detections(candidates, min_score=0.05, nms_iou=0.5)


@pytest.mark.parametrize("family", ["maskrcnn", "cascade"])
def test_the_fast_path_equals_k_whole_passes(family):
    network, image = lively_network(family), picture()
    sampling = {"samples": 8, "dropout": 0.1, "seed": 3, "covariance": "dropout"}
    found = network_detector(network, **PLAIN | sampling | {"proposals": PROPOSALS})(image)
    network.draw_dropout_masks(samples=8, rate=0.1, seed=3)
    expected = algorithm1([one_whole_pass(network, image, index) for index in range(8)])
    assert len(expected) > 5 and max(item.covariances.max() for item in expected) > 0.1
    assert_same_detections(found, expected)


def test_screening_keeps_the_best_of_the_plain_pass_and_samples_them_alike(network):
    def rows(samples):
        """(K, N, all that is known of a candidate)."""
        fields = [samples.boxes, samples.scores[..., None], samples.labels[..., None]]
        return torch.cat([*fields, samples.label_probs], dim=-1)[0]

    screened = rows(sample(network, Budget(PROPOSALS, 10)))
    everything = rows(sample(network, Budget(PROPOSALS, 0)))
    gaps = (screened[:, :, None] - everything[:, None]).abs().amax(dim=-1)
    assert gaps.amin(dim=-1).max() < 1e-3

    plain = copy.deepcopy(network)
    plain.draw_dropout_masks(samples=1, rate=0, seed=0)
    best, every = (sample(plain, Budget(PROPOSALS, count)) for count in (10, 0))
    torch.testing.assert_close(best.scores, every.scores.topk(10).values)
    assert screened[..., 5].eq(best.labels[0]).all()


def test_a_batch_gives_each_image_its_own_samples(network):
    together = sample(network, Budget(PROPOSALS, 10), seeds=(0, 1))
    alone = sample(network, Budget(PROPOSALS, 10), seeds=(1,))
    for ours, expected in zip(together[:4], alone[:4], strict=True):
        torch.testing.assert_close(ours[1:], expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("count", [PROPOSALS, 300])
def test_the_gpus_form_of_nms_gives_the_same_samples(count, monkeypatch):
    network = lively_network("fasterrcnn")
    expected = sample(network, Budget(count, 30), seeds=(0, 1))
    monkeypatch.setattr(proposals, "suppress_sequentially", suppress_statically)
    torch.testing.assert_close(sample(network, Budget(count, 30), seeds=(0, 1))[:4], expected[:4])


@torch.no_grad()
def test_padding_scores_zero():
    network = lively_network("fasterrcnn")
    features = network.trunk(network_input(picture(height=32, width=32)))
    samples = network.sample(features, (32, 32), Budget(1000, 10_000))
    anchors = features[-1].shape[1]
    assert samples.scores.shape == (1, 1, 3000) and samples.boxes.isfinite().all()
    assert 0 < samples.scores.count_nonzero() <= 3 * anchors < 1000


def test_sampling_everything_keeps_only_the_classes_that_could_be_seen():
    network = lively_network("fasterrcnn", class_names=[f"class {i}" for i in range(80)])
    pruned, whole = (sample(network, Budget(PROPOSALS, count)).scores for count in (0, 10_000))
    assert (pruned.shape[-1], whole.shape[-1]) == (19 * PROPOSALS, 80 * PROPOSALS)
    torch.testing.assert_close(*(s[s > network.min_score].sort().values for s in (pruned, whole)))


@pytest.mark.parametrize("candidates", [0, 10])
@torch.no_grad()
def test_off_the_cpu_shapes_are_static_and_nothing_is_read_back(network, candidates):
    """Fake tensors hold no values, so either fault raises, as does mixing in a CPU tensor."""
    network = copy.deepcopy(network)
    prepare(network, torch.device("meta"), torch.float16)
    with FakeTensorMode(allow_non_fake_inputs=True):
        images = torch.empty(2, 3, HEIGHT, 128, device="meta", dtype=torch.float16)
        samples = network.sample(network.trunk(images), SIZE, Budget(PROPOSALS, candidates))
    assert samples.boxes.shape == (2, 4, candidates or 3 * PROPOSALS, 4)
    assert samples.boxes.dtype == samples.label_probs.dtype == torch.float32


def test_bfloat16_runs_through_the_detector_with_masks(network):
    settings = {"device": "cpu", "precision": "bfloat16", "score_threshold": 0}
    found = network_detector(network, masks=network.has_masks, **settings)(picture())
    assert len(found) > 0
    assert found.masks.any() if network.has_masks else found.masks is None
