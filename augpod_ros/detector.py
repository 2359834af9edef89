"""The Detector: one road from a frame to its detections, for the node, the commands and Python."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from augpod_ros.backends.loading import load_backend
from augpod_ros.backends.protocol import Backend, Findings
from augpod_ros.classes import find_classes
from augpod_ros.detections import Detections
from augpod_ros.errors import InputError
from augpod_ros.frames import RgbImage
from augpod_ros.imaging.blankness import is_blank
from augpod_ros.imaging.brightening import correct_dark
from augpod_ros.limits import check_image_size
from augpod_ros.settings import Settings
from augpod_ros.uncertainty.applying import is_calibrated, lowest_threshold, to_detections
from augpod_ros.uncertainty.calibration import Binding
from augpod_ros.uncertainty.calibration_files import find_calibration
from augpod_ros.uncertainty.merging import Clusters
from augpod_ros.uncertainty.tuning import Selection

logger = logging.getLogger(__name__)


class Detector:
    """Call it with an (H, W, 3) uint8 RGB image. Keywords are the fields of `Settings`.

    Threads may share one; their frames take turns. With `keep_weak`, each result also holds the
    objects under the score threshold as its `weak`, for a Tracker.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        backend: Backend | None = None,
        keep_weak: bool = False,
        **overrides: Any,
    ) -> None:
        self.settings = settings = (settings or Settings()).updated(overrides)
        self.backend = backend or load_backend(settings)
        self.facts = facts = self.backend.facts
        self.class_names, self.has_masks = facts.class_names, facts.has_masks
        self.device, self.keep_weak = facts.device, keep_weak
        self._backend_lock, self._settings_lock = threading.Lock(), threading.Lock()
        self._check_fit(settings)

        identity = facts.identity
        self.binding = Binding(
            **asdict(identity),
            min_support=settings.min_support if identity.samples > 1 else 0,
        )
        usual = Selection(facts.default_score_threshold)
        self.calibration = find_calibration(
            self.binding, usual, settings.calibration, facts.calibration
        )
        if settings.covariance == "calibrated" and not (self.calibration.fits or backend):
            logger.info(
                "no calibration fits these weights and settings, so covariances are generic and "
                "wide; fit one with `augpod calibrate DATA --out FILE`"
            )

    @property
    def calibrated(self) -> bool:
        """Whether a fitted calibration holds for all that the present settings can report."""
        return is_calibrated(self.calibration, self.class_names, self.settings)

    @property
    def score_threshold(self) -> float:
        """The lowest of the classes' thresholds."""
        return lowest_threshold(self.calibration, self.class_names, self.settings)

    def check(self, **changes: Any) -> Settings:
        """The settings that `update` would leave, or the InputError that it would raise."""
        settings = self.settings.updated(changes)
        for name, rule in settings.rules().items():
            if not rule.live and getattr(settings, name) != getattr(self.settings, name):
                raise InputError(f"{name} cannot change while the detector runs")
        self._check_fit(settings)
        return settings

    def update(self, **changes: Any) -> None:
        """Change live settings, from the next frame on."""
        with self._settings_lock:
            self.settings = self.check(**changes)

    def warm_up(self, width: int = 640, height: int = 480) -> None:
        """Pay for compiling and for choosing kernels now, and not on the first frame."""
        check_image_size(width, height)
        with self._backend_lock:
            self.backend.prepare_for(np.full((height, width, 3), 128, np.uint8))

    def close(self) -> None:
        """Free the model. The detector cannot be used again."""
        with self._backend_lock:
            self.backend.close()

    def __call__(self, image: RgbImage) -> Detections:
        return self.detect_batch([image])[0]

    def detect_batch(self, images: Sequence[RgbImage]) -> list[Detections]:
        """Images of one size, in one pass."""
        settings = self.settings
        with self._backend_lock:
            return [
                self._detections(findings, was_dark, settings)
                for findings, was_dark in self._brighten_and_find(images, settings)
            ]

    def cluster_batch(self, images: Sequence[RgbImage]) -> list[Clusters]:
        """The merged samples, before any threshold: what a calibration is fitted to."""
        with self._backend_lock:
            return [found.clusters for found, _ in self._brighten_and_find(images, self.settings)]

    def _brighten_and_find(
        self, images: Sequence[RgbImage], settings: Settings
    ) -> list[tuple[Findings, bool]]:
        """Each image's findings, and whether it was brightened."""
        for image in images:
            _check_image(image)
        if len({image.shape for image in images}) != 1:
            raise InputError("a batch must hold one or more images of one size")
        corrected = [correct_dark(rgb, settings.gamma, settings.dark_threshold) for rgb in images]
        findings = self.backend.find([image for image, _ in corrected])
        if settings.score_threshold != 0:
            findings = list(map(_without_phantoms, findings, images))
        return [(found, was_dark) for found, (_, was_dark) in zip(findings, corrected, strict=True)]

    def _detections(self, findings: Findings, was_dark: bool, settings: Settings) -> Detections:
        found = to_detections(
            findings.clusters, self.class_names, settings, self.calibration, None, self.keep_weak
        )
        masks = None
        if settings.masks and findings.make_masks:
            masks = findings.make_masks(found.boxes, found.class_ids)
        return found.with_values(masks=masks, gamma_corrected=was_dark)

    def _check_fit(self, settings: Settings) -> None:
        find_classes(settings.classes, self.class_names)
        if settings.sample_threshold and settings.covariance == "calibrated":
            raise InputError(
                "sample_threshold changes the scores and spreads that a calibration was fitted "
                "to; set it to 0, or set covariance to dropout"
            )
        if settings.masks and not self.has_masks:
            raise InputError(
                f"{self.facts.family} has no instance masks; maskrcnn, cascade and htc do"
            )


def _without_phantoms(findings: Findings, image: RgbImage) -> Findings:
    """Whatever a network sees in a frame that holds no picture is not there."""
    if len(findings.clusters) and is_blank(image):
        return findings._replace(clusters=findings.clusters[np.arange(0)])
    return findings


def _check_image(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise InputError(f"the image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise InputError(f"the image must be (H, W, 3) uint8 RGB, not {image.shape} {image.dtype}")
    check_image_size(image.shape[1], image.shape[0])
