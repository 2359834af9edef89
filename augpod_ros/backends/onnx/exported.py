"""Our own ONNX files: a whole pass with its K samples, and what is needed to use it."""

import json
from dataclasses import asdict, replace
from typing import Any

import onnx

from augpod_ros.backends.onnx import int8, processor
from augpod_ros.backends.onnx.engine import OnnxEngine
from augpod_ros.backends.onnx.files import OnnxFile, metadata_of
from augpod_ros.backends.protocol import Identity, ModelFacts
from augpod_ros.backends.samples import Conventions, SamplingBackend
from augpod_ros.common.declared import given_or
from augpod_ros.errors import InputError
from augpod_ros.models.catalog import check_family
from augpod_ros.settings import Settings

FORMAT_VERSION = 1
_VERSION_KEY = "augpod_onnx_format"
# The settings that shape the graph. All others can change after an export.
FIXED_SETTINGS = ("samples", "dropout", "seed", "proposals", "candidates")
# One of each shape that cameras commonly have, as height and width.
_USUAL_FRAMES = ((480, 640), (720, 1280), (480, 848), (800, 1280), (1024, 1280))


def describe(model: onnx.ModelProto, facts: ModelFacts, conventions: Conventions) -> None:
    description = {
        "family": facts.family,
        "class_names": facts.class_names,
        "identity": asdict(facts.identity),
        "default_score_threshold": facts.default_score_threshold,
        "conventions": asdict(conventions),
    }
    entries = {_VERSION_KEY: str(FORMAT_VERSION), "description": json.dumps(description)}
    onnx.helper.set_model_props(model, entries | {"calibration": facts.calibration or ""})


def is_exported(file: OnnxFile) -> bool:
    return _VERSION_KEY in metadata_of(file.model)


def load_exported(file: OnnxFile, settings: Settings) -> SamplingBackend:
    """Keep no other reference to `file`, or its weights are in memory twice while they load."""
    facts, conventions = _description(file)
    check_family(file.path, facts.family, settings.model)
    if facts.family != "transformers":  # which has no dropout to sample
        _check_fixed_settings(file, settings, asdict(facts.identity))
    size = conventions.checked_input_size(given_or(settings.input_size, facts.identity.input_size))
    quantised = _keeps_int8(file, settings)
    usual = [conventions.padded(conventions.size_for(*frame, size)) for frame in _USUAL_FRAMES]
    engine = OnnxEngine(file, settings, quantised, usual)
    del file
    session = engine.session_for(usual[0])
    facts = replace(
        facts,
        identity=replace(facts.identity, input_size=size),
        has_masks=engine.has_masks,
        runtime=session.runtime,
        device=session.device,
        precision="int8" if quantised else session.precision,
    )
    return SamplingBackend(engine, facts, conventions, settings.sample_threshold)


def _description(file: OnnxFile) -> tuple[ModelFacts, Conventions]:
    metadata = metadata_of(file.model)
    if metadata[_VERSION_KEY] != str(FORMAT_VERSION):
        raise InputError(
            f"{file.path}: export format {metadata[_VERSION_KEY]} needs a newer augpod_ros; "
            f"this one reads format {FORMAT_VERSION}"
        )
    try:
        stated = json.loads(metadata["description"])
        facts = ModelFacts(
            stated["family"],
            tuple(stated["class_names"]),
            Identity(**stated["identity"]),
            float(stated["default_score_threshold"]),
            calibration=metadata["calibration"] or None,
        )
        Settings(input_size=facts.identity.input_size)  # which checks its bounds
        return facts, Conventions(**stated["conventions"])
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{file.path}: its description is damaged; export it again") from error


def _check_fixed_settings(file: OnnxFile, settings: Settings, fixed: dict[str, Any]) -> None:
    for name in FIXED_SETTINGS:
        if (asked := getattr(settings, name)) not in (getattr(Settings(), name), fixed[name]):
            raise InputError(
                f"{file.path} was exported with {name} {fixed[name]}, so it cannot run with "
                f"{asked}; export it again with --{name} {asked}"
            )


def _keeps_int8(file: OnnxFile, settings: Settings) -> bool:
    quantised = int8.is_quantised(file.model)
    if settings.precision != "int8":
        return quantised and settings.precision is None and processor.has_int8()
    if not quantised:
        raise InputError(
            "int8 needs the ranges of this network's values on your frames; make a file that "
            "has them with `augpod export FRAMES --out FILE.onnx`"
        )
    if not processor.has_int8():
        raise InputError("int8 needs an x86 processor with AVX2; set precision to auto")
    return True
