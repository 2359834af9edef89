"""Which of a bag's topics belong to which camera. Only their names and first messages tell."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import Any

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.reader import Bag
from augpod_ros.formats.bags.types import Topic
from augpod_ros.formats.codecs.stream import VIDEO_TYPES
from augpod_ros.formats.core import messages
from augpod_ros.formats.core.encodings import is_depth

_PICTURE_TYPES = (messages.IMAGE, messages.COMPRESSED_IMAGE, *VIDEO_TYPES)
_OUR_PICTURES = re.compile(r"annotated_image|(mask|instance)[^/]*(/compressed)?$")
_NOT_DEPTH = re.compile(r"infra|[/_]ir(/|_|$)|confidence|disparity", re.IGNORECASE)
_LOOKS_LIKE_A_CAMERA = re.compile(
    r"(?i)(?!.*(marker|annot|info|meta|stat)).*(image|video|h26[45]|theora)"
)
_SAMPLED_MESSAGES = 10


class Cameras:
    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        self.pictures = bag.topics(*_PICTURE_TYPES)
        depths = [topic for topic in self.pictures if self._holds_depth(topic)]
        self.depths = [topic for topic in depths if not _NOT_DEPTH.search(topic.name)]
        others = (topic for topic in self.pictures if topic not in depths)
        self.colours = [topic for topic in others if not _OUR_PICTURES.search(topic.name)]

    def choose(self, name: str | None) -> Topic | None:
        topics = self.pictures if name else self.colours
        return self._bag.choose(topics, name, "image", "--image-topic")

    def foreign(self) -> list[Topic]:
        """Topics that seem to hold pictures, in a type that we cannot read."""
        others = (topic for topic in self._bag.counts if topic.type not in _PICTURE_TYPES)
        return [topic for topic in others if _LOOKS_LIKE_A_CAMERA.match(topic.type)]

    def beside(self, image: Topic, topics: list[Topic], or_depth: bool = False) -> list[Topic]:
        """Those nearest to the image, unless they are nearer to another camera (`or_depth`)."""
        rivals = [*self.colours, *self.depths] if or_depth else self.colours
        own = [t for t in topics if all(_shared(t, image) >= _shared(t, rival) for rival in rivals)]
        return nearest(own, image)

    def _holds_depth(self, topic: Topic) -> bool:
        for message in first_messages(self._bag, topic):
            kind = getattr(message, "encoding", "") or getattr(message, "format", "")
            return is_depth(message) or (
                kind.startswith("mono16") and "depth" in topic.name.lower()
            )
        return False


def first_messages(bag: Bag, topic: Topic) -> Iterator[Any]:
    """A few, since a camera that is just starting may send empty ones."""
    for raw in islice(bag.raw_messages(topic), _SAMPLED_MESSAGES):
        with suppress(InputError):
            yield bag.decode(topic, raw)


def nearest(topics: list[Topic], image: Topic) -> list[Topic]:
    """Those that share the longest namespace with the image topic."""
    longest = max((_shared(topic, image) for topic in topics), default=0)
    return [topic for topic in topics if _shared(topic, image) == longest]


def _shared(first: Topic, second: Topic) -> int:
    parts = (topic.name.strip("/").split("/") for topic in (first, second))
    return sum(takewhile(bool, map(str.__eq__, *parts)))
