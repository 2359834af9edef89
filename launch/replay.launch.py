"""ros2 launch augpod_ros replay.launch.py bag:=BAG [rviz:=true]: play a bag, then print PDQ."""

from pathlib import Path

from launch.actions import ExecuteProcess
from launch_ros.substitutions import ExecutableInPackage

from augpod_ros.common.paths import DEMO_DRIVE
from augpod_ros.ros.environment import large_image_profile
from augpod_ros.ros.launch import actions as launching
from augpod_ros.ros.launch.including import launch_description
from augpod_ros.ros.launch.plan import is_on

NAMESPACE = "replay"  # apart from a robot's own camera and detector
REPLAY_FLAGS = {
    "truth": "The labels, if the bag has none.",
    "image_topic": "The bag's image topic, if it has several.",
    "report": "Also write an HTML report to this file.",
}
ARGUMENTS = {
    "bag": "The bag to play. Empty: the demo's drive, with maskrcnn-tiny by default.",
    **REPLAY_FLAGS,
    **{n: d for n, d in launching.COMMON_ARGUMENTS.items() if n not in ("cameras", "autostart")},
}


def start(context, arguments, alone):
    if not any(arguments[name] for name in ("bag", "model", "weights", "config")):
        arguments["model"] = "maskrcnn-tiny"
    bag = Path(arguments["bag"] or DEMO_DRIVE).expanduser()
    flags = [
        f"--{name.replace('_', '-')}={arguments[name]}" for name in REPLAY_FLAGS if arguments[name]
    ]
    if is_on(arguments, "rviz"):
        flags.append("--paced")
    # The launch ends when the node does, so the player can wait out a long download.
    flags += [f"--running={launching.full_namespace(context, NAMESPACE)}", "--wait=inf"]
    processes = []
    stop = launching.stop(processes, alone)
    command = ExecutableInPackage("augpod", "augpod_ros").perform(context)
    player = ExecuteProcess(
        cmd=[command, "replay", str(bag), *flags],
        additional_env=large_image_profile(context.environment),
        output="screen",
        output_format="{line}",
        on_exit=stop,
    )
    processes += [*launching.detector_actions(context, arguments, NAMESPACE, stop), player]
    return processes


def generate_launch_description():
    return launch_description(__file__, ARGUMENTS, start)
