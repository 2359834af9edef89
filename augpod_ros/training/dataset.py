"""The labelled frames of a run. Labels stay in memory and pictures on disk."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from augpod_ros.classes import BACKGROUND, class_key
from augpod_ros.common.progress import with_progress
from augpod_ros.errors import InputError
from augpod_ros.formats.core.frame_source import DamagedFrame
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.formats.core.label_sets import listing
from augpod_ros.formats.decoding import without_odd_files
from augpod_ros.formats.sources import label_sets, open_frames
from augpod_ros.frames import Frame
from augpod_ros.training.recipe import Recipe
from augpod_ros.training.spool import Spool
from augpod_ros.truth import Truth

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    class_names: tuple[str, ...]
    training: list[Frame]
    validation: list[Frame]

    def fingerprint(self) -> str:
        """Changes with the frames, their order or their boxes, but not when the files move."""
        digest = hashlib.sha256(repr(self.class_names).encode())
        for frame in (*self.training, *self.validation):
            labels = [(item.class_name, item.box) for item in truth_of(frame).objects]
            digest.update(repr((frame.name, labels)).encode())
        return digest.hexdigest()


def truth_of(frame: Frame) -> Truth:
    assert frame.truth is not None, "a Dataset holds labelled frames only"
    return frame.truth


def load_dataset(recipe: Recipe, folder: Path) -> Dataset:
    """Join the recipe's datasets by class name. Pictures from bags take room on `folder`'s disk."""
    learnt, scored_on = _parts(recipe)
    spool = Spool(folder)
    training = [_read(part, recipe, spool) for part in learnt]
    validation = [_read(part, recipe, spool) for part in scored_on]
    class_names = _class_names(recipe.classes, [frame for part in training for frame in part])
    generator = np.random.default_rng(0)  # runs with different seeds are scored alike
    if not validation:
        most = max(1, recipe.validation_images // len(training))
        halves = [_hold_out(part, recipe.holdout, most, generator) for part in training]
        training, validation = [half[0] for half in halves], [half[1] for half in halves]
    scored = [frame for part in validation for frame in part]
    chosen = np.sort(generator.permutation(len(scored))[: recipe.validation_images])
    return Dataset(
        class_names,
        _keeping_classes([frame for part in training for frame in part], class_names),
        _keeping_classes([scored[index] for index in chosen], class_names),
    )


class _Part(NamedTuple):
    path: Path
    truth: Path | None
    split: str | None


def _parts(recipe: Recipe) -> tuple[list[_Part], list[_Part]]:
    """What to learn from and what to score on. An export's test split is neither."""
    learnt, scored_on = [], []
    for part, splits in _with_splits(recipe.data, recipe.truth, ("train", "trainval")):
        learnt.append(part)
        if part.split == "train" and "val" in splits and not recipe.validation:
            scored_on.append(part._replace(split="val"))
    given = _with_splits(recipe.validation, recipe.validation_truth, ("val",))
    return learnt, scored_on + [part for part, _ in given]


def _with_splits(
    paths: Sequence[str], truths: Sequence[str], wanted: tuple[str, ...]
) -> Iterator[tuple[_Part, list[str]]]:
    for name, labels in zip_longest(paths, truths):
        path, truth = Path(name).expanduser(), Path(labels).expanduser() if labels else None
        sets = label_sets(truth or path)
        splits = [one.split for one in sets] if len(sets) > 1 else []
        split = next((split for split in wanted if splits.count(split) == 1), None)
        if splits and split is None:
            raise InputError(
                f"{truth or path}: has no one {wanted[0]} split among {listing(sets)}; give the "
                "paths of those to use"
            )
        if unused := [one for one in sets if splits and one.split not in (split, "train", "val")]:
            logger.info("not using %s", listing(unused))
        yield _Part(path, truth, split), splits


def _read(part: _Part, recipe: Recipe, spool: Spool) -> list[Frame]:
    path, truth, split = part
    source = open_frames(
        path,
        truth=truth,
        split=split,
        image_topic=recipe.image_topic,
        truth_topic=recipe.truth_topic,
    )
    frames, damaged = [], []
    usable = without_odd_files(source.labelled())  # or a missing one would end the run hours later
    for frame in with_progress(usable, f"Reading {path.name}", source.count):
        if frame.read_image is None:
            raise InputError(f"{path}: there is no picture for {frame.name}")
        if isinstance(frame.read_image, ImageFile):
            frames.append(frame)
            continue
        try:
            frames.append(replace(frame, read_image=spool.keep(frame.read_image())))
        except DamagedFrame as error:
            damaged.append(str(error))
    if not frames:
        raise InputError(f"{path}: {damaged[0]}")
    if damaged:
        logger.warning("%s: %d frames are left out; first: %s", path, len(damaged), damaged[0])
    return frames


def _class_names(wanted: Sequence[str], frames: list[Frame]) -> tuple[str, ...]:
    lists = dict.fromkeys(truth_of(frame).class_names for frame in frames)
    by_key: dict[str, str] = {}
    for name in wanted or [name for names in lists for name in names]:
        by_key.setdefault(class_key(name), name)
    by_key.pop(BACKGROUND, None)
    counts = Counter(
        class_key(item.class_name)
        for frame in frames
        for item in truth_of(frame).objects
        if not item.is_crowd
    )
    unseen = [name for key, name in by_key.items() if not counts[key]]
    if len(unseen) == len(by_key):
        raise InputError(f"the data holds no object of the classes to learn: {', '.join(unseen)}")
    if unseen:
        logger.warning("the data holds no object of these classes: %s", ", ".join(unseen))
    return tuple(by_key.values())


def _hold_out(
    frames: list[Frame], share: float, most: int, generator: np.random.Generator
) -> tuple[list[Frame], list[Frame]]:
    count = min(round(len(frames) * share), most, len(frames) - 1)
    # Neighbours in a recording are nearly the same picture, so its end is held out whole.
    is_recording = frames[0].stamp_ns is not None or bool(frames[0].sequence)
    order = np.arange(len(frames)) if is_recording else generator.permutation(len(frames))
    kept, held = np.split(order, [len(frames) - count])
    return [frames[index] for index in np.sort(kept)], [frames[index] for index in np.sort(held)]


def _keeping_classes(frames: list[Frame], class_names: tuple[str, ...]) -> list[Frame]:
    """The frames with the objects of these classes alone, spelt as here."""
    spelling = {class_key(name): name for name in class_names}

    def relabelled(truth: Truth) -> Truth:
        named = ((spelling.get(class_key(item.class_name)), item) for item in truth.objects)
        objects = tuple(replace(item, class_name=name) for name, item in named if name)
        return replace(truth, class_names=class_names, objects=objects)

    return [replace(frame, truth=relabelled(truth_of(frame))) for frame in frames]
