"""Other people's ONNX files: each maker's letterbox, colour order, scale and output layout."""

import numpy as np
import onnx
import pytest
import torch
from support.yolo_files import NAMES, SCORE, onnx_of, squares_file
from torch import nn

from augpod_ros.backends.onnx.runtimes import open_session
from augpod_ros.backends.onnx.sessions import Graph
from augpod_ros.backends.yolo import rewriting
from augpod_ros.backends.yolo.makers import YOLOX
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.settings import Settings

RED, BLUE = (64, 0, 128, 64), (192, 64, 256, 128)


def picture():
    """At half the size, in 128x128, each square fills a cell whether it is centred or not."""
    image = np.full((128, 256, 3), 150, np.uint8)
    for (left, top, right, bottom), colour in ((RED, (255, 0, 0)), (BLUE, (0, 0, 200))):
        image[top:bottom, left:right] = colour
    return image


def assert_finds_the_squares(detector):
    found = detector(picture())
    assert [detector.class_names[index] for index in found.class_ids] == ["red", "blue"]
    assert found.boxes == pytest.approx(np.array([RED, BLUE]), abs=0.01)
    assert found.scores == pytest.approx([SCORE, SCORE * 200 / 255], abs=0.01)


@pytest.mark.parametrize("layout", ["v5", "v8", "nms-free"])
def test_ultralytics_files_need_no_setting(layout, runtime, tmp_path):
    detector = Detector(weights=squares_file(tmp_path, layout), runtime=runtime, covariance="none")
    assert_finds_the_squares(detector)
    assert (detector.facts.family, detector.facts.runtime) == ("yolo", runtime)


@pytest.mark.parametrize("layout", ["yolox", "yolox-decoded"])
def test_yolox_files(layout, runtime, tmp_path):
    settings = {"class_names": ",".join(NAMES), "runtime": runtime, "covariance": "none"}
    assert_finds_the_squares(
        Detector(model="yolox", weights=squares_file(tmp_path, layout), **settings)
    )


def test_a_file_of_any_size_takes_its_size_from_its_metadata(runtime, tmp_path):
    weights = squares_file(tmp_path, "v8", any_size=True)
    assert_finds_the_squares(Detector(weights=weights, runtime=runtime, covariance="none"))


def test_without_a_calibration_covariances_are_generic_and_said_to_be(tmp_path):
    found = Detector(weights=squares_file(tmp_path, "v8"))(picture())
    assert len(found) == 2 and not found.calibrated
    assert found.covariances.diagonal(axis1=2, axis2=3).min() > 4


class Shaped(nn.Module):
    def __init__(self, *shape):
        super().__init__()
        self.shape = shape

    def forward(self, images):
        return images.mean() * torch.ones(self.shape)


@pytest.mark.parametrize("shape", [(1, 1000), (1, 7, 335), (1, 300, 6), (1, 3, 16, 16, 8)])
def test_an_unknown_output_is_shown_and_not_guessed_at(shape, tmp_path):
    onnx.save(onnx_of(Shaped(*shape), names=list(NAMES)), tmp_path / "odd.onnx")
    with pytest.raises(InputError) as refusal:
        Detector(weights=tmp_path / "odd.onnx")
    assert str(shape) in str(refusal.value)


@pytest.mark.parametrize(
    ("layout", "metadata", "settings", "message"),
    [
        ("v8", {"task": "pose"}, {}, "task is 'pose'"),
        ("v8", {"names": ["one", "two"]}, {}, "scores 3 classes, but 2 are named"),
        ("v8", {"names": "__import__('os')"}, {}, "cannot read 'names'"),
        ("v8", {"author": "Ultralytics"}, {"model": "yolox"}, "set model to yolo"),
        ("v8", {}, {"input_size": 320}, "takes 128x128 alone"),
        ("v8", {}, {"runtime": "torch"}, "torch cannot run an ONNX file"),
        ("yolox", {}, {}, "set model to yolo or yolox"),
        ("yolox", {}, {"model": "yolox"}, "give their names"),
    ],
)
def test_a_misfit_is_named_in_one_line(layout, metadata, settings, message, tmp_path):
    with pytest.raises(InputError, match=message) as refusal:
        Detector(weights=squares_file(tmp_path, layout, **metadata), **settings)
    assert "\n" not in str(refusal.value)


class Focus(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(12, 4, 3, padding=1)

    def forward(self, x):
        parts = [x[..., row::2, column::2] for column in (0, 1) for row in (0, 1)]
        return self.conv(torch.cat(parts, dim=1))


def test_folding_the_first_slices_changes_no_answer(runtime, tmp_path):
    torch.manual_seed(0)
    focus, canvas = Focus(), torch.randint(256, (1, 16, 16, 3), dtype=torch.uint8)
    model = rewriting.prepared(onnx_of(focus, (16, 16)), YOLOX)
    assert [node.input[0] for node in model.graph.node if node.op_type == "Conv"] == ["images"]
    settings = Settings(runtime=runtime, precision="float32")
    session = open_session(Graph(None, lambda: model), settings, tmp_path)
    [found] = session.run({rewriting.CANVAS: canvas.numpy()})
    expected = focus(canvas.flip(3).permute(0, 3, 1, 2).float()).detach().numpy()
    assert found == pytest.approx(expected, abs=1e-3)
