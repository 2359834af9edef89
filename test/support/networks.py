"""Weights files of every family, random but with detections that depend on the picture."""

import pytest
import torch
from support import dense, rcnn

from augpod_ros.models.architecture import DENSE_FAMILIES, RCNN_FAMILIES
from augpod_ros.models.checkpoints import save_network

FAMILIES = (*RCNN_FAMILIES, *DENSE_FAMILIES, "detr")
# Between them, the families also cover each optional layer.
_VARIANTS = {
    "fasterrcnn": {"rcnn_version": 2, "unused_slots": 2},
    "fcos": {"deformable": True},
    "uadet": {"uadet_design": "paper"},  # uadet-tiny has the other design
}


def lively_weights(family, folder):
    path = folder / "model.safetensors"
    if family == "detr":
        _lively_detr().save_pretrained(folder)
    else:
        maker = dense if family in DENSE_FAMILIES else rcnn
        network = maker.lively_network(family, **_VARIANTS.get(family, {}))
        for name, parameter in network.named_parameters():
            if "offset_" in name:
                parameter.data.normal_(std=0.05)
        save_network(network, path)
    return path


def _lively_detr():
    transformers = pytest.importorskip("transformers", reason="transformers is not installed")
    torch.manual_seed(0)
    config = transformers.DetrConfig(num_labels=91, use_pretrained_backbone=False)
    model = transformers.DetrForObjectDetection(config).requires_grad_(False)
    for name, tensor in model.state_dict().items():
        if "running_var" in name:
            tensor.uniform_(1, 3)
        elif "backbone" not in name and tensor.ndim == 2:
            tensor.normal_(0, 1 if "embeddings" in name else tensor.shape[1] ** -0.5)
    # Sharp attention makes the queries differ, so that no near-tie decides a cluster.
    for layer in model.model.decoder.layers:
        layer.encoder_attn.q_proj.weight *= 5
        layer.self_attn.o_proj.weight *= 0.1
    model.class_labels_classifier.weight *= 4
    return model
