"""Reading users' XML files."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import read_bytes


def read_xml(path: Path | str) -> Element:
    with _content(path) as content:
        return ElementTree.fromstring(content)


def closing_elements(path: Path) -> Iterator[Element]:
    """Each element as it ends, so that the caller can clear those it is done with."""
    with _content(path) as content:
        for _, element in ElementTree.iterparse(BytesIO(content)):
            yield element


def text_of(element: Element, tag: str) -> str:
    return (element.findtext(tag) or "").strip()


@contextmanager
def _content(path: Path | str) -> Iterator[bytes]:
    content = read_bytes(path)
    # Entities can only be declared there. Without its zeros, UTF-16 spells it as ASCII does.
    if b"<!DOCTYPE" in content.replace(b"\0", b""):
        raise InputError("it has a DOCTYPE, whose entities are never expanded; remove it")
    try:
        yield content.lstrip()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"not valid XML: {error}") from error
