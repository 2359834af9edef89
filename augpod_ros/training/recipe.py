"""What a training run does: one YAML file of 'name: value' lines, plus flags."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from augpod_ros.common.declared import Declared, Rule, setting
from augpod_ros.common.paths import project_path
from augpod_ros.common.yaml_files import read_yaml_mapping
from augpod_ros.errors import InputError, suggestion
from augpod_ros.models.architecture import DENSE_FAMILIES, RCNN_FAMILIES, Architecture
from augpod_ros.models.catalog import model_family
from augpod_ros.settings import MODELS, Settings

RECIPES = project_path("config/train")
RUN_RECIPE = "run-recipe.yaml"  # in a run's folder: the recipe with the flags applied
FORMAT_VERSION = 1
PATH_LISTS = ("data", "truth", "validation", "validation_truth")
BACKBONE_PARTS = ("stem", "stage1", "stage2", "stage3", "stage4")
# A recipe says these with `model` and `classes`, the words that the Detector uses.
IMPLIED_BY_RECIPE = ("family", "class_names")
_MAX_STEPS = 100_000_000
_TRAINABLE = tuple(n for n in MODELS if model_family(n) in (*RCNN_FAMILIES, *DENSE_FAMILIES))


def _as_at_inference(name: str) -> Any:
    return field(default=getattr(Settings(), name), metadata={"rule": Settings.rules()[name]})


@dataclass(frozen=True)
class Recipe(Declared):
    model: str | None = setting(
        None,
        str,
        "The detector. auto: the one in `weights`, else maskrcnn.",
        choices=_TRAINABLE,
    )
    weights: str = setting("", str, "A .safetensors or torchvision .pth file to start from.")
    start: str = setting(
        "pretrained",
        str,
        "Without `weights`: the model's default weights, an ImageNet backbone, or nothing.",
        choices=("pretrained", "imagenet", "random"),
    )
    classes: tuple[str, ...] = setting((), tuple, "The classes to learn. Empty: all in the data.")
    freeze: str = setting(
        "stage1",
        str,
        "The last part that stays fixed. fcos: all but UADET's new heads.",
        choices=("nothing", *BACKBONE_PARTS, "trunk", "fcos"),
    )

    data: tuple[str, ...] = setting(
        (),
        tuple,
        "What to learn from: COCO, YOLO, Pascal VOC, CVAT, labelme or RVC1 datasets, or labelled "
        "bags. Of an export's splits, train is learnt from, val is scored on, and test is unused.",
    )
    truth: tuple[str, ...] = setting((), tuple, "Labels kept apart from `data`, one for each.")
    validation: tuple[str, ...] = setting(
        (), tuple, "Data to score on. Empty: the val split of `data`, else see `holdout`."
    )
    validation_truth: tuple[str, ...] = setting((), tuple, "As `truth`, for `validation`.")
    image_topic: str | None = setting(None, str, "The image topic of bags.")
    truth_topic: str | None = setting(None, str, "The ground truth topic of bags.")
    holdout: float = setting(
        0.1, float, "Share of `data` to score on when there is no `validation`.", bounds=(0, 0.5)
    )
    validation_images: int = setting(500, int, "Most images to score on.", bounds=(1, 1_000_000))

    flip: bool = setting(True, bool, "Mirror half of the images.")
    brightness: float = setting(
        0.0, float, "Scale each image's brightness by up to 1 plus or minus this.", bounds=(0, 0.95)
    )
    noise: float = setting(
        0.0, float, "Largest standard deviation of Gaussian noise, on 0 to 255.", bounds=(0, 100)
    )
    min_scale: float = setting(1.0, float, "Smallest size, over `input_size`.", bounds=(0.25, 2))
    max_scale: float = setting(1.0, float, "Largest size, over `input_size`.", bounds=(0.25, 2))
    gamma: float | None = _as_at_inference("gamma")
    dark_threshold: float = _as_at_inference("dark_threshold")
    correct_examples: bool = setting(
        True, bool, "Brighten dark training images too. false: only those that are scored on."
    )

    steps: int = setting(1000, int, "Updates of the weights.", bounds=(1, _MAX_STEPS))
    minutes: float = setting(
        0.0, float, "Hurry the schedule so that it ends in this time. 0: off.", bounds=(0, 1e6)
    )
    batch_size: int = setting(4, int, "Images a step, over all processes.", bounds=(1, 4096))
    accumulation: int = setting(
        1, int, "Passes into which a step is split, to save memory.", bounds=(1, 4096)
    )
    optimizer: str = setting("adamw", str, "The optimizer.", choices=("sgd", "adamw"))
    learning_rate: float = setting(1e-4, float, "The highest learning rate.", bounds=(1e-9, 1000))
    backbone_rate: float = setting(
        1.0, float, "The backbone's learning rate, over `learning_rate`.", bounds=(0, 10)
    )
    momentum: float = setting(0.9, float, "SGD's momentum, AdamW's beta 1.", bounds=(0, 0.999))
    weight_decay: float = setting(1e-4, float, "Decay of all but biases and norms.", bounds=(0, 1))
    warmup_steps: int = setting(100, int, "Steps in which the rate rises.", bounds=(0, _MAX_STEPS))
    schedule: str = setting("cosine", str, "How the rate falls.", choices=("cosine", "step"))
    decay_steps: tuple[str, ...] = setting(
        (), tuple, "Steps at which the step schedule divides the rate by 10."
    )
    max_gradient_norm: float = setting(
        35.0, float, "Longer gradients are shortened to this. 0: off.", bounds=(0, 1e6)
    )
    seed: int = setting(0, int, "Seed of all that is random.", bounds=(0, 2**31 - 1))

    device: str | None = _as_at_inference("device")
    precision: str | None = _as_at_inference("precision")
    workers: int = setting(4, int, "Threads that prepare images.", bounds=(1, 64))
    checkpoint_every: int = setting(250, int, "Steps between checkpoints.", bounds=(1, _MAX_STEPS))
    validate_every: int = setting(250, int, "Steps between validations.", bounds=(1, _MAX_STEPS))
    best_by: str = setting("pdq", str, "What chooses the best weights.", choices=("pdq", "map"))
    half: bool = setting(False, bool, "Store the weights in half precision.")

    # Fields of Architecture that differ from those of the starting weights.
    architecture: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (name := str(self.model).strip().lower()) in MODELS and name not in _TRAINABLE:
            raise InputError(
                f"{'DETR' if name == 'detr' else name} cannot be trained here; `augpod calibrate` "
                f"fits its uncertainty to your data. These can be trained: {', '.join(_TRAINABLE)}"
            )
        super().__post_init__()
        if not all(step.isdecimal() for step in self.decay_steps):
            raise InputError(f"decay_steps must be whole numbers, not {self.decay_steps}")

    def with_values(self, values: Mapping[str, Any]) -> "Recipe":
        """A copy with settings of the recipe and of the architecture, under one set of names."""
        own, of_network = self.rules(), architecture_rules()
        for name in values:
            if name not in own | of_network:
                raise InputError(f"unknown setting '{name}'; {suggestion(name, own | of_network)}")
        changed = {k: of_network[k].parse(k, v) for k, v in values.items() if k in of_network}
        kept = asdict(self) | {k: v for k, v in values.items() if k in own}
        kept["architecture"] = {**self.architecture, **changed}
        return Recipe(**kept)

    def as_values(self) -> dict[str, Any]:
        """What `with_values` takes, in YAML's and JSON's types."""
        values = {name: getattr(self, name) for name in self.rules()} | dict(self.architecture)
        return {k: list(v) if isinstance(v, tuple) else v for k, v in values.items()}

    def check(self, processes: int) -> None:
        """Refuse settings that are valid one by one but not together."""
        if not self.data:
            raise InputError("there is nothing to learn from; give --data")
        for name, labels in (("data", self.truth), ("validation", self.validation_truth)):
            if labels and len(labels) != len(getattr(self, name)):
                raise InputError(f"give separate labels for each dataset in {name}, or for none")
        if self.min_scale > self.max_scale:
            raise InputError(f"min_scale {self.min_scale} is above max_scale {self.max_scale}")
        if self.decay_steps and self.schedule != "step":
            raise InputError("decay_steps needs 'schedule: step'")
        if self.batch_size % (processes * self.accumulation):
            raise InputError(
                f"batch_size {self.batch_size} does not divide among {processes} process(es) "
                f"with accumulation {self.accumulation}"
            )

    def detector_settings(self, device: str) -> Settings:
        """For validating and calibrating on pictures like those that were learnt from."""
        return Settings(
            device=device,
            precision=self.precision,
            gamma=self.gamma,
            dark_threshold=self.dark_threshold,
        )

    def position(self, step: int, seconds: float) -> float:
        """How far the schedule has come, in steps."""
        return max(step, self.steps * seconds / (60 * self.minutes)) if self.minutes else step

    def rate_at(self, step: int, seconds: float = 0.0) -> float:
        """The learning rate of the update that follows `step` finished ones."""
        position = self.position(step, seconds)
        if self.schedule == "cosine":
            decay = (1 + math.cos(math.pi * position / self.steps)) / 2
        else:
            decay = 0.1 ** sum(position >= int(mark) for mark in self.decay_steps)
        return self.learning_rate * decay * min(1, (step + 1) / max(self.warmup_steps, 1))


def architecture_rules() -> dict[str, Rule]:
    return {k: rule for k, rule in Architecture.rules().items() if k not in IMPLIED_BY_RECIPE}


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def read_recipe(name_or_path: str | Path) -> Recipe:
    path = Path(name_or_path)
    if not path.is_file():
        name = str(name_or_path).lower().removesuffix(".yaml")
        if name not in shipped_recipes():
            raise InputError(
                f"{path}: no such file or shipped recipe; {suggestion(name, shipped_recipes())}"
            )
        path = RECIPES / f"{name}.yaml"
    values = read_yaml_mapping(path)
    if values.pop("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path}: this release reads format_version {FORMAT_VERSION} only")
    try:
        return Recipe().with_values(values)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
