"""One ordinary, deterministic pass of the stock implementation with the same weights."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torchvision.models.detection.fcos import FCOS
from torchvision.models.detection.generalized_rcnn import GeneralizedRCNN

from augpod_ros.frames import RgbImage
from augpod_ros.imaging.resizing import fitted_size, longest_side
from augpod_ros.models.architecture import DENSE_FAMILIES
from augpod_ros.models.catalog import DETR_REPOSITORY
from augpod_ros.models.checkpoints import load_network
from augpod_ros.models.dense import stock as stock_dense
from augpod_ros.models.downloads import hub_file
from augpod_ros.models.inputs import normalise
from augpod_ros.models.rcnn import stock as stock_rcnn
from augpod_ros.timing.passes import STOCK, STOCK_WITHOUT_MASKS, Pass


def stock_model(weights: Path, input_size: int) -> nn.Module | None:
    """None for a model that has no stock form."""
    network = load_network(weights)
    architecture = network.architecture
    if architecture.family == "detr":
        return stock_detr(weights)
    if architecture.family in ("cascade", "htc") or architecture.deformable:
        return None
    stock = stock_dense if architecture.family in DENSE_FAMILIES else stock_rcnn
    model = stock.to_torchvision(network)
    model.transform.min_size, model.transform.max_size = (input_size,), longest_side(input_size)
    return model


def stock_passes(weights: Path, input_size: int, device: str) -> dict[str, Pass]:
    """Frame in, results on the host out."""
    model: Any = stock_model(weights, input_size)
    if model is None:
        return {}
    model.to(device)
    if not isinstance(model, GeneralizedRCNN | FCOS):
        return {STOCK: _transformers_pass(model, input_size, device)}
    passes = {STOCK: _torchvision_pass(model, device)}
    if isinstance(model, GeneralizedRCNN) and model.roi_heads.has_mask():
        boxes_only = deepcopy(model)
        boxes_only.roi_heads.mask_roi_pool = None
        passes[STOCK_WITHOUT_MASKS] = _torchvision_pass(boxes_only, device)
    return passes


def _torchvision_pass(model: nn.Module, device: str) -> Pass:
    @torch.inference_mode()
    def run(image: RgbImage) -> object:
        (found,) = model([torch.from_numpy(image).to(device).permute(2, 0, 1).contiguous() / 255])
        # Masks stay on the device, in the baseline's favour.
        return [found[name].cpu() for name in ("boxes", "scores", "labels")]

    return run


def stock_detr(weights: Path) -> nn.Module:
    from safetensors.torch import load_file
    from transformers import DetrConfig, DetrForObjectDetection, logging

    beside = weights.with_name("config.json")
    config = DetrConfig.from_json_file(
        beside if beside.is_file() else hub_file(DETR_REPOSITORY, "config.json")
    )
    tensors = {k: v for k, v in load_file(weights).items() if "num_batches_tracked" not in k}
    logging.disable_progress_bar()
    return DetrForObjectDetection.from_pretrained(None, config=config, state_dict=tensors).eval()


def _transformers_pass(model: nn.Module, input_size: int, device: str) -> Pass:
    @torch.inference_mode()
    def run(image: RgbImage) -> object:
        pixels = torch.from_numpy(image).to(device).permute(2, 0, 1)[None].contiguous().float()
        size = fitted_size(image.shape[0], image.shape[1], input_size)
        found = model(normalise(nn.functional.interpolate(pixels, size, mode="bilinear")))
        return found.logits.softmax(-1).cpu(), found.pred_boxes.cpu()

    return run
