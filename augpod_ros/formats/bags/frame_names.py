"""The topic in which a bag of ours remembers the dataset that its frames came from."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace

from augpod_ros.formats.bags.reader import Bag
from augpod_ros.formats.bags.types import Topic
from augpod_ros.formats.core.documents import (
    FORMAT_VERSION,
    VERSION_KEY,
    check_version,
    located,
    to_json,
)
from augpod_ros.frames import Frame
from augpod_ros.truth import Truth

TRUTH_TOPIC = "/ground_truth"
NAMES_TOPIC = Topic("/augpod/frame_names", "std_msgs/msg/String")


def describe(frame: Frame, stamp_ns: int, categories: Mapping[int | str, str]) -> str:
    fields = {VERSION_KEY: FORMAT_VERSION, "stamp_ns": stamp_ns, "name": frame.name}
    fields |= {"image_id": frame.image_id, "sequence": frame.sequence}
    # GroundTruthObject has no field for these, and a new one would break recorded bags.
    track_ids = [item.track_id for item in frame.truth.objects] if frame.truth else []
    if any(number is not None for number in track_ids):
        fields["track_ids"] = [None if number is None else int(number) for number in track_ids]
    return to_json(fields | {"categories": list(categories.items())} if categories else fields)


def descriptions(bag: Bag) -> Iterator[tuple[int, bytes]]:
    for raw in bag.raw_messages(NAMES_TOPIC):
        with located(f"{bag.path}: {NAMES_TOPIC.name}"):
            text = bag.decode(NAMES_TOPIC, raw).data
            fields = json.loads(text)
            check_version(fields)
            stamp = int(fields["stamp_ns"])
        yield stamp, text.encode()


def described(frame: Frame, description: bytes) -> Frame:
    fields = json.loads(description)
    return replace(
        frame,
        name=str(fields.get("name", frame.name)),
        image_id=fields.get("image_id"),
        sequence=str(fields.get("sequence", "")),
    )


def with_track_ids(truth: Truth, description: bytes) -> Truth:
    numbers = json.loads(description).get("track_ids", ())
    if len(numbers) != len(truth.objects):
        return truth
    objects = (
        replace(item, track_id=None if number is None else int(number))
        for item, number in zip(truth.objects, numbers, strict=True)
    )
    return replace(truth, objects=tuple(objects))


def stored_categories(bag: Bag) -> dict[int | str, str]:
    """The dataset's COCO categories, which the first message holds."""
    _, description = next(descriptions(bag), (0, b"{}"))
    with located(f"{bag.path}: {NAMES_TOPIC.name}"):
        return dict(json.loads(description).get("categories", ()))
