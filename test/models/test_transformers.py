"""Other people's detectors from transformers, against that library's own processing."""

import json

import numpy as np
import pytest
import torch
from support.drive import day_picture
from support.parity import assert_same_answers

from augpod_ros.detections import box_iou
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.models.catalog import DETR_REPOSITORY, model_files

transformers = pytest.importorskip("transformers")

RAW = {"model": "transformers", "device": "cpu", "covariance": "none", "gamma": 1}
NAMES = ("cup", "dog", "chair")
SMALL = {
    "id2label": dict(enumerate(NAMES)),
    "num_queries": 12,
    "encoder_in_channels": [16, 24, 32],
    "decoder_in_channels": [32] * 3,
    "decoder_layers": 2,
    **dict.fromkeys(("d_model", "encoder_hidden_dim", "encoder_ffn_dim", "decoder_ffn_dim"), 32),
}


def small_model(kind):
    widths = [8, 16, 24, 32]
    if kind == "DFine":
        backbone = transformers.HGNetV2Config(
            stem_channels=[3, 8, 8],
            stage_in_channels=[8, *widths[:3]],
            stage_mid_channels=widths,
            stage_out_channels=widths,
            stage_num_blocks=[1] * 4,
            stage_numb_of_layers=[1] * 4,
            hidden_sizes=widths,
            out_indices=[2, 3, 4],
        )
    else:
        backbone = transformers.RTDetrResNetConfig(
            embedding_size=8, hidden_sizes=widths, depths=[1] * 4, out_indices=[2, 3, 4]
        )
    config = getattr(transformers, f"{kind}Config")(backbone_config=backbone, **SMALL)
    return transformers.AutoModelForObjectDetection.from_config(config)


@pytest.fixture(scope="module", params=["RTDetr", "DFine"])
def folder(request, tmp_path_factory):
    """Random, but with answers that depend on the picture."""
    torch.manual_seed(0)
    model = small_model(request.param).requires_grad_(False)
    for name, tensor in model.named_parameters():
        if tensor.ndim > 1:
            tensor.normal_(0, tensor[0].numel() ** -0.5)
        elif name.endswith("bias"):
            tensor.zero_()
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
    processor = transformers.RTDetrImageProcessor(size={"height": 96, "width": 128})
    model.train()(**processor([day_picture(), day_picture()[::-1].copy()], return_tensors="pt"))
    path = tmp_path_factory.mktemp(request.param)
    model.eval().save_pretrained(path)
    processor.save_pretrained(path)
    return path


def assert_makers_answers(detector, source, image, threshold):
    processor = transformers.AutoImageProcessor.from_pretrained(source, local_files_only=True)
    model = transformers.AutoModelForObjectDetection.from_pretrained(source, local_files_only=True)
    with torch.no_grad():
        outputs = model(**processor(image, return_tensors="pt"))
    height, width = image.shape[:2]
    [theirs] = processor.post_process_object_detection(outputs, threshold, [(height, width)])
    found = detector(image)
    overlaps = box_iou(found.boxes, theirs["boxes"].numpy().clip(0, (width, height) * 2))
    names = [model.config.id2label[label] for label in theirs["labels"].tolist()]
    ours = np.array(detector.class_names)[found.class_ids]
    same = (overlaps > 0.95) & (ours[:, None] == names)
    same &= np.abs(found.scores[:, None] - theirs["scores"].numpy()) < 0.02
    # The maker may list a box under several classes, and then cuts its list at one for each query.
    is_cut = len(names) == model.config.num_queries
    listed = found.scores >= (theirs["scores"].min().item() + 0.02 if is_cut else 0)
    assert listed.sum() >= 3 and same[listed].any(axis=1).all()
    assert (overlaps.max(axis=0) > 0.95).all()


def test_small_models_answer_as_in_transformers(folder):
    detector = Detector(weights=folder, runtime="torch", score_threshold=0.6, **RAW)
    assert detector.class_names == NAMES
    assert_makers_answers(detector, folder, day_picture(), 0.6)


def test_the_real_detr_answers_as_in_transformers():
    detector = Detector(weights=DETR_REPOSITORY, runtime="torch", score_threshold=0.7, **RAW)
    source = model_files("transformers", DETR_REPOSITORY)[0].parent
    assert_makers_answers(detector, source, day_picture(), 0.7)


def test_an_export_gives_the_same_answers(augpod, folder, tmp_path):
    out = tmp_path / "model.onnx"
    outcome = augpod("export", "--model", "transformers", "--weights", folder, "--out", out)
    assert outcome.status == 0, outcome.err
    source = Detector(model="transformers", weights=folder, runtime="torch", device="cpu")
    found = Detector(weights=out, precision="float32", device="cpu")(day_picture())
    assert_same_answers([found], [source(day_picture())], sigmas=0.02)
    assert not found.calibrated


def test_code_that_comes_with_a_model_is_not_run(tmp_path):
    config = {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "preprocessor_config.json").write_text("{}")
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(InputError, match="custom code"):
        Detector(weights=tmp_path, runtime="torch", **RAW)
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_are_not_read(tmp_path):
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        Detector(weights=tmp_path, **RAW)
