"""Stored detections in any format: pairing them with frames, and writing them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path

from augpod_ros.errors import InputError, suggestion
from augpod_ros.formats.bags.layout import is_bag
from augpod_ros.formats.coco.results import result_pairs, results_in_dataset, write_results
from augpod_ros.formats.core.class_numbers import Categories
from augpod_ros.formats.core.documents import read_json
from augpod_ros.formats.core.frame_source import FrameSource, Pair
from augpod_ros.formats.core.sizes import with_checked_sizes
from augpod_ros.formats.mot import results as mot
from augpod_ros.formats.outputs import check_bag_path, check_results_path, replacing
from augpod_ros.formats.rvc1.pairing import folder_pairs, sequence_file, submission_pairs
from augpod_ros.formats.rvc1.submissions import Submission, write_submission
from augpod_ros.formats.yolo.predictions import holds_predictions, prediction_pairs

FORMATS = ("rvc1", "coco", "bag", "mot")


def pair_detections(
    frames: FrameSource,
    path: Path,
    *,
    topic: str | None = None,
    coco_box_plus_one: bool = False,
    class_names: Mapping[int, str] | None = None,
) -> Iterator[Pair]:
    """Every frame in order, with its detections, or None if it is unanswered.

    `class_names` says what the numeric class ids mean. Detections that belong to no frame are
    reported when the frames run out.
    """
    return with_checked_sizes(_pairs(frames, path, topic, coco_box_plus_one, class_names), path)


def _pairs(
    frames: FrameSource,
    path: Path,
    topic: str | None,
    coco_box_plus_one: bool,
    class_names: Mapping[int, str] | None,
) -> Iterator[Pair]:
    if is_bag(path):
        from augpod_ros.formats.bags.recorded import recorded_pairs

        return recorded_pairs(frames, path, topic, class_names)
    if topic:
        raise InputError(f"{path}: not a bag, so --detections-topic does not apply")
    if mot.is_mot_results(frames, path):
        return mot.mot_pairs(frames, path, class_names)
    given: Categories = dict((class_names or {}).items())
    if path.is_dir():
        if not holds_predictions(path):
            return folder_pairs(frames, path)
        return prediction_pairs(frames, path, given)
    document = read_json(path)
    if isinstance(document, dict) and "annotations" in document:
        document, stated = results_in_dataset(document, path)
        given = given or stated
    if isinstance(document, list):
        return result_pairs(frames, document, path, coco_box_plus_one, given)
    return submission_pairs(frames, Submission(document, path))


def write_detections(
    pairs: Iterable[Pair],
    path: Path,
    format: str | None = None,
    overwrite: bool = False,
    categories: Categories | None = None,
) -> None:
    """By default .json gets an RVC1 submission, .txt MOTChallenge rows, and any other a bag.

    RVC1 without .json is a folder with a file for each sequence. `categories` are the input's
    COCO ids (`FrameSource.categories`). The path is checked before a pair is asked for.
    """
    is_json = path.suffix.lower() == ".json"
    format = format or {".json": "rvc1", mot.SUFFIX: "mot"}.get(path.suffix.lower(), "bag")
    if format not in FORMATS:
        raise InputError(f"unknown format '{format}'; {suggestion(format, FORMATS)}")
    if format == "mot":
        mot.write_mot(pairs, path, overwrite)
        return
    if format == "bag":
        check_bag_path(path, overwrite)
    else:
        check_results_path(path, overwrite)
    with replacing(path) as staged:
        if format == "bag":
            from augpod_ros.formats.bags.writer import write_new_bag

            write_new_bag(pairs, staged, categories or {}, pictures=False)
        elif format == "coco":
            write_results(pairs, staged, categories or {})
        elif is_json:
            write_submission(pairs, staged)
        else:
            _write_sequences(pairs, staged)


def _write_sequences(pairs: Iterable[Pair], folder: Path) -> None:
    folder.mkdir()
    for name, group in groupby(pairs, lambda pair: sequence_file(pair[0].sequence)):
        if (folder / name).exists():
            raise InputError("the frames of a sequence are not together; write one .json file")
        write_submission(group, folder / name)
