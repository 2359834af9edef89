"""The syntax of ROS parameter files, as rcl reads it. That is not quite YAML's."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from augpod_ros.errors import InputError

Sections = dict[str, dict[str, Any]]  # by node name, which may hold wildcards

_MARK = "ros__parameters"
_NODE_NAME = re.compile(r"(/([A-Za-z_]\w*|\*\*?))+", re.ASCII)
_BOOLEANS = {
    spelling: value
    for value, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_INTEGERS = {16: r"[-+]?0[xX][0-9a-fA-F]+", 8: r"[-+]?0[0-7]*", 10: r"[-+]?[1-9][0-9]{0,17}"}
_FLOAT = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|\.?(inf|nan)|infinity)", re.I | re.A)


class _Loader(yaml.BaseLoader):
    """Leaves values untagged unless the file tags them."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        return ""


def compose(text: bytes) -> list[yaml.Node]:
    return list(yaml.compose_all(text, _Loader))


def parse_sections(documents: Iterable[yaml.Node]) -> Sections:
    """In the order in which they apply: that in which their names first appear."""
    sections: Sections = {}
    seen: set[yaml.Node] = set()

    def entries(node: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
        if not isinstance(node, yaml.MappingNode):
            raise _fault(node, f"a value outside {_MARK}; check its indentation")
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode) or not key.value:
                raise _fault(key, "expected a name")
            yield key.value, once(value)

    def once(node: yaml.Node) -> yaml.Node:
        if node in seen:
            raise _fault(node, "ROS takes no aliases, and this value has one")
        seen.add(node)
        return node

    def read_nodes(tree: yaml.Node, path: str) -> None:
        for key, value in entries(tree):
            if key != _MARK:
                if not isinstance(value, yaml.MappingNode):
                    raise _fault(value, f"'{key}' is not under {_MARK}; check its indentation")
                read_nodes(value, f"{path.removesuffix('/')}/{key}" if path else key)
            elif _NODE_NAME.fullmatch(absolute(path)):
                read_values(value, "", sections.setdefault(path, {}))
            else:
                raise _fault(tree, f"{_MARK} needs a node's name above it, not '{path}'")

    def read_values(tree: yaml.Node, prefix: str, values: dict[str, Any]) -> None:
        for key, value in entries(tree):
            if isinstance(value, yaml.MappingNode):
                read_values(value, f"{prefix}{key}.", values)
            elif isinstance(value, yaml.SequenceNode):
                items = values[prefix + key] = [_scalar(once(item)) for item in value.value]
                if len(set(map(type, items))) > 1:
                    raise _fault(value, f"the items of '{key}' are not all of one type")
            else:
                values[prefix + key] = _scalar(value)

    for document in documents:
        read_nodes(document, "")
    return sections


def absolute(name: str) -> str:
    return "/" + name.removeprefix("/")


def applies(section: str, node_name: str) -> bool:
    """`*` stands for one part of the node's full name, and `**` for any number."""
    parts = node_name.split("/")[1:]
    ends = {0}  # how many parts the pattern so far can have used
    for word in absolute(section).split("/")[1:]:
        if word == "**":
            ends = set(range(min(ends), len(parts) + 1)) if ends else ends
        else:
            ends = {end + 1 for end in ends if end < len(parts) and word in ("*", parts[end])}
    return len(parts) in ends


def _scalar(node: yaml.Node) -> bool | int | float | str:
    if not isinstance(node, yaml.ScalarNode):
        raise _fault(node, "a list may hold only plain values")
    text: str = node.value
    if node.style in ("'", '"') or node.tag.endswith(":str"):
        return text
    if not text:
        raise _fault(node, 'a value is missing; write "" for none')
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    for base, pattern in _INTEGERS.items():
        if re.fullmatch(pattern, text):
            return int(text, base)
    if _FLOAT.fullmatch(text):
        return float(re.sub(r"\.(?=[iInN])", "", text))
    return text


def _fault(node: yaml.Node, problem: str) -> InputError:
    return InputError(f"line {node.start_mark.line + 1}: {problem}")
