"""JSON and text files, and errors that say where in a file the fault lies."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from augpod_ros.errors import InputError

MAX_FILE_BYTES = 2_000_000_000
# Of what we add to other people's formats: keys in JSON files, and the frame names in a bag.
FORMAT_VERSION = 1
VERSION_KEY = "augpod_format"


@contextmanager
def located(place: object) -> Iterator[None]:
    """Name `place` in any error about the content that is being taken apart."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{place}: "):
            raise
        raise type(error)(f"{place}: {error}") from error
    except KeyError as error:
        raise InputError(f"{place}: {error} is missing") from error
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"{place}: malformed content ({error})") from error


def read_bytes(path: Path | str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 10**9} GB")
        return file.read()


def read_lines(path: Path | str) -> list[str]:
    try:
        return read_bytes(path).decode("utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text") from error


def read_json(path: Path | str) -> Any:
    content = read_bytes(path)
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from error


def check_version(fields: object) -> None:
    version = fields.get(VERSION_KEY, 1) if isinstance(fields, dict) else 1
    if int(version) > FORMAT_VERSION:
        raise InputError(
            f"written in format {version} by a newer augpod_ros; this one reads up to "
            f"{FORMAT_VERSION}"
        )


def id_key(value: object) -> str:
    """Equal for 7, 7.0 and '7': tools disagree about the type of an id, even within a file."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def to_json(content: object) -> str:
    return json.dumps(content, separators=(",", ":"), allow_nan=False)
