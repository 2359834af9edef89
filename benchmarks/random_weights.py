"""Weights to time torchvision's models with, where the published ones cannot be downloaded."""

from pathlib import Path

import torch
from torchvision.models import detection

from augpod_ros.frames import RgbImage
from augpod_ros.models.catalog import weights_path

STOCK_BUILDERS = {
    "maskrcnn": detection.maskrcnn_resnet50_fpn_v2,
    "uadet": detection.fcos_resnet50_fpn,
}


@torch.no_grad()
def weights_for(model: str, image: RgbImage, folder: Path, pretrained: bool) -> Path:
    """Random ones get norm statistics from a real picture, so that nothing overflows."""
    if pretrained or model not in STOCK_BUILDERS:
        return weights_path(model, "")
    torch.manual_seed(0)
    stock = STOCK_BUILDERS[model](weights=None, weights_backbone=None, min_size=256)
    for norm in stock.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
    stock.backbone.train()(
        stock.transform([torch.from_numpy(image).permute(2, 0, 1) / 255])[0].tensors
    )
    torch.save(stock.state_dict(), path := folder / "random.pth")
    return path
