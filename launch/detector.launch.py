"""ros2 launch augpod_ros detector.launch.py image:=/camera/image_raw [rviz:=true] [model:=...]"""

from launch.actions import OpaqueFunction

from augpod_ros.ros.launch import actions as launching
from augpod_ros.ros.launch.plan import INPUT_TOPICS
from launch import LaunchDescription

ARGUMENTS = {
    **INPUT_TOPICS,
    "namespace": "The namespace of the node and its topics.",
    "use_sim_time": "true: follow /clock.",
    **launching.COMMON_ARGUMENTS,
}


def start(context):
    arguments = launching.read_arguments(context, ARGUMENTS, __file__)
    return launching.detector_actions(
        context,
        arguments,
        arguments["namespace"],
        respawn=True,
        respawn_delay=2.0,
        # Never stop a robot's launch file that merely includes this one.
        on_exit=launching.stop_if_misconfigured if launching.is_outermost(__file__) else None,
    )


def generate_launch_description():
    return LaunchDescription([*launching.declare(ARGUMENTS), OpaqueFunction(function=start)])
