"""Random R-CNNs that detect things, and the pictures to show them."""

import cv2
import numpy as np
import torch

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.inputs import normalise
from augpod_ros.models.network import Budget
from augpod_ros.models.rcnn.network import RegionNetwork

HEIGHT, WIDTH = 96, 120
# The Detector as an ordinary detector: float32, torchvision's proposals and no screening.
PLAIN = {
    "device": "cpu",
    "runtime": "torch",
    "precision": "float32",
    "dropout": 0,
    "samples": 1,
    "covariance": "none",
    "proposals": 1000,
    "candidates": 0,
    "gamma": 1,
    "score_threshold": 0,
}


def picture(seed=0, height=HEIGHT, width=WIDTH):
    coarse = np.random.default_rng(seed).integers(0, 256, (12, 15, 3), dtype=np.uint8)
    return cv2.resize(coarse, (width, height))


def network_input(image):
    pixels = normalise(torch.from_numpy(image).permute(2, 0, 1).float())
    return torch.nn.functional.pad(pixels, (0, -image.shape[1] % 32, 0, -image.shape[0] % 32))[None]


def small_network(family, **changes):
    torch.manual_seed(0)
    small = Architecture(
        family=family,
        class_names=("cup", "bowl", "chair"),
        input_size=HEIGHT,
        backbone="resnet18",
        last_stage_blocks=1,
        pyramid_channels=16,
        head_width=64,
        smallest_anchor=8,
        mask_convs=2,
        training_regions=32,
        training_masks=4,
    )
    return RegionNetwork(small.updated(changes))


@torch.no_grad()
def lively_network(family, **changes):
    """A small network whose scores, boxes and masks all depend on the picture."""
    network = small_network(family, **changes).eval()
    randomise_norms(network)
    spreads = {network.proposer.head.cls_logits: 2, network.proposer.head.bbox_pred: 0.2}
    for head in network.box_heads:
        spreads |= {head.classifier: 2, head.regressor: 0.7, head.unused_slots: 1}
    for head in network.mask_heads:
        head.predictor.weight.normal_()
    for layer, spread in spreads.items():
        if layer is not None:
            standardise_on_first_use(layer, spread)
    network.sample(network.trunk(network_input(picture())), (HEIGHT, WIDTH), Budget(100, 0))
    return network


@torch.no_grad()
def randomise_norms(model):
    for norm in model.modules():
        if hasattr(norm, "running_var"):
            # Some variances are small enough for the norm's epsilon to matter.
            norm.running_var.copy_(10 ** torch.empty_like(norm.running_var).uniform_(-4, 0))
            norm.weight.uniform_(0.4, 0.9).mul_(norm.running_var.sqrt())
            norm.running_mean.normal_(std=0.1)
            norm.bias.normal_(std=0.1)


def standardise_on_first_use(layer, spread):
    """Rescale a layer so that each of its outputs has mean 0 and this spread on its first input."""

    def rescale(_, inputs):
        hook.remove()
        outputs = layer(*inputs).movedim(1 if layer.weight.ndim == 4 else -1, 0).flatten(1)
        scale = spread / outputs.std(dim=1)
        layer.weight.movedim(0, -1).mul_(scale)
        layer.bias.sub_(outputs.mean(dim=1)).mul_(scale)

    hook = layer.register_forward_pre_hook(rescale)
