"""Reading users' YAML files."""

from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from augpod_ros.errors import InputError

MAX_YAML_BYTES = 100_000
_MAX_EXPANDED = 10 * MAX_YAML_BYTES  # characters, with each alias written out


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, which YAML parsers otherwise settle silently."""

    def construct_document(self, node: yaml.Node) -> Any:
        _expanded_size(node, {})
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue  # which the base class refuses
            name = key.value
            if name in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{name}' is set twice", problem_mark=key.start_mark
                )
            seen.add(name)
        return super().construct_mapping(node, deep)


def _expanded_size(node: yaml.Node, known: dict[yaml.Node, int]) -> int:
    """Aliases let a few lines stand for gigabytes, which merging or printing would spell out."""
    if node not in known:
        known[node] = _MAX_EXPANDED  # for a node that holds itself
        if isinstance(node, yaml.ScalarNode):
            known[node] = 1 + len(node.value)
        else:
            is_mapping = isinstance(node, yaml.MappingNode)
            parts = chain.from_iterable(node.value) if is_mapping else node.value
            known[node] = 1 + sum(_expanded_size(part, known) for part in parts)
        if known[node] > _MAX_EXPANDED:
            raise yaml.YAMLError(f"its aliases expand past the limit of {_MAX_EXPANDED} characters")
    return known[node]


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
