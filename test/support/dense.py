"""Small FCOS and UADET networks for tests."""

import torch

from augpod_ros.models.architecture import Architecture
from augpod_ros.models.dense.network import DenseNetwork

SMALL = {
    "backbone": "resnet18",
    "last_stage_blocks": 1,
    "pyramid_channels": 16,
    "tower_convs": 1,
    "input_size": 64,
}


def small_network(family="uadet", **changes):
    torch.manual_seed(0)
    values = {**SMALL, "family": family, "class_names": ("cup", "book", "clock"), **changes}
    return DenseNetwork(Architecture(**values)).eval()


def lively_network(family="uadet", **changes):
    """Every last layer is random, so that there are detections and each part changes them."""
    network = small_network(family, **changes)
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if any(part in name for part in ("cls_logits", "bbox_", "sigma", "output")):
                parameter += 0.1 * torch.randn_like(parameter)
        network.head.classification_head.cls_logits.bias += 2
        if network.uadet.follows_paper and network.uadet.classes:
            network.uadet.classes.output.bias += 2
    if network.uadet.sigma is not None:
        network.uadet.sigma_is_trained.fill_(True)
    return network
