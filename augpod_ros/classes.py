"""Class lists, and matching classes by name."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from augpod_ros.common.name_lists import read_names
from augpod_ros.errors import InputError, suggestion


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


# Indexed by COCO category id, as pretrained heads are. An empty name is an unused id.
COCO_SLOTS = _names(
    """, person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light,
    fire hydrant, , stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant,
    bear, zebra, giraffe, , backpack, umbrella, , , handbag, tie, suitcase, frisbee, skis,
    snowboard, sports ball, kite, baseball bat, baseball glove, skateboard, surfboard,
    tennis racket, bottle, , wine glass, cup, fork, knife, spoon, bowl, banana, apple, sandwich,
    orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant, bed, ,
    dining table, , , toilet, , tv, laptop, mouse, remote, keyboard, cell phone, microwave, oven,
    toaster, sink, refrigerator, , book, clock, vase, scissors, teddy bear, hair drier,
    toothbrush"""
)
COCO_CLASSES = tuple(name for name in COCO_SLOTS if name)

# The Probabilistic Object Detection Challenge's 30 classes, in its order.
CHALLENGE_CLASSES = _names(
    """bottle, cup, knife, bowl, wine glass, fork, spoon, banana, apple, orange, cake,
    potted plant, mouse, keyboard, laptop, cell phone, book, clock, chair, dining table, couch,
    bed, toilet, television, microwave, toaster, refrigerator, oven, sink, person"""
)

BACKGROUND = "none"
_SYNONYMS = {
    "background": BACKGROUND,
    "bg": BACKGROUND,
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "television": "tv",
    "tvmonitor": "tv",
    "computermonitor": "tv",
}


def listed_classes(given: str) -> tuple[str, ...]:
    """By class id, with '' for an unused one, from 'A,B,C', a file, 'coco' or 'coco91'.

    The file has a name on each line, or is a YOLO dataset's YAML.
    """
    if known := {"coco": COCO_CLASSES, "coco91": COCO_SLOTS}.get(given.lower()):
        return known
    if "," not in given and (Path(given).suffix or Path(given).is_file()):
        return tuple(read_names(Path(given)))
    return _names(given)


def spelling_key(name: str) -> str:
    """Equal for two spellings of one name: case, Unicode form, spaces, '_' and '-' aside."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(folded.replace("_", " ").replace("-", " ").split())


@lru_cache(maxsize=4096)
def class_key(name: str) -> str:
    """Equal for two names of one class: their spelling and known synonyms are ignored."""
    key = spelling_key(name)
    return _SYNONYMS.get(key, key)


def settled_names(listed: Iterable[str], used: Collection[str]) -> dict[str, str]:
    """The name to use for each class of a dataset that may list one class twice.

    Two spellings are one class, unless they are single letters. Two synonyms are one class unless
    both are `used` by objects. A name that is used stands for the rest.
    """
    names = list(dict.fromkeys(listed))
    by_spelling: dict[str, str] = {}
    by_class: dict[str, str] = {}
    settled = {}
    for name in sorted(names, key=lambda name: name not in used):
        if name in used:
            by_class.setdefault(class_key(name), name)
            spelling = name if len(name) == 1 else spelling_key(name)
            settled[name] = by_spelling.setdefault(spelling, name)
        else:
            settled[name] = name if len(name) == 1 else by_class.setdefault(class_key(name), name)
    return {name: settled[name] for name in names}


def find_classes(wanted: Sequence[str], available: Sequence[str]) -> list[int]:
    """The index in `available` of each wanted class."""
    index_of = {class_key(name): index for index, name in enumerate(available)}
    for name in wanted:
        if class_key(name) not in index_of:
            raise InputError(f"unknown class '{name}'; {suggestion(name, available)}")
    return [index_of[class_key(name)] for name in wanted]
