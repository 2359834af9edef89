"""The `augpod` entry point. A command's module is imported only when it is asked for."""

import argparse
import importlib
import logging
import re
import sys
from collections.abc import Sequence

from augpod_ros.errors import InputError, suggestion

# Each is a module here with add_arguments(parser) and run(arguments).
COMMANDS = {
    "demo": "replay an embedded drive through the node, score it and write a report",
    "detect": "detect objects in an image, folder, video, dataset or bag",
    "eval": "score detections by PDQ",
    "replay": "play a bag through the live node and score what it publishes",
    "pack": "turn labelled images into a bag",
    "unpack": "turn a bag into images and a COCO file to label",
    "calibrate": "fit true covariances and label probabilities from labelled frames",
    "train": "train or fine-tune a detector",
    "render": "render labelled virtual rooms",
    "bench": "time the detector on this machine",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="augpod", description="Object detection with uncertainty that a robot can act on."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if words[:1] == [name]:
            try:
                module = importlib.import_module(f"augpod_ros.cli.{name}")
            except ModuleNotFoundError as error:
                return _fail(_missing_package(error))
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments, unknown = parser.parse_known_args(words)
    if unknown:
        flags = re.findall(r"--[\w-]+", commands.choices[arguments.command].format_usage())
        hint = suggestion(unknown[0], flags, otherwise="see --help")
        return _fail(f"unknown argument '{unknown[0]}'; {hint}")

    logging.basicConfig(format="augpod: %(message)s")
    logging.getLogger("augpod_ros").setLevel(logging.INFO)
    try:
        arguments.run(arguments)
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ModuleNotFoundError as error:
        return _fail(_missing_package(error))
    except KeyboardInterrupt:
        return 130
    return 0


def _missing_package(error: ModuleNotFoundError) -> str:
    return f"this needs the Python package '{error.name}'; docs/install.md lists the extras"


def _fail(message: str) -> int:
    print(f"augpod: error: {' '.join(message.splitlines())}", file=sys.stderr)
    return 1
