"""The network that a run starts from, and which parts of it learn."""

from pathlib import Path

import torch
from torch import nn

from augpod_ros.classes import find_classes
from augpod_ros.errors import InputError
from augpod_ros.models.architecture import DENSE_FAMILIES, RCNN_FAMILIES, Architecture
from augpod_ros.models.backbones import Stages
from augpod_ros.models.catalog import weights_path
from augpod_ros.models.checkpoints import build_network, load_network
from augpod_ros.models.dense.network import DenseNetwork
from augpod_ros.models.network import Network
from augpod_ros.models.transfer import adopt_weights
from augpod_ros.training.recipe import BACKBONE_PARTS, Recipe

# These have no weights of their own, and share most layers with Mask R-CNN.
_NEAREST_PRETRAINED = {"cascade": "maskrcnn", "htc": "maskrcnn"}


def starting_network(recipe: Recipe, class_names: tuple[str, ...]) -> Network:
    path = starting_weights(recipe)
    source = load_network(path) if path else None
    base = source.architecture if source else Architecture()
    family = recipe.model.removesuffix("-tiny") if recipe.model else base.family
    if base.family not in (*RCNN_FAMILIES, *DENSE_FAMILIES):
        raise InputError(f"{recipe.weights}: {base.family} weights cannot be trained here")
    architecture = base.updated(
        {**recipe.architecture, "family": family, "class_names": class_names}
    )
    if source and architecture.backbone != base.backbone:
        raise InputError(
            f"the starting weights have a {base.backbone} backbone, not {architecture.backbone}; "
            "use 'start: imagenet' and no weights"
        )
    if recipe.freeze == "fcos":
        _check_fcos_knows(class_names, base)
    torch.manual_seed(recipe.seed)
    network = build_network(architecture)
    if isinstance(source, DenseNetwork) and base.uadet_design != architecture.uadet_design:
        # The same layers mean something else in the other design, so they start afresh.
        source.uadet.classes = source.uadet.boxes = None
    if source:
        adopt_weights(network, source)
    elif recipe.start == "imagenet":
        backbone_of(network).load_imagenet()
    return network


def starting_weights(recipe: Recipe) -> Path | None:
    if recipe.weights or recipe.start == "pretrained":
        model = _NEAREST_PRETRAINED.get(recipe.model or "", recipe.model)
        return weights_path(model, recipe.weights)
    if recipe.model and recipe.model.endswith("-tiny"):
        raise InputError(
            f"{recipe.model} names embedded weights; to train them anew, use the recipe "
            f"{recipe.model}"
        )
    return None


def _check_fcos_knows(class_names: tuple[str, ...], source: Architecture) -> None:
    try:
        find_classes(class_names, source.class_names if source.family in DENSE_FAMILIES else ())
    except InputError as error:
        raise InputError(
            f"'freeze: fcos' needs FCOS weights that have every class; give --classes: {error}"
        ) from error


def backbone_of(network: Network) -> Stages:
    return next(module for module in network.modules() if isinstance(module, Stages))


def freeze(network: Network, last_part: str) -> None:
    """Fix the weights up to and including `last_part`, one of the recipe's choices."""
    fixed: list[nn.Parameter] = []
    if last_part in BACKBONE_PARTS:
        names = ("conv1", "layer1", "layer2", "layer3", "layer4")
        for name in names[: BACKBONE_PARTS.index(last_part) + 1]:
            fixed += backbone_of(network).get_submodule(name).parameters()
    elif last_part == "trunk":
        fixed = _trunk_parameters(network)
    elif last_part == "fcos":
        fixed = [p for name, p in network.named_parameters() if not name.startswith("uadet.")]
        if len(fixed) == len(list(network.parameters())):
            raise InputError("'freeze: fcos' leaves nothing to learn; it needs UADET's new heads")
    for parameter in fixed:
        parameter.requires_grad_(False)


def _trunk_parameters(network: Network) -> list[nn.Parameter]:
    """Those that `trunk` depends on, whatever the family."""
    parameters = [p for p in network.parameters() if p.requires_grad]
    features = network.eval().trunk(torch.zeros(1, 3, 64, 64))
    total = torch.stack([feature.sum() for feature in features]).sum()
    gradients = torch.autograd.grad(total, parameters, allow_unused=True)
    return [p for p, gradient in zip(parameters, gradients, strict=True) if gradient is not None]


def set_training_mode(network: Network) -> None:
    """Dropout on. A frozen norm also keeps its statistics."""
    network.train()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
            module.eval()
