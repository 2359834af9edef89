"""Files that are not what they should be."""

import os
import random

import numpy as np
import onnx
import pytest
from support.yolo_files import onnx_of, squares_file
from torch import nn

from augpod_ros.backends.onnx.files import MAX_MODEL_BYTES, read_onnx
from augpod_ros.errors import InputError


@pytest.mark.parametrize("keep", [0, 1, 300, -20])
def test_a_cut_file_is_refused_in_one_line(keep, augpod, tmp_path):
    path = squares_file(tmp_path, "v8")
    path.write_bytes(path.read_bytes()[:keep])
    outcome = augpod("bench", "--weights", path)
    assert outcome.status == 1 and outcome.err.strip().endswith("not a whole ONNX file")
    assert len(outcome.err.splitlines()) == 1


def test_a_huge_file_is_refused_unread(tmp_path):
    (path := tmp_path / "huge.onnx").touch()
    os.truncate(path, MAX_MODEL_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit"):
        read_onnx(path)


def test_noise_is_refused(tmp_path):
    for seed in range(50):
        (path := tmp_path / "noise.onnx").write_bytes(random.Random(seed).randbytes(seed * 7))
        with pytest.raises(InputError):
            read_onnx(path)


@pytest.fixture
def split(tmp_path):
    """A model whose weights lie in a second file, and those weights."""
    layer, folder = nn.Conv2d(3, 8, 3, bias=False), tmp_path / "model"
    folder.mkdir()
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    onnx.save(onnx_of(layer), folder / "model.onnx", **options)
    return folder / "model.onnx", layer.weight.detach().numpy()


def test_weights_beside_the_model_are_read_and_are_part_of_its_identity(split):
    path, weight = split
    file = read_onnx(path)
    assert np.array_equal(onnx.numpy_helper.to_array(file.model.graph.initializer[0]), weight)
    path.with_name("weights.bin").write_bytes(bytes(weight.nbytes))
    assert read_onnx(path).fingerprint != file.fingerprint


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_no_file_outside_its_folder_is_read(split, way, tmp_path):
    path, _ = split
    outside = path.with_name("weights.bin").rename(tmp_path / "private.bin")
    path.with_name("link.bin").symlink_to(outside)
    model = onnx.load(path, load_external_data=False)
    places = {"relative": "../private.bin", "absolute": str(outside), "link": "link.bin"}
    model.graph.initializer[0].external_data[0].value = places[way]
    path.write_bytes(model.SerializeToString())
    with pytest.raises(InputError, match="not a file in its folder"):
        read_onnx(path)
