"""The processes that both launch files start."""

from collections.abc import Callable, Mapping
from typing import Any

from launch.actions import EmitEvent, ExecuteProcess, Shutdown, TimerAction
from launch.events.process import ShutdownProcess
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage
from launch_ros.utilities import make_namespace_absolute, prefix_namespace
from rclpy.validate_namespace import validate_namespace

from augpod_ros.common.importing import MISCONFIGURED
from augpod_ros.common.paths import project_path
from augpod_ros.parameter_files import NODE_NAME, RULES
from augpod_ros.ros.environment import large_image_profile
from augpod_ros.ros.launch.including import logger
from augpod_ros.ros.launch.plan import LaunchPlan, is_on, plan_launch
from launch import Action, LaunchContext

OnExit = Callable[[Any, LaunchContext], Action | None]

COMMON_ARGUMENTS = {
    "config": "A YAML file of parameters. Arguments override it.",
    "rviz": "true: also start RViz.",
    "fixed_frame": "RViz's fixed frame. Empty: base_link if TF has it, else the camera, upright.",
    **{name: f"{rule.description} ({rule.expected})" for name, rule in RULES.items()},
}
_RESTART_SECONDS = 2.0
_PROCESS = {"output": "screen", "sigterm_timeout": "30"}  # it finishes the frame that it is on


def full_namespace(context: LaunchContext, namespace: str) -> str:
    """With what a parent has pushed in front of it."""
    pushed = context.launch_configurations.get("ros_namespace")
    full: str = make_namespace_absolute(prefix_namespace(pushed, namespace or None) or "/")
    validate_namespace(full)
    return full


def detector_actions(
    context: LaunchContext, arguments: Mapping[str, str], namespace: str, on_exit: OnExit
) -> list[Action]:
    """The node, and RViz if it is asked for.

    What would raise once they are visited, and so end a parent's launch, is tried here.
    """
    plan = plan_launch(arguments, full_namespace(context, namespace))
    shared = {
        "namespace": namespace or None,
        "additional_env": large_image_profile(context.environment),
    }
    node = Node(
        executable=ExecutableInPackage("detector_node", "augpod_ros").perform(context),
        name=NODE_NAME,
        parameters=[plan.parameters] if plan.parameters else None,
        remappings=plan.remappings,
        on_exit=on_exit,
        **shared,
        **_PROCESS,
    )
    return [node, *(_rviz(context, plan, shared) if is_on(arguments, "rviz") else [])]


def restart_unless_misconfigured(alone: bool) -> OnExit:
    """Launch's own `respawn` cannot look at the exit status."""

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        if context.is_shutdown:
            return None
        if event.returncode == MISCONFIGURED:
            reason = "the detector cannot start with these settings"
            logger.error(f"{reason}, so it is not started again")
            return Shutdown(reason=reason) if alone else None
        # The finished command line still has the namespace, remappings and prefix of its scope.
        again = ExecuteProcess(
            cmd=event.cmd, cwd=event.cwd, env=event.env, prefix="", on_exit=on_exit, **_PROCESS
        )
        return TimerAction(period=_RESTART_SECONDS, actions=[again])

    return on_exit


def stop(processes: list[Action], alone: bool) -> OnExit:
    """Ends the launch, or in a parent's launch only these processes."""
    ours = ShutdownProcess(process_matcher=lambda action: action in processes)
    return lambda event, context: Shutdown() if alone else EmitEvent(event=ours)


def _rviz(context: LaunchContext, plan: LaunchPlan, shared: Mapping[str, Any]) -> list[Action]:
    try:
        executable = ExecutableInPackage("rviz2", "rviz2").perform(context)
    except KeyError:  # ament's PackageNotFoundError
        logger.error("rviz2 is not installed, so the detector starts without it")
        return []
    clock = {name: value for name, value in plan.parameters.items() if name == "use_sim_time"}
    return [
        Node(
            executable=executable,
            arguments=["-d", str(project_path("config/detector.rviz")), "-f", plan.fixed_frame],
            parameters=[clock] if clock else None,
            remappings=plan.rviz_remappings,
            **shared,
        )
    ]
