"""The `augpod` entry point. A command's module is imported only when it is asked for."""

import argparse
import importlib
import logging
import re
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from augpod_ros.common.importing import MISCONFIGURED, BrokenInstall, explained_imports
from augpod_ros.common.terminal import printable
from augpod_ros.errors import InputError, suggestion

# Each is a module here with add_arguments(parser) and run(arguments).
COMMANDS = {
    "demo": "replay an embedded drive through the node, score it and write a report",
    "detect": "detect objects in an image, folder, video, dataset or bag",
    "track": "follow objects through a video, bag or MOTChallenge folder",
    "eval": "score detections by PDQ",
    "replay": "play a bag through the live node and score what it publishes",
    "pack": "turn labelled images into a bag",
    "unpack": "turn a bag into images and a COCO file to label",
    "calibrate": "fit true covariances and label probabilities from labelled frames",
    "export": "write a detector as one ONNX file, which runs without torch",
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
            command.register("action", None, _Once)
            try:
                with explained_imports():
                    module = importlib.import_module(f"augpod_ros.cli.{name}")
                    module.add_arguments(command)
            except BrokenInstall as error:
                return _fail(str(error), MISCONFIGURED)
            command.set_defaults(run=module.run)
    try:
        arguments, unknown = parser.parse_known_args(words)
    except InputError as error:
        return _fail(str(error))
    if unknown:
        flags = re.findall(r"--[\w-]+", commands.choices[arguments.command].format_usage())
        hint = suggestion(unknown[0], flags, otherwise="see --help")
        return _fail(f"unknown argument '{unknown[0]}'; {hint}")

    handler = logging.StreamHandler()
    handler.setFormatter(_PlainLines("augpod: %(message)s"))
    handler.addFilter(_NewWarnings())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("augpod_ros").setLevel(logging.INFO)
    try:
        with _ending_tidily(), explained_imports():
            arguments.run(arguments)
    except BrokenInstall as error:
        return _fail(str(error), MISCONFIGURED)
    except InputError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except KeyboardInterrupt as interruption:
        return 128 + (interruption.args[0] if type(interruption) is _Ended else signal.SIGINT)
    return 0


class _Once(argparse.Action):
    """Refuses a second file, topic or name, of which argparse would silently use only the last."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: Any = None) -> None:
        first = vars(namespace).setdefault("_given", {}).setdefault(self.dest, values)
        # Scripts override a number or a switch by repeating it, and nothing is left out by that.
        if first != values and self.metavar not in ("INT", "FLOAT", "BOOL"):
            raise InputError(
                f"{option_string} is given twice ('{first}' and '{values}'), but takes one value"
            )
        setattr(namespace, self.dest, values)


class _PlainLines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


class _NewWarnings(logging.Filter):
    """Frames may be gone through several times, and each pass would warn again."""

    def __init__(self) -> None:
        super().__init__()
        self._given: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._given
        if record.levelno >= logging.WARNING:
            self._given.add(record.getMessage())
        return is_new


class _Ended(KeyboardInterrupt):
    """By the signal whose number it holds."""


@contextmanager
def _ending_tidily() -> Iterator[None]:
    """`kill` and a closed terminal unwind as Ctrl-C does, which removes unfinished outputs."""

    def end(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_IGN)  # `timeout` sends it twice
        raise _Ended(number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if is_main and signal.getsignal(number) == signal.SIG_DFL  # nohup ignores one
    ]
    for number in numbers:
        signal.signal(number, end)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _fail(message: str, status: int = 1) -> int:
    print(f"augpod: error: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    return status
