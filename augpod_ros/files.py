"""Reading users' settings files, and writing outputs so that a failure loses nothing."""

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from augpod_ros.errors import InputError

PACKAGE_DATA = Path(__file__).parent / "data"
DEMO_DRIVE = PACKAGE_DATA / "drive"
MAX_YAML_BYTES = 100_000


def project_path(relative: str) -> Path:
    """A path under config/, msg/ or compat/. Installs copy those folders into the package."""
    package = Path(__file__).parent
    return (package / "share" if (package / "share").is_dir() else package.parent) / relative


@contextmanager
def errors_naming(target: Path) -> Iterator[None]:
    """A full disk is otherwise reported without a file, or with a temporary one."""
    try:
        yield
    except OSError as error:
        if error.filename and error.errno != errno.ENOSPC:
            raise
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a path at which to create a file or folder; it becomes `target` only on success.

    The staged path has the target's name. A file replaces a file; a folder with content is
    never replaced.
    """
    with errors_naming(target):
        target = target.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
            staged = Path(scratch) / target.name
            yield staged
            staged.replace(target)


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, which YAML parsers otherwise settle silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = str(key.value)
            if name in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{name}' is set twice", problem_mark=key.start_mark
                )
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_yaml_mapping(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return parse_yaml_mapping(file.read(MAX_YAML_BYTES + 1), str(path))


def parse_yaml_mapping(text: bytes, source: str) -> dict[str, Any]:
    if len(text) > MAX_YAML_BYTES:
        raise InputError(f"{source}: larger than the limit of {MAX_YAML_BYTES} bytes")
    try:
        content = yaml.load(text, _StrictLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{source}: not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict | None):
        raise InputError(f"{source}: expected 'name: value' lines")
    return {str(name): value for name, value in (content or {}).items()}
