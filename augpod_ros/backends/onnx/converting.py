"""Exporting torch weights on first use, so that a faster runtime can run them. No torch here."""

import json
import logging
import os
import subprocess
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from augpod_ros.backends.onnx import processor
from augpod_ros.backends.onnx.exported import FIXED_SETTINGS, load_exported
from augpod_ros.backends.onnx.files import OnnxFile, read_onnx
from augpod_ros.backends.samples import SamplingBackend
from augpod_ros.classes import listed_classes
from augpod_ros.common.cache import cache_folder, cached, fingerprint
from augpod_ros.common.paths import PACKAGE_DATA
from augpod_ros.errors import InputError
from augpod_ros.models.catalog import model_family, model_files
from augpod_ros.settings import Settings

logger = logging.getLogger(__name__)

BAD_INPUT = 3  # the exporting process's exit status, with the message on its output
_SHAPING_FILES = ("models/**/*.py", "backends/onnx/*.py", "backends/torch/*.py", "data/int8/*")


class ConversionError(InputError):
    """The weights may be sound, and torch may run them all the same."""


def load_converted(settings: Settings) -> SamplingBackend:
    files = model_files(settings.model, settings.weights)
    job = {name: getattr(settings, name) for name in FIXED_SETTINGS}
    # The shipped ranges were measured at the model's own input size.
    may_quantise = settings.precision is None and settings.input_size is None
    job["precision"] = None if may_quantise and processor.has_int8() else "float32"
    if settings.precision == "int8":
        job["precision"] = None
    job["model"] = model_family(settings.model)
    if settings.class_names and settings.model == "transformers":
        job["class_names"] = ",".join(listed_classes(settings.class_names))
    source = [path for kind in _SHAPING_FILES for path in sorted(PACKAGE_DATA.parent.glob(kind))]
    name = f"{fingerprint([*files, json.dumps(job), *source])}.onnx"
    job["weights"] = str(files[0].parent if settings.model == "transformers" else files[0])
    folder = cache_folder()
    try:
        if folder and (os.access(folder, os.W_OK) or (folder / name).exists()):
            return load_exported(_from_cache(folder / name, job), settings)
        with tempfile.TemporaryDirectory() as scratch:
            _export(job, Path(scratch, name))
            return load_exported(read_onnx(Path(scratch, name)), settings)
    except OSError as error:
        raise ConversionError(f"cannot keep the converted model: {error}") from error


def _from_cache(path: Path, job: dict[str, object]) -> OnnxFile:
    make = partial(_export, job)
    cached(path, make)
    try:
        return read_onnx(path)
    except InputError:  # the disk has damaged it
        path.unlink()
        return read_onnx(cached(path, make))


def _export(job: dict[str, object], path: Path) -> None:
    """In another process, so that this one never holds torch's gigabyte."""
    if not find_spec("torch"):
        raise InputError(
            f"{job['weights']} needs torch, which is not installed; on a machine that has it, run "
            "`augpod export --out FILE.onnx`, and give that file as the weights"
        )
    logger.warning("converting the model for a faster runtime; this happens once, within a minute")
    words = [sys.executable, "-m", "augpod_ros.backends.onnx.exporting", json.dumps(job), str(path)]
    paths = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    done = subprocess.run(
        words, env=os.environ | paths, capture_output=True, text=True, check=False
    )
    if done.returncode == BAD_INPUT:
        raise InputError(done.stdout.strip())
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        raise ConversionError(f"cannot convert {job['weights']}: {cause[:300]}")
    for line in done.stdout.splitlines():
        logger.info("%s", line)
