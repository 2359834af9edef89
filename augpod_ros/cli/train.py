"""augpod train: a recipe, flags over it, and a folder for the results."""

import argparse
from pathlib import Path

from augpod_ros.cli.flags import add_declared_flags, given_flags
from augpod_ros.errors import InputError
from augpod_ros.models.architecture import Architecture
from augpod_ros.training.recipe import (
    IMPLIED_BY_RECIPE,
    PATH_LISTS,
    RUN_RECIPE,
    Recipe,
    read_recipe,
    shipped_recipes,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recipe",
        nargs="?",
        metavar="RECIPE",
        help=f"A YAML file, or one of: {', '.join(shipped_recipes())}. Flags override it. "
        "Default: finetune, or with --resume the run's own.",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="The run's folder.")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="Continue the run in DIR.")
    existing.add_argument("--overwrite", action="store_true", help="Replace the run in DIR.")

    group = parser.add_argument_group("training", "Defaults hold where the recipe says nothing.")
    for name in PATH_LISTS:
        group.add_argument(
            f"--{name.replace('_', '-')}",
            action="extend",
            nargs="+",
            default=argparse.SUPPRESS,
            metavar="PATH",
            help=Recipe.rules()[name].description,
        )
    add_declared_flags(group, Recipe, without=PATH_LISTS)
    group = parser.add_argument_group("network", "Starting weights bring their own defaults.")
    add_declared_flags(group, Architecture, without=IMPLIED_BY_RECIPE)


def run(arguments: argparse.Namespace) -> None:
    source = arguments.recipe or "finetune"
    if arguments.resume and not arguments.recipe:
        source = arguments.out / RUN_RECIPE
        if not source.is_file():
            raise InputError(f"{arguments.out}: there is no run to resume")
    flags = given_flags(arguments, Recipe) | given_flags(arguments, Architecture)
    recipe = read_recipe(source).with_values(flags)

    from augpod_ros.training.run import train

    train(recipe, arguments.out, resume=arguments.resume, overwrite=arguments.overwrite)
