"""What it takes to build a network. Weights files carry it in their metadata."""

from dataclasses import dataclass

from augpod_ros.common.declared import Declared, setting

RCNN_FAMILIES = ("fasterrcnn", "maskrcnn", "cascade", "htc")
DENSE_FAMILIES = ("fcos", "uadet")
MOBILE_BACKBONE = "mobilenet_v3_large"


@dataclass(frozen=True)
class Architecture(Declared):
    family: str = setting(
        "maskrcnn",
        str,
        "The detector.",
        choices=(*RCNN_FAMILIES, *DENSE_FAMILIES, "detr", "transformers"),
    )
    class_names: tuple[str, ...] = setting((), tuple, "The classes, without background.")
    input_size: int = setting(800, int, "Shorter image side, in pixels.", bounds=(32, 2048))
    dropout: float = setting(0.1, float, "Dropout rate in the heads.", bounds=(0, 0.9))

    backbone: str = setting(
        "resnet50",
        str,
        "The backbone.",
        choices=("resnet18", "resnet50", "resnet101", "resnext101_64x4d", MOBILE_BACKBONE),
    )
    last_stage_blocks: int | None = setting(
        None, int, "Blocks to keep in the backbone's last stage. auto: all.", bounds=(1, 3)
    )
    deformable: bool = setting(False, bool, "Use deformable convolutions.")
    norm_eps: float = setting(1e-5, float, "Epsilon of the backbone's norms.", bounds=(0, 1))
    pyramid_channels: int = setting(
        256, int, "Width of the feature pyramid and convolutional heads.", bounds=(8, 1024)
    )

    rcnn_version: int = setting(
        1, int, "torchvision's R-CNN design: 2 has norms and deeper heads.", bounds=(1, 2)
    )
    head_width: int = setting(1024, int, "Width of R-CNN's linear layers.", bounds=(8, 4096))
    smallest_anchor: int = setting(
        32, int, "Side of R-CNN's anchors on the finest level, in pixels.", bounds=(4, 128)
    )
    mask_convs: int = setting(4, int, "Convolutions in a mask head.", bounds=(1, 8))
    unused_slots: int = setting(
        0, int, "Extra R-CNN logits that count as background; COCO's have 10.", bounds=(0, 100)
    )
    training_regions: int = setting(
        512, int, "Regions an image that train R-CNN's box heads.", bounds=(8, 2048)
    )
    training_masks: int = setting(
        128, int, "Most regions an image that train R-CNN's mask heads.", bounds=(1, 512)
    )

    tower_convs: int = setting(4, int, "Convolutions in a dense head's towers.", bounds=(1, 8))
    uncertainty: bool = setting(True, bool, "UADET: learn a sigma for each side.")
    attention: bool = setting(True, bool, "UADET: refine through uncertainty attention.")
    class_refinement: bool = setting(True, bool, "UADET: refine the class scores.")
    box_refinement: bool = setting(True, bool, "UADET: refine the boxes.")
    # Weights that do not name a design have the first one, so that default cannot change.
    uadet_design: str = setting(
        "residual",
        str,
        "UADET's refinement. residual: starts as FCOS, and leaves sigma to its own loss. "
        "paper: as published.",
        choices=("residual", "paper"),
    )
