"""Reading users' YAML files."""

from pathlib import Path
from typing import Any

import yaml

from augpod_ros.errors import InputError

MAX_YAML_BYTES = 100_000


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
