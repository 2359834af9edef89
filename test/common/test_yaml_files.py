import pytest

from augpod_ros.common.yaml_files import parse_yaml_mapping
from augpod_ros.errors import InputError


def nested(first, template):
    lines = [f"a{n + 1}: &a{n + 1} " + template % ",".join([f"*a{n}"] * 9) for n in range(6)]
    return "\n".join([f"a0: &a0 {first}", *lines, ""])


@pytest.mark.parametrize(
    "text",
    [
        nested("[x, y]", "[%s]") + "? *a6\n: 1",
        nested("[x, y]", "[%s]") + "model: *a6",
        nested("{x: 1}", "{<<: [%s]}"),
        "model: &itself [*itself]",
    ],
    ids=["key", "value", "merge", "loop"],
)
def test_aliases_cannot_stand_for_more_than_the_limit(text):
    with pytest.raises(InputError, match="aliases expand past the limit"):
        parse_yaml_mapping(text.encode(), "bomb.yaml")


def test_ordinary_aliases_and_merges_work():
    read = parse_yaml_mapping(b"a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}\nc: *a", "fine.yaml")
    assert read == {"a": {"x": 1, "y": 1}, "b": {"x": 1, "y": 2}, "c": {"x": 1, "y": 1}}
