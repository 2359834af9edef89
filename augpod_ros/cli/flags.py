"""Command-line flags derived from declared settings."""

import argparse
from pathlib import Path
from typing import Any

from augpod_ros.common.declared import AUTO, Declared
from augpod_ros.parameter_files import read_config
from augpod_ros.settings import Settings


def add_declared_flags(
    parser: argparse._ActionsContainer, declared: type[Declared], without: tuple[str, ...] = ()
) -> None:
    defaults = declared()
    for name, rule in declared.rules().items():
        if name in without:
            continue
        default = AUTO if getattr(defaults, name) is None else getattr(defaults, name)
        shown = "" if default in ("", ()) else f"; default {default}"
        options: dict[str, Any] = {"metavar": rule.kind.__name__.upper()}
        if rule.kind is bool:
            options |= {"nargs": "?", "const": True}
        elif rule.kind is tuple:
            options = {"metavar": "A,B"}
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            default=argparse.SUPPRESS,
            help=f"{rule.description} ({rule.expected}{shown})".replace("%", "%%"),
            **options,
        )


def given_flags(arguments: argparse.Namespace, declared: type[Declared]) -> dict[str, Any]:
    """The values of those declared flags that the user typed."""
    return {name: getattr(arguments, name) for name in declared.rules() if name in arguments}


def add_detector_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("detector")
    group.add_argument(
        "--config", type=Path, metavar="FILE", help="The node's YAML file. Flags override it."
    )
    group.add_argument("--namespace", help="Read --config as the node in this ROS namespace would.")
    add_declared_flags(group, Settings)


def detector_settings(arguments: argparse.Namespace) -> Settings:
    base = read_config(arguments.config, arguments.namespace) if arguments.config else Settings()
    return base.updated(given_flags(arguments, Settings))
