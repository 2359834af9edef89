from importlib.util import find_spec

import pytest


@pytest.fixture(params=["openvino", "onnxruntime"])
def runtime(request):
    if not find_spec(request.param):
        pytest.skip(f"{request.param} is not installed")
    return request.param
