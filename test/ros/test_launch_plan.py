import pytest
import yaml

from augpod_ros.common.paths import project_path
from augpod_ros.errors import InputError
from augpod_ros.ros.launch.plan import plan_launch


def test_arguments_become_typed_parameters_over_the_config_file(tmp_path):
    config = tmp_path / "robot.yaml"
    config.write_text("detector_node:\n  ros__parameters: {samples: 5, seed: 3, classes: []}\n")
    arguments = {"config": str(config), "seed": "4", "weights": "123", "model": "", "rviz": "true"}
    assert plan_launch(arguments | {"use_sim_time": "True"}).parameters == {
        "samples": 5,
        "seed": 4,
        "classes": "",
        "weights": "123",
        "use_sim_time": True,
    }


def test_topics_go_to_their_cameras_and_rviz_shows_the_first():
    plan = plan_launch({"cameras": "left,right", "image": "/a/raw/compressed, /b/raw"})
    assert plan.remappings == [("left/image", "/a/raw/compressed"), ("right/image", "/b/raw")]
    shown = dict(plan.rviz_remappings)
    assert (shown["/image"], shown["/camera_info"]) == ("/a/raw", "/a/camera_info")
    assert shown["/markers"] == "left/markers"


def test_every_topic_in_the_rviz_file_is_remapped():
    layout = yaml.safe_load(project_path("config/detector.rviz").read_text())
    displays = layout["Visualization Manager"]["Displays"]
    topics = {display["Topic"]["Value"] for display in displays if "Topic" in display}
    assert topics | {"/camera_info"} == dict(plan_launch({}).rviz_remappings).keys()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"image": "/a,/b"}, "2 topics for 1 cameras"), ({"gamma": "2"}, "gamma must be")],
)
def test_bad_arguments_are_refused_before_anything_starts(arguments, words):
    with pytest.raises(InputError, match=words):
        plan_launch(arguments)
