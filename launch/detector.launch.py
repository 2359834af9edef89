"""ros2 launch augpod_ros detector.launch.py image:=/camera/image_raw [rviz:=true] [model:=...]"""

from augpod_ros.ros.launch import actions as launching
from augpod_ros.ros.launch.including import launch_description
from augpod_ros.ros.launch.plan import INPUT_TOPICS

ARGUMENTS = {
    **INPUT_TOPICS,
    "namespace": "The namespace of the node and its topics.",
    "use_sim_time": "true: follow /clock.",
    **launching.COMMON_ARGUMENTS,
}


def start(context, arguments, alone):
    on_exit = launching.restart_unless_misconfigured(alone)
    return launching.detector_actions(context, arguments, arguments["namespace"], on_exit)


def generate_launch_description():
    return launch_description(__file__, ARGUMENTS, start)
