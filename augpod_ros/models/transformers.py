"""Whatever transformers' AutoModelForObjectDetection loads, as a Network without dropout."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from augpod_ros.errors import InputError
from augpod_ros.models.architecture import Architecture
from augpod_ros.models.detr import query_boxes
from augpod_ros.models.inputs import MEAN, STD
from augpod_ros.models.network import Budget, ImageSize, Network, Samples

_UNUSED_NAMES = ("", "N/A", "None")
# Where the maker's processor does not say, as its class leaves pixels between 0 and 1.
_UNNORMALISED = ("RTDetr", "DFine")


class TransformersNetwork(Network):
    size_divisor = 1
    nms_iou = None
    min_score = 0.05
    default_score_threshold = 0.5
    default_budget = Budget(proposals=0, candidates=0)
    is_ours = False

    class_slots: Tensor

    def __init__(self, model: nn.Module, slot_names: Sequence[str], processing: Any) -> None:
        slots = [slot for slot, name in enumerate(slot_names) if name not in _UNUSED_NAMES]
        size = processing["size"]
        if "height" in size:
            self.fixed_size = int(size["height"]), int(size["width"])
        shorter = min(self.fixed_size or [size["shortest_edge"]])
        self.longest_share = size.get("longest_edge") and size["longest_edge"] / shorter
        names = tuple(slot_names[slot] for slot in slots)
        super().__init__(Architecture("transformers", names, shorter, dropout=0))
        self.model, self._slot_count = model, len(slot_names)
        self.register_buffer("class_slots", torch.tensor(slots), persistent=False)
        kind = str(processing.get("image_processor_type"))
        self.mean, self.std = (0.0,) * 3, (1.0,) * 3
        if processing.get("do_normalize", not kind.startswith(_UNNORMALISED)):
            self.mean, self.std = (
                processing.get("image_mean", MEAN),
                processing.get("image_std", STD),
            )
        if not processing.get("do_rescale", True) or processing.get("pad_size"):
            raise InputError("its image processor pads or skips rescaling, which we do not copy")

    def trunk(self, images: Tensor) -> list[Tensor]:
        outputs = self.model(pixel_values=images)
        return [outputs.logits, outputs.pred_boxes]

    def sample(self, features: list[Tensor], size: ImageSize, budget: Budget) -> Samples:
        logits, shares = (tensor[:, None] for tensor in features)
        # The first DETRs have an output for "no object". Later ones score each class by itself.
        probs = logits.softmax(-1) if logits.shape[-1] > self._slot_count else logits.sigmoid()
        probs = probs.index_select(-1, self.class_slots)
        scores, labels = probs.max(dim=-1)
        label_probs = probs / probs.sum(dim=-1, keepdim=True).clamp(min=1)
        return Samples(query_boxes(shares, size), scores, labels, label_probs)


def load_transformers(folder: Path, class_names: Sequence[str] = ()) -> TransformersNetwork:
    """From safetensors alone. Code that comes with a model is never run."""
    from transformers import AutoConfig, AutoModelForObjectDetection, logging

    logging.disable_progress_bar()
    local: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        processing = json.loads((folder / "preprocessor_config.json").read_bytes())
        config = AutoConfig.from_pretrained(folder, **local)
        if not getattr(config, "use_focal_loss", True):
            raise InputError("an RT-DETR that was trained without the focal loss is not supported")
        model, loading = AutoModelForObjectDetection.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            output_loading_info=True,
            **local,
        )
        if missing := sorted(loading["missing_keys"]):
            raise InputError(f"it is not a whole detector: it has no weights for {missing[0]}")
        names = class_names or [config.id2label[slot] for slot in range(config.num_labels)]
        if len(names) != config.num_labels:
            raise InputError(f"it has {config.num_labels} classes, but {len(names)} are named")
        return TransformersNetwork(model, names, processing).eval()
    except Exception as error:  # each layer of that library has errors of its own
        cause = f"its settings lack {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"{folder}: {' '.join(cause.split())[:250]}") from error
