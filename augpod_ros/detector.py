"""The Detector: one road from a frame to its detections, for the node, the commands and Python."""

import copy
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from augpod_ros.classes import find_classes
from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage
from augpod_ros.gamma import correct_dark
from augpod_ros.limits import check_image_size
from augpod_ros.models.catalog import pretrained_network
from augpod_ros.models.engine import Engine
from augpod_ros.models.network import Budget, Network
from augpod_ros.models.preparing import choose_device, choose_dtype
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.merging import merge_samples


def _given(value: Any, default: Any) -> Any:
    return default if value is None else value


class Detector:
    def __init__(self, settings: Settings | None = None, **overrides: Any) -> None:
        settings = (settings or Settings()).updated(overrides)
        self._start(pretrained_network(settings.model, settings.weights), settings)

    @classmethod
    def from_network(cls, network: Network, **settings: Any) -> "Detector":
        detector = cls.__new__(cls)
        detector._start(copy.deepcopy(network), Settings().updated(settings))
        return detector

    def _start(self, network: Network, settings: Settings) -> None:
        architecture = network.architecture
        self.settings = settings
        self.class_names = architecture.class_names
        self.has_masks = network.has_masks
        self.calibrated = False
        self.check()
        device = choose_device(settings.device)
        self.device = str(device)
        dropout = _given(settings.dropout, architecture.dropout)
        network.draw_dropout_masks(settings.samples, dropout, settings.seed)
        budget = Budget(
            _given(settings.proposals, network.default_budget.proposals),
            _given(settings.candidates, network.default_budget.candidates),
        )
        self.engine = Engine(
            network,
            device,
            choose_dtype(settings.precision, device),
            settings.input_size or architecture.input_size,
            budget,
        )
        self._lock = threading.Lock()

    @property
    def score_threshold(self) -> float:
        return _given(self.settings.score_threshold, self.engine.network.default_score_threshold)

    def check(self, **changes: Any) -> Settings:
        settings = self.settings.updated(changes)
        for name, rule in settings.rules().items():
            if not rule.live and getattr(settings, name) != getattr(self.settings, name):
                raise InputError(f"{name} cannot change while the detector runs")
        find_classes(settings.classes, self.class_names)
        return settings

    def update(self, **changes: Any) -> None:
        self.settings = self.check(**changes)

    def warm_up(self) -> None:
        self(np.full((480, 640, 3), 128, np.uint8))

    def __call__(self, image: RgbImage) -> Detections:
        return self.detect_batch([image])[0]

    def detect_batch(self, images: Sequence[RgbImage]) -> list[Detections]:
        settings, network = self.settings, self.engine.network
        check_image_size(images[0].shape[1], images[0].shape[0])
        corrected = [correct_dark(i, settings.gamma, settings.dark_threshold) for i in images]
        results = []
        with self._lock:
            inferences = self.engine.run([image for image, _ in corrected])
            for inference, (_, dark) in zip(inferences, corrected, strict=True):
                c = merge_samples(inference.samples, network.min_score, network.nms_iou)
                keep = (c.support >= settings.min_support) & (c.scores >= self.score_threshold)
                if settings.classes:
                    keep &= np.isin(c.class_ids, find_classes(settings.classes, self.class_names))
                c = c[keep]
                eye = np.eye(2)
                raw = c.spreads + (c.learned_variances.reshape(-1, 2, 2, 1) + 1e-4) * eye
                covariances = {
                    "none": 0 * raw,
                    "fixed": 0 * raw + settings.fixed_variance * eye,
                    "dropout": raw,
                    "calibrated": 10 * raw + ((0.05 * c.sides) ** 2 + 4).reshape(-1, 2, 2, 1) * eye,
                }[settings.covariance]
                found = Detections(
                    c.boxes,
                    covariances,
                    c.label_probs,
                    self.class_names,
                    c.class_ids,
                    c.scores,
                    c.support,
                    gamma_corrected=dark,
                )
                if settings.masks and self.has_masks:
                    masks = self.engine.instance_masks(inference, c.boxes, c.class_ids)
                    found = replace(found, masks=masks)
                results.append(found)
        return results
