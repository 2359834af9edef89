"""Being a good guest in a robot's launch file: take only what is passed, and leave nothing."""

import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions

from augpod_ros.errors import InputError, suggestion
from augpod_ros.ros.launch.plan import is_on
from augpod_ros.ros.logs import describe
from launch import Action, LaunchContext, LaunchDescription

Start = Callable[[LaunchContext, dict[str, str], bool], list[Action]]

logger = get_logger("augpod_ros")


def launch_description(
    file: str, descriptions: Mapping[str, str], start: Start
) -> LaunchDescription:
    """`start` gets every described argument, empty unless given, and whether we run alone."""

    def guarded(context: LaunchContext) -> list[Action]:
        alone = _is_outermost(file)
        try:
            return start(context, _arguments(context, descriptions, alone), alone)
        except Exception as error:
            if alone:
                raise
            logger.error(f"the detector is not started: {describe(error)}")
            return []

    # Declared only for --show-args. The group keeps their defaults from later includes.
    declarations = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in descriptions.items()
    ]
    return LaunchDescription([GroupAction(declarations), OpaqueFunction(function=guarded)])


def _is_outermost(file: str) -> bool:
    """Whether `ros2 launch` names this file, by its package or by its path."""
    path = Path(file).resolve()
    return {"augpod_ros", Path(file).name} <= set(sys.argv) or any(
        word.endswith(".py") and Path(word).resolve() == path for word in sys.argv
    )


def _arguments(context: LaunchContext, known: Mapping[str, str], alone: bool) -> dict[str, str]:
    configurations, passed = context.launch_configurations, _passed_names(context)
    for name in passed:
        if name not in known and not name.startswith("launch-prefix"):
            problem = f"unknown argument '{name}'; {suggestion(name, known, 'see --show-args')}"
            if alone:
                raise InputError(problem)
            logger.warning(problem)  # a parent may pass on all of its own
    arguments = {name: configurations[name] if name in passed else "" for name in known}
    if arguments.get("use_sim_time") == "":
        with suppress(InputError):  # the one name that means the same in every launch file
            arguments["use_sim_time"] = "true" * is_on(configurations, "use_sim_time")
    return arguments


def _passed_names(context: LaunchContext) -> list[str]:
    """The arguments of the include that is running us. `ros2 launch` uses an include too.

    Launch puts them in one dictionary with all of the parent's own, and does not say who includes
    a file. But it visits actions recursively, so that include is the nearest one on the stack.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        entity = frame.f_locals.get("entity")
        if isinstance(entity, IncludeLaunchDescription):
            names = (normalize_to_list_of_substitutions(n) for n, _ in entity.launch_arguments)
            return [perform_substitutions(context, name) for name in names]
    return []
