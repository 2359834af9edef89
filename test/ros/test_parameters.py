import pytest
import rclpy
from rcl_interfaces.srv import DescribeParameters
from rclpy.context import Context
from support.ros_graph import LATCHED, plain_image, raw_image
from vision_msgs.msg import LabelInfo

from augpod_ros.errors import InputError
from augpod_ros.parameter_files import RULES
from augpod_ros.ros.node import DetectorNode


@pytest.fixture
def node_with(network, tmp_path):
    """Makes an unconfigured node in this process, from the lines of a parameter file."""
    context, nodes = Context(), []
    rclpy.init(args=["--ros-args", "--disable-external-lib-logs"], context=context)

    def make(*lines):
        path = tmp_path / "parameters.yaml"
        path.write_text("/**:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines))
        arguments = ["--ros-args", "--params-file", str(path)]
        nodes.append(DetectorNode(context=context, namespace="spare", cli_args=arguments))
        return nodes[-1]

    yield make
    for node in nodes:
        node.release()
        node.destroy_node()
    context.shutdown()


def test_values_as_people_write_them(node_with, capfd):
    node = node_with(
        "dark_threshold: 50", "gamma: auto", "samples: 8.0", "classes: []", "robot_name: rosie"
    )
    settings = node.parameters.settings
    assert (settings.dark_threshold, settings.gamma, settings.samples) == (50.0, None, 8)
    assert settings.classes == ()
    assert node.get_parameter("gamma").value == "auto"
    assert "ignoring unknown parameter 'robot_name'" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("score_treshold: 0.5", "did you mean 'score_threshold'"),
        ("score_threshold: 1.5", "from 0 to 1"),
        ("model: detre", "did you mean 'detr'"),
    ],
)
def test_a_bad_parameter_stops_the_start(node_with, line, words):
    with pytest.raises(InputError, match=words):
        node_with(line)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("weights: /no/such.safetensors", "/no/such.safetensors"),
        ("cameras: [left eye]", "'left eye' cannot be part of a topic name"),
        ("classes: [chiar]", "did you mean 'chair'"),
        ("device: 'cuda:99'", "cuda"),
        ("qos_overrides: {/spare/image: {subscription: {reliability: fast}}}", "fast"),
    ],
)
def test_what_stops_configuring_is_named(node_with, line, words):
    node = node_with("model: maskrcnn-tiny", "input_size: 32", "samples: 1", line)
    with pytest.raises(InputError, match=f"(?i){words}"):
        node.start()


def test_every_parameter_is_described(peer):
    reply = peer.call("detector/describe_parameters", DescribeParameters, names=list(RULES))
    for descriptor, rule in zip(reply.descriptors, RULES.values(), strict=True):
        assert descriptor.description == rule.description
        ranges = [*descriptor.integer_range, *descriptor.floating_point_range]
        assert [(r.from_value, r.to_value) for r in ranges] == (
            [rule.bounds] if rule.bounds else []
        )


def test_live_changes(peer, front, scene, settings):
    labels = peer.collect("label_info", LabelInfo, LATCHED)
    name = front.ask(raw_image(scene)).detections[-1].class_name
    try:
        assert peer.set("classes", [name]).successful
        assert {item.class_name for item in front.ask(raw_image(scene)).detections} == {name}
        assert peer.set("score_threshold", 1).successful
        assert not front.ask(raw_image(scene)).detections
        peer.wait_for(lambda: labels and labels[-1].threshold == 1)
        assert peer.set("gamma", 1).successful
        assert not front.ask(plain_image(20)).gamma_corrected
    finally:
        assert peer.set("gamma", "auto").successful
        assert peer.set("classes", "").successful
        assert peer.set("score_threshold", settings["score_threshold"]).successful
    assert front.ask(plain_image(20)).gamma_corrected


def test_a_bad_change_is_refused_with_its_reason(peer, front, scene):
    before = front.ask(raw_image(scene)).detections
    for name, value, words in [
        ("score_threshold", 1.5, "out of range"),
        ("score_threshold", 7, "from 0 to 1"),
        ("score_threshold", float("nan"), "score_threshold"),
        ("gamma", "bright", "or auto"),
        ("gamma", None, "cannot be deleted"),
        ("classes", ["chiar"], "did you mean 'chair'"),
        ("samples", 9, "cannot change while the model is loaded"),
        ("cameras", ["top"], "cannot change while the model is loaded"),
    ]:
        result = peer.set(name, value)
        assert not result.successful and words in result.reason
    assert front.ask(raw_image(scene)).detections == before
