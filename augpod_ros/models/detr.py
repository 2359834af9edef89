"""DETR, with the layer names of transformers' checkpoint."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_convert

from augpod_ros.classes import COCO_SLOTS
from augpod_ros.errors import InputError
from augpod_ros.models.architecture import Architecture
from augpod_ros.models.backbones import build_backbone
from augpod_ros.models.network import (
    Budget,
    ImageSize,
    Network,
    Samples,
    SharedDropout,
    clipped,
    keep_float32,
    module_list,
)

WIDTH, HEADS, HIDDEN, LAYERS, QUERIES = 256, 8, 2048, 6, 100


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            nn.Linear(WIDTH, WIDTH) for _ in range(4)
        )

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """(B, ..., WIDTH) queries attend to (B, S, WIDTH) keys."""
        q, k, v = (
            tokens.reshape(len(tokens), -1, HEADS, WIDTH // HEADS).transpose(1, 2)
            for tokens in (self.q_proj(queries), self.k_proj(keys), self.v_proj(values))
        )
        attended = functional.scaled_dot_product_attention(q, k, v)
        return self.out_proj(attended.transpose(1, 2).reshape(queries.shape))


class EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn, self.self_attn_layer_norm = Attention(), nn.LayerNorm(WIDTH)
        self.fc1, self.fc2 = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, WIDTH)
        self.final_layer_norm = nn.LayerNorm(WIDTH)

    def attend_to_self(self, tokens: Tensor, positions: Tensor) -> Tensor:
        placed = tokens + positions
        return self.self_attn_layer_norm(tokens + self.self_attn(placed, placed, tokens))

    def feed_forward(self, tokens: Tensor) -> Tensor:
        return self.fc2(self.fc1(tokens).relu_())


class DecoderLayer(EncoderLayer):
    def __init__(self) -> None:
        super().__init__()
        self.encoder_attn, self.encoder_attn_layer_norm = Attention(), nn.LayerNorm(WIDTH)


class Detr(Network):
    """Dropout acts on the last decoder layer's two final branches, as it did in training.

    No attention follows it, so a query's samples depend on no other query, and screening is exact.
    """

    size_divisor = 1
    nms_iou = None
    min_score = 0.05
    default_score_threshold = 0.9
    default_budget = Budget(proposals=QUERIES, candidates=0)

    class_slots: Tensor

    def __init__(self, slot_names: Sequence[str]) -> None:
        """`slot_names` names each output but the last, "no object". Unused ones are empty."""
        names = tuple(name for name in slot_names if name)
        super().__init__(Architecture(family="detr", class_names=names))
        self.backbone = build_backbone(self.architecture)
        self.input_projection = nn.Conv2d(self.backbone.channels[-1], WIDTH, 1)
        self.encoder = module_list([EncoderLayer() for _ in range(LAYERS)])
        self.decoder = module_list([DecoderLayer() for _ in range(LAYERS)])
        self.query_position_embeddings = nn.Embedding(QUERIES, WIDTH)
        self.attention_dropout = SharedDropout(WIDTH, self.architecture.dropout)
        self.feed_forward_dropout = SharedDropout(WIDTH, self.architecture.dropout)
        self.layernorm = keep_float32(nn.LayerNorm(WIDTH))
        self.class_labels_classifier = keep_float32(nn.Linear(WIDTH, len(slot_names) + 1))
        self.bbox_predictor = keep_float32(
            nn.ModuleList(nn.Linear(WIDTH, width) for width in (WIDTH, WIDTH, 4))
        )
        slots = torch.tensor([slot for slot, name in enumerate(slot_names) if name])
        self.register_buffer("class_slots", slots, persistent=False)

    def trunk(self, images: Tensor) -> list[Tensor]:
        """The queries before the last cross-attention, and its output: both (B, Q, WIDTH)."""
        features = self.input_projection(self.backbone(images)[-1])
        positions = _sine_positions(features)
        memory = features.flatten(2).transpose(1, 2)
        for layer in self.encoder:
            memory = layer.attend_to_self(memory, positions)
            memory = layer.final_layer_norm(memory + layer.feed_forward(memory))
        keys = memory + positions
        query_positions = self.query_position_embeddings.weight.expand(len(images), -1, -1)
        queries = torch.zeros_like(query_positions)
        for layer in self.decoder:
            queries = layer.attend_to_self(queries, query_positions)
            attended = layer.encoder_attn(queries + query_positions, keys, memory)
            if layer is not self.decoder[-1]:
                queries = layer.encoder_attn_layer_norm(queries + attended)
                queries = layer.final_layer_norm(queries + layer.feed_forward(queries))
        return [queries, attended]

    def sample(self, features: list[Tensor], size: ImageSize, budget: Budget) -> Samples:
        queries, attended = features
        if 0 < budget.candidates < QUERIES:
            plain = self._label_probs(self._last_layer(queries, attended, sampled=False))
            best = plain.amax(dim=2).topk(budget.candidates).indices[..., None]
            queries, attended = (
                tokens.gather(1, best.expand(-1, -1, WIDTH)) for tokens in features
            )
        hidden = self._last_layer(queries[:, None], attended[:, None], sampled=True)
        label_probs = self._label_probs(hidden)
        scores, labels = label_probs.max(dim=-1)
        first, second, last = self.bbox_predictor
        shares = last(second(first(hidden).relu_()).relu_()).sigmoid()
        return Samples(query_boxes(shares, size), scores, labels, label_probs)

    def _last_layer(self, queries: Tensor, attended: Tensor, sampled: bool) -> Tensor:
        layer = self.decoder[-1]
        queries = layer.encoder_attn_layer_norm(queries + self.attention_dropout(attended, sampled))
        change = layer.feed_forward(queries)
        if sampled:  # or OpenVINO folds the masks into K float32 copies of the last weights
            change = change.clamp(min=torch.finfo(change.dtype).min)
        change = self.feed_forward_dropout(change, sampled)
        return self.layernorm(layer.final_layer_norm(queries + change).float())

    def _label_probs(self, hidden: Tensor) -> Tensor:
        return self.class_labels_classifier(hidden).softmax(-1).index_select(-1, self.class_slots)


def query_boxes(shares: Tensor, size: ImageSize) -> Tensor:
    """Corners in pixels, from centres and sizes as shares of the image."""
    x1, y1, x2, y2 = box_convert(shares, "cxcywh", "xyxy").unbind(-1)
    height, width = size[0], size[1]
    return clipped(torch.stack((x1 * width, y1 * height, x2 * width, y2 * height), dim=-1), size)


def _sine_positions(features: Tensor) -> Tensor:
    """(H * W, WIDTH): rows, then columns, as interleaved sines and cosines."""
    height, width = features.shape[-2:]
    steps = torch.arange(WIDTH // 4, device=features.device)
    frequencies = torch.pow(10_000, -steps / (WIDTH // 4))

    def encode(length: int) -> Tensor:
        places = torch.arange(1, length + 1, device=features.device)[:, None]
        angles = places * (2 * math.pi / places[-1]) * frequencies
        return torch.stack((angles.sin(), angles.cos()), dim=2).flatten(1)

    rows, columns = encode(height)[:, None], encode(width)[None]
    return torch.cat(torch.broadcast_tensors(rows, columns), dim=2).flatten(0, 1).to(features.dtype)


_RENAMES = {
    "model.backbone.conv_encoder.model.": "backbone.",
    "model.encoder.layers.": "encoder.",
    "model.decoder.layers.": "decoder.",
    "model.decoder.": "",
    "model.": "",
    "bbox_predictor.layers.": "bbox_predictor.",
}


def from_transformers(tensors: dict[str, Tensor], config_path: Path) -> Detr:
    """A DETR-ResNet-50. Its classes are COCO's unless the config.json beside it names others."""
    slots = len(tensors["class_labels_classifier.bias"]) - 1
    if slots == len(COCO_SLOTS):
        slot_names = COCO_SLOTS
    elif config_path.is_file():
        labels = json.loads(config_path.read_bytes())["id2label"]
        slot_names = tuple(labels[str(slot)] for slot in range(slots))
    else:
        raise InputError(
            f"this DETR has {slots} classes, and {config_path} is missing to name them"
        )
    network = Detr(slot_names)
    network.load_state_dict({_renamed(name): tensor for name, tensor in tensors.items()})
    return network


def _renamed(name: str) -> str:
    prefix = next((prefix for prefix in _RENAMES if name.startswith(prefix)), "")
    return _RENAMES.get(prefix, "") + name.removeprefix(prefix)
