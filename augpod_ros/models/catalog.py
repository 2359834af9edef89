"""Where each model's weights come from."""

from pathlib import Path

from torchvision.models import detection

from augpod_ros.common.paths import PACKAGE_DATA
from augpod_ros.errors import InputError
from augpod_ros.models.checkpoints import load_network
from augpod_ros.models.downloads import hub_file, torchvision_file
from augpod_ros.models.network import Network

DEFAULT_MODEL = "maskrcnn"
DETR_REPOSITORY = "facebook/detr-resnet-50"
_TORCHVISION_WEIGHTS = {
    "maskrcnn": detection.MaskRCNN_ResNet50_FPN_V2_Weights.COCO_V1,
    "fasterrcnn": detection.FasterRCNN_ResNet50_FPN_V2_Weights.COCO_V1,
    "fcos": detection.FCOS_ResNet50_FPN_Weights.COCO_V1,
    "uadet": detection.FCOS_ResNet50_FPN_Weights.COCO_V1,
}


def weights_path(model: str | None, weights: str) -> Path:
    """The user's file, or else the model's default weights, downloaded if need be."""
    if weights:
        path = Path(weights).expanduser()
        if not path.is_file():
            raise InputError(f"{path}: no such weights file")
        return path
    model = model or DEFAULT_MODEL
    if model.endswith("-tiny"):
        return PACKAGE_DATA / "models" / f"{model}.safetensors"
    if model == "detr":
        return hub_file(DETR_REPOSITORY)
    if model in _TORCHVISION_WEIGHTS:
        return torchvision_file(_TORCHVISION_WEIGHTS[model].url)
    raise InputError(
        f"{model} has no public weights; train it with `augpod train` and give the result "
        "with --weights FILE, or use --model detr"
    )


def pretrained_network(model: str | None, weights: str) -> Network:
    path = weights_path(model, weights)
    wanted = model and model.removesuffix("-tiny")
    network = load_network(path, dense_family="uadet" if wanted == "uadet" else "fcos")
    found = network.architecture.family
    if wanted and wanted != found:
        raise InputError(
            f"{path} holds {found} weights, but the model is {model}; "
            f"leave the model out or set it to {found}"
        )
    return network
