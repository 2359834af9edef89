"""The Detector: one road from a frame to its detections, for the node, the commands and Python."""

import copy
import logging
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from augpod_ros.classes import find_classes
from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage
from augpod_ros.gamma import correct_dark
from augpod_ros.limits import check_image_size
from augpod_ros.models.catalog import pretrained_network, weights_path
from augpod_ros.models.checkpoints import weights_identity
from augpod_ros.models.engine import Engine, Inference
from augpod_ros.models.network import Budget, Network
from augpod_ros.models.preparing import choose_device, choose_dtype
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.calibration import Binding, Calibration, Selection
from augpod_ros.uncertainty.calibration_files import find_calibration
from augpod_ros.uncertainty.merging import Clusters, merge_samples
from augpod_ros.uncertainty.reporting import report

Value = TypeVar("Value")

logger = logging.getLogger(__name__)


class _Seen(NamedTuple):
    clusters: Clusters
    inference: Inference
    gamma_corrected: bool


class Detector:
    """Call it with an (H, W, 3) uint8 RGB image. Keywords are the fields of `Settings`.

    Threads may share one; their frames take turns.
    """

    def __init__(self, settings: Settings | None = None, **overrides: Any) -> None:
        settings = (settings or Settings()).updated(overrides)
        path = weights_path(settings.model, settings.weights)
        network = pretrained_network(settings.model, str(path))
        fingerprint, stored_calibration = weights_identity(path)
        self._start(network, settings, fingerprint)
        if fitted := find_calibration(self.binding, settings.calibration, stored_calibration):
            self.calibration = fitted
        elif settings.covariance == "calibrated":
            logger.info(
                "no calibration fits these weights at dropout %g and input size %d, so covariances "
                "are generic and wide; fit one with `augpod calibrate DATA --out FILE`",
                self.binding.dropout,
                self.binding.input_size,
            )

    @classmethod
    def from_network(cls, network: Network, **settings: Any) -> "Detector":
        """A detector on a copy of a network in memory, with the generic calibration."""
        detector = cls.__new__(cls)
        detector._start(copy.deepcopy(network), Settings().updated(settings), fingerprint="")
        return detector

    def _start(self, network: Network, settings: Settings, fingerprint: str) -> None:
        architecture, budget = network.architecture, network.default_budget
        self.settings = settings
        self.class_names = architecture.class_names
        self.has_masks = network.has_masks
        self._check_fit(settings, architecture.family)
        self.binding = Binding(
            weights=fingerprint,
            dropout=_given(settings.dropout, architecture.dropout),
            input_size=_given(settings.input_size, architecture.input_size),
        )
        self.calibration = Calibration(selection=Selection(network.default_score_threshold))
        network.draw_dropout_masks(settings.samples, self.binding.dropout, settings.seed)
        device = choose_device(settings.device)
        self.device = str(device)
        self.engine = Engine(
            network,
            device,
            choose_dtype(settings.precision, device),
            self.binding.input_size,
            Budget(
                _given(settings.proposals, budget.proposals),
                _given(settings.candidates, budget.candidates),
            ),
        )
        self._engine_lock, self._settings_lock = threading.Lock(), threading.Lock()

    @property
    def calibrated(self) -> bool:
        """Whether the covariances come from a calibration that was fitted for this detector."""
        return self.settings.covariance == "calibrated" and self.calibration.binding is not None

    @property
    def score_threshold(self) -> float:
        return self._threshold(self.settings)

    def check(self, **changes: Any) -> Settings:
        """The settings that `update` would leave, or the InputError that it would raise."""
        settings = self.settings.updated(changes)
        for name, rule in settings.rules().items():
            if not rule.live and getattr(settings, name) != getattr(self.settings, name):
                raise InputError(f"{name} cannot change while the detector runs")
        self._check_fit(settings, self.engine.network.architecture.family)
        return settings

    def update(self, **changes: Any) -> None:
        """Change live settings, from the next frame on."""
        with self._settings_lock:
            self.settings = self.check(**changes)

    def warm_up(self) -> None:
        """Pay for compiling and for choosing kernels now, and not on the first frame."""
        self(np.full((480, 640, 3), 128, np.uint8))

    def __call__(self, image: RgbImage) -> Detections:
        return self.detect_batch([image])[0]

    def detect_batch(self, images: Sequence[RgbImage]) -> list[Detections]:
        """Images of one size, in one pass."""
        settings = self.settings
        with self._engine_lock:
            return [self._detections(seen, settings) for seen in self._look(images, settings)]

    def cluster_batch(self, images: Sequence[RgbImage]) -> list[Clusters]:
        """The merged samples, before any threshold: what a calibration is fitted to."""
        with self._engine_lock:
            return [seen.clusters for seen in self._look(images, self.settings)]

    def _look(self, images: Sequence[RgbImage], settings: Settings) -> Iterator[_Seen]:
        for image in images:
            _check_image(image)
        if len({image.shape for image in images}) != 1:
            raise InputError("a batch must hold one or more images of one size")
        network = self.engine.network
        corrected = [correct_dark(rgb, settings.gamma, settings.dark_threshold) for rgb in images]
        inferences = self.engine.run([image for image, _ in corrected])
        for inference, (_, was_dark) in zip(inferences, corrected, strict=True):
            clusters = merge_samples(inference.samples, network.min_score, network.nms_iou)
            yield _Seen(clusters, inference, was_dark)

    def _detections(self, seen: _Seen, settings: Settings) -> Detections:
        threshold = self._threshold(settings)
        found = report(seen.clusters, self.class_names, settings, self.calibration, threshold)
        masks = None
        if settings.masks:
            masks = self.engine.instance_masks(seen.inference, found.boxes, found.class_ids)
        return replace(found, masks=masks, gamma_corrected=seen.gamma_corrected)

    def _threshold(self, settings: Settings) -> float:
        if settings.covariance == "calibrated":
            return _given(settings.score_threshold, self.calibration.selection.score_threshold)
        return _given(settings.score_threshold, self.engine.network.default_score_threshold)

    def _check_fit(self, settings: Settings, family: str) -> None:
        find_classes(settings.classes, self.class_names)
        if settings.masks and not self.has_masks:
            raise InputError(f"{family} has no instance masks; maskrcnn, cascade and htc do")


def _given(value: Value | None, default: Value) -> Value:
    return default if value is None else value


def _check_image(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise InputError(f"the image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise InputError(f"the image must be (H, W, 3) uint8 RGB, not {image.shape} {image.dtype}")
    check_image_size(image.shape[1], image.shape[0])
