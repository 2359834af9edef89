"""Where each model's weights come from."""

import re
from pathlib import Path

from augpod_ros.common.paths import PACKAGE_DATA
from augpod_ros.errors import InputError
from augpod_ros.models.downloads import hub_file, torchvision_file

DEFAULT_MODEL = "maskrcnn"
DETR_REPOSITORY = "facebook/detr-resnet-50"
# Spelt out, so that finding a cached conversion does not import torch.
TORCHVISION_FILES = {
    "maskrcnn": "maskrcnn_resnet50_fpn_v2_coco-73cbd019.pth",
    "fasterrcnn": "fasterrcnn_resnet50_fpn_v2_coco-dd69338a.pth",
    "fcos": "fcos_resnet50_fpn_coco-99b0c9b7.pth",
    "uadet": "fcos_resnet50_fpn_coco-99b0c9b7.pth",
}
_TRANSFORMERS_FILES = ("model.safetensors", "config.json", "preprocessor_config.json")
TORCHVISION_FOLDER = "https://download.pytorch.org/models/"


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
    if model in TORCHVISION_FILES:
        return torchvision_file(TORCHVISION_FOLDER + TORCHVISION_FILES[model])
    raise InputError(
        f"{model} has no public weights; train it with `augpod train` and give the result "
        "with --weights FILE, or use --model detr"
    )


def model_files(model: str | None, weights: str) -> list[Path]:
    """Every file that shapes the model, the weights first."""
    if model == "transformers":
        return _transformers_files(weights)
    path = weights_path(model, weights)
    return [path, *filter(Path.is_file, [path.with_name("config.json")])]


def _transformers_files(weights: str) -> list[Path]:
    folder = Path(weights).expanduser()
    if weights and folder.is_dir():
        for name in _TRANSFORMERS_FILES:
            if not (folder / name).is_file():
                raise InputError(
                    f"{folder} has no {name}; call save_pretrained on the model and on its "
                    "image processor"
                )
        return [folder / name for name in _TRANSFORMERS_FILES]
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", weights) or folder.parent.exists():
        raise InputError(
            f"weights must be a folder or a hub name such as {DETR_REPOSITORY}, not '{weights}'"
        )
    return [hub_file(weights, name) for name in _TRANSFORMERS_FILES]


def model_family(model: str | None) -> str | None:
    return model and model.removesuffix("-tiny")


def check_family(path: Path, found: str, model: str | None) -> None:
    if model and model_family(model) != found:
        raise InputError(
            f"{path} holds {found} weights, but the model is {model}; "
            f"leave the model out or set it to {found}"
        )
