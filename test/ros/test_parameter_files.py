"""Our reading of parameter files, against rclpy's own."""

import random
from pprint import pformat

import pytest
import rclpy
from rclpy.context import Context
from rclpy.node import Node

from augpod_ros.errors import InputError
from augpod_ros.parameter_files import read_parameters
from augpod_ros.ros.parameters import _plain, start_up_overrides

TWO_NAMESPACES = """\
/front/**:
  ros__parameters: {model: detr, score_threshold: 0.5}
/rear/**:
  ros__parameters: {model: maskrcnn-tiny, score_threshold: 0.9, classes: [person]}
"""
SECTIONS = [
    *("/**", "**", "/*", "/*/*", "detector", "/detector", "detector_node", "/lane_detector"),
    *("/front/**", "front/detector", "/rear/detector", "/*/detector", "/**/detector"),
    *("/front/*", "/**/left/*", "/front/left/detector", "/front/**/detector", "/front"),
]
VALUES = [
    *("y", "N", "Off", "TRUE", "tRue", "010", "09", "0x1F", "-7", "+3", "1_000", "1:30", "1e-3"),
    *(".5", "5.", "-.inf", "inf", "null", "~", "2024-01-01", "'5'", '"on"', "[a, b]", "[1, 2]"),
    *("[1, 2.5]", "[a, 1]", "[yes, no]", "{a: {b: 1}, c: 2}"),
]
WHOLE_FILES = [
    TWO_NAMESPACES,
    "/**:\n  ros__parameters:\n    model: detr\n  calibration: camera.yaml\n",
    "/**:\n  ros__parameters:\n    model: detr\ncalibration: camera.yaml\n",
    "/**:\n  ros_parameters:\n    model: detr\n",
    "ros__parameters:\n  model: detr\n",
    "/**:\n  ros__parameters:\n  model: detr\n",
    "/**:\n  ros__parameters:\n    weights:\n",
    "/**:\n  ros__parameters: {a: !!str 5, b: ''}\n",
    "/**:\n  ros__parameters: {a: &x 5, b: *x}\n",
    "/**:\n  ros__parameters: {a: 1, a: 2}\n/**:\n  ros__parameters: {b: 3}\n",
    "/**:\n  ros__parameters: {a: 1}\n---\n/**:\n  ros__parameters: {a: 3}\n",
    "/**:\n  ros__parameters: {a: 1}\nbad-name:\n  ros__parameters: {a: 3}\n",
    "front:\n  detector:\n    ros__parameters: {a: 1}\n  camera:\n    ros__parameters: {a: 2}\n",
    "/:\n  front:\n    detector:\n      ros__parameters: {a: 1}\n",
    "\ufeff/**:\r\n  ros__parameters:\r\n\r\n    samples: 7\r\n",
    *(f"/**:\n  ros__parameters:\n    a: {value}\n" for value in VALUES),
]


@pytest.fixture
def compare(network, tmp_path):
    context, path = Context(), tmp_path / "parameters.yaml"
    rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], context=context)
    lean = {"enable_rosout": False, "start_parameter_services": False, "context": context}

    anchor = Node("anchor", **lean)  # else each node below would set DDS up anew

    def by_ros(namespace):
        arguments = ["--ros-args", "--params-file", str(path)]
        try:
            node = Node("detector", namespace=namespace, cli_args=arguments, **lean)
        except RuntimeError:
            return "refused"
        values = {name: _plain(value) for name, value in start_up_overrides(node).items()}
        node.destroy_node()
        return values

    def by_us(namespace):
        try:
            return read_parameters(path, namespace)
        except InputError as error:
            return {} if "no section is for" in str(error) else "refused"

    def check(text, namespace):
        path.write_bytes(text.encode())
        # As text, since 1 == 1.0 == True.
        assert pformat(by_us(namespace)) == pformat(by_ros(namespace)), (text, namespace)

    yield check
    anchor.destroy_node()
    context.shutdown()


def test_layouts_and_values(compare):
    for text in WHOLE_FILES:
        compare(text, "/front")


def test_which_sections_apply_and_in_what_order(compare):
    draw = random.Random(0)
    for _ in range(60):
        text = "".join(
            f"'{name}':\n  ros__parameters: {{last: {number}, own{number}: 1}}\n"
            for number, name in enumerate(draw.choices(SECTIONS, k=4))
        )
        compare(text, draw.choice(["/", "/front", "/front/left", "/rear"]))
