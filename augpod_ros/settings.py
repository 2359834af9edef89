"""Each setting, declared once. ROS parameters, flags and the docs table derive from this."""

from dataclasses import dataclass

from augpod_ros.common.declared import Declared, setting

OUR_MODELS = (
    "maskrcnn", "fasterrcnn", "cascade", "htc", "fcos", "uadet", "detr",
    "maskrcnn-tiny", "uadet-tiny",
)  # fmt: skip
MODELS = (*OUR_MODELS, "yolo", "yolox", "transformers", "topic")


@dataclass(frozen=True)
class Settings(Declared):
    """How a Detector runs. None is 'auto': the model or its calibration decides."""

    model: str | None = setting(
        None, str, "The detector. auto: the one in `weights`, else maskrcnn.", choices=MODELS
    )
    weights: str = setting(
        "",
        str,
        "A .safetensors, torchvision .pth or .onnx file; for transformers, a hub name or a "
        "folder. Empty: the model's default weights.",
    )
    class_names: str = setting(
        "", str, "For a detector whose file or topic names no classes: as --detections-classes."
    )
    device: str | None = setting(None, str, "cpu, cuda or cuda:N. auto: CUDA where there is one.")
    runtime: str | None = setting(
        None,
        str,
        "What runs the network. auto: the fastest that is installed.",
        choices=("torch", "openvino", "onnxruntime"),
    )
    precision: str | None = setting(
        None,
        str,
        "Number format of the network. auto: the fastest that costs no quality on this device.",
        choices=("float32", "float16", "bfloat16", "int8"),
    )
    input_size: int | None = setting(
        None, int, "Shorter image side that the network sees, in pixels.", bounds=(32, 2048)
    )
    classes: tuple[str, ...] = setting(
        (), tuple, "Report only these classes. Empty: all.", live=True
    )
    samples: int = setting(20, int, "Dropout samples a frame (K).", bounds=(1, 100))
    dropout: float | None = setting(None, float, "Dropout rate when sampling.", bounds=(0, 0.9))
    seed: int = setting(0, int, "Seed of the dropout masks.", bounds=(0, 2**31 - 1))
    proposals: int | None = setting(
        None, int, "Region proposals that an R-CNN classifies.", bounds=(1, 2000)
    )
    candidates: int | None = setting(
        None,
        int,
        "Boxes that are sampled after one plain pass has ranked them. 0: all.",
        bounds=(0, 10_000),
    )
    score_threshold: float | None = setting(
        None, float, "Lowest merged score to report.", bounds=(0, 1), live=True
    )
    sample_threshold: float = setting(
        0.0,
        float,
        "Lowest score at which a dropout sample sees a box, as in AugPOD. 0: the model's own.",
        bounds=(0, 1),
    )
    min_support: float = setting(
        0.75, float, "Share of samples that must see an object (alpha).", bounds=(0, 1), live=True
    )
    max_variance: float = setting(
        0.0,
        float,
        "Drop boxes whose dropout variance over size squared reaches this (beta). 0: off.",
        bounds=(0, 1),
        live=True,
    )
    covariance: str = setting(
        "calibrated",
        str,
        "Where corner covariances come from.",
        choices=("calibrated", "dropout", "fixed", "none"),
        live=True,
    )
    fixed_variance: float = setting(
        3.0,
        float,
        "Corner variance in pixels squared when `covariance` is fixed.",
        bounds=(0.0001, 1_000_000),
        live=True,
    )
    tuned_for: str = setting(
        "robot",
        str,
        "robot: unbiased boxes, and a threshold that keeps recall. pdq: the best PDQ score.",
        choices=("robot", "pdq"),
    )
    calibration: str = setting(
        "", str, "A file from `augpod calibrate`. Empty: the weights' own, else a generic one."
    )
    certain_labels: bool = setting(
        False, bool, "Report each detection's class with probability 1.", live=True
    )
    gamma: float | None = setting(
        None,
        float,
        "Exponent for dark frames; 0.4 is the paper's, 1 is off. auto: adapt to the brightness.",
        bounds=(0.05, 1),
        live=True,
    )
    dark_threshold: float = setting(
        60.0, float, "Mean V (0 to 255) under which a frame is dark.", bounds=(0, 255), live=True
    )
    masks: bool = setting(
        False, bool, "Also compute instance masks, if the model has them.", live=True
    )
