import pytest
import yaml

from augpod_ros.common.paths import project_path
from augpod_ros.errors import InputError
from augpod_ros.ros.launch.plan import plan_launch


def test_arguments_become_typed_parameters_over_the_config_file(tmp_path):
    config = tmp_path / "robot.yaml"
    config.write_text("detector:\n  ros__parameters: {samples: 5, seed: 3, classes: []}\n")
    arguments = {"config": str(config), "seed": "4", "weights": "123", "model": "", "rviz": "true"}
    assert plan_launch(arguments | {"use_sim_time": "True"}).parameters == {
        "samples": 5,
        "seed": 4,
        "weights": "123",
        "use_sim_time": True,
    }


def test_topics_go_to_their_cameras_and_rviz_shows_the_first():
    plan = plan_launch({"cameras": "left,right", "image": "/a/raw/compressed, /b/raw"})
    assert plan.remappings == [("left/image", "/a/raw/compressed"), ("right/image", "/b/raw")]
    assert dict(plan.rviz_remappings)["/view/markers"] == "left/view/markers"


def test_rviz_starts_in_the_frame_that_the_node_offers():
    assert plan_launch({}, "/replay").fixed_frame == "replay/augpod_view"
    assert plan_launch({"cameras": "left,right"}, "/").fixed_frame == "left/augpod_view"
    assert plan_launch({"fixed_frame": "map"}).fixed_frame == "map"


def test_only_our_own_section_of_the_config_applies(tmp_path):
    config = tmp_path / "robot.yaml"
    config.write_text(
        "/front/**:\n  ros__parameters: {model: detr, score_threshold: 0.5}\n"
        "/rear/**:\n  ros__parameters: {model: fcos, score_threshold: 0.9, classes: [person]}\n"
    )
    arguments = {"config": str(config)}
    assert plan_launch(arguments, "/front").parameters == {"model": "detr", "score_threshold": 0.5}
    with pytest.raises(InputError, match=r"no section is for /side/detector; it has /front/\*\*"):
        plan_launch(arguments, "/side")


def test_every_topic_in_the_rviz_file_is_remapped():
    layout = yaml.safe_load(project_path("config/detector.rviz").read_text())
    displays = layout["Visualization Manager"]["Displays"]
    topics = {display["Topic"]["Value"] for display in displays if "Topic" in display}
    assert topics | {"/view/camera_info"} == dict(plan_launch({}).rviz_remappings).keys()
    options = layout["Visualization Manager"]["Global Options"]
    assert options["Fixed Frame"] == plan_launch({}).fixed_frame


@pytest.mark.parametrize(
    ("arguments", "words"),
    [({"image": "/a,/b"}, "2 topics for 1 cameras"), ({"gamma": "2"}, "gamma must be")],
)
def test_bad_arguments_are_refused_before_anything_starts(arguments, words):
    with pytest.raises(InputError, match=words):
        plan_launch(arguments)
