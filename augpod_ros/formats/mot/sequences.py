"""MOTChallenge folders as frames: seqinfo.ini, gt/gt.txt and img1/, of which any may be absent."""

import configparser
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from augpod_ros.errors import InputError
from augpod_ros.formats.core.documents import located, read_lines
from augpod_ros.formats.core.frame_source import FrameSource, with_truth
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.formats.core.names import natural_key
from augpod_ros.formats.core.tree import Tree
from augpod_ros.formats.mot.rows import Row, read_rows
from augpod_ros.frames import Frame
from augpod_ros.limits import check_image_size
from augpod_ros.truth import Truth, TruthObject

PERSON = "person"
DETECTIONS_FILE = "det/det.txt"
_INFO_FILE, _TRUTH_FILE, _CLASSES_FILE = "seqinfo.ini", "gt/gt.txt", "gt/labels.txt"
_DISTRACTORS = (2, 7, 8, 12)  # a person on a vehicle or sitting still, a dummy, a reflection
_MOST_FRAMES = 1_000_000
_RATES = 0.001, 10_000


@dataclass(frozen=True)
class _Sequence:
    folder: Path
    length: int
    size: tuple[int, int]
    rate: float | None
    pictures: dict[int, Path]  # by frame number
    class_names: tuple[str, ...] | None  # CVAT's exports list their own


def sequence_folders(path: Path) -> list[Path]:
    """The sequence that `path` is, or those directly in it. A gt.txt stands for its sequence."""
    if path.is_file():
        above = path.resolve().parents
        is_truth = len(above) > 1 and path.resolve() == above[1] / _TRUTH_FILE
        return [above[1]] if is_truth else []
    if _is_sequence(path):
        return [path]
    return sorted(filter(_is_sequence, path.glob("*/")), key=natural_key)


def has_detections(path: Path) -> bool:
    folders = sequence_folders(path) if path.is_dir() else []
    return bool(folders) and all((folder / DETECTIONS_FILE).is_file() for folder in folders)


def mot_frames(path: Path, folders: list[Path]) -> FrameSource:
    sequences = [_read_sequence(folder) for folder in folders]
    names = (name for each in sequences for name in each.class_names or (PERSON,))
    class_names = tuple(dict.fromkeys(names))

    def stream() -> Iterator[Frame]:
        for sequence in sequences:
            yield from _frames(sequence, class_names, sequence.folder.parent == path)

    return FrameSource(path, stream, sum(each.length for each in sequences), class_names)


def _is_sequence(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (_INFO_FILE, _TRUTH_FILE, DETECTIONS_FILE))


def _read_sequence(folder: Path) -> _Sequence:
    info = _read_info(folder / _INFO_FILE)
    picture_folder = folder / Path(info.get("imdir", "img1")).name
    pictures = _numbered(
        Tree(picture_folder).pictures_in_order() if picture_folder.is_dir() else []
    )
    if not (info or pictures):
        raise InputError(f"{folder}: has no {_INFO_FILE} or img1/ to tell the size of its frames")
    with located(folder / _INFO_FILE):
        length = int(_number(info, "seqLength", 1, _MOST_FRAMES)) if info else max(pictures)
        rate = _number(info, "frameRate", *_RATES) if "framerate" in info else None
        if pictures and "imwidth" not in info:
            width, height = ImageFile(pictures[min(pictures)]).size()
        else:
            width, height = (int(_number(info, key, 1, 10**6)) for key in ("imWidth", "imHeight"))
        check_image_size(width, height)
    names = None
    if (folder / _CLASSES_FILE).is_file():
        names = tuple(line.strip() for line in read_lines(folder / _CLASSES_FILE) if line.strip())
    return _Sequence(folder, length, (width, height), rate, pictures, names)


def _read_info(path: Path) -> dict[str, str]:
    """Keys come in lower case."""
    parser = configparser.ConfigParser(interpolation=None)
    try:
        parser.read_file(map(str.strip, read_lines(path) if path.is_file() else ()), path.name)
    except configparser.Error as error:
        raise InputError(f"{path}: {' '.join(error.message.split())}") from error
    return {key: value for name in parser.sections() for key, value in parser[name].items()}


def _number(info: dict[str, str], key: str, least: float, most: float) -> float:
    if key.lower() not in info:
        raise InputError(f"{key} is missing")
    try:
        if least <= (number := float(info[key.lower()])) <= most:
            return number
    except ValueError:
        pass
    raise InputError(f"{key} must be a number from {least} to {most}, not '{info[key.lower()]}'")


def _numbered(files: list[Path]) -> dict[int, Path]:
    """Names that count from 1 are frame numbers, so that a lost picture shifts no other."""
    numbers = [int(file.stem) if file.stem.isdecimal() else 0 for file in files]
    if all(1 <= number <= _MOST_FRAMES for number in numbers):
        return dict(zip(numbers, files, strict=True))
    return dict(enumerate(files, start=1))


def _frames(sequence: _Sequence, class_names: tuple[str, ...], is_inner: bool) -> Iterator[Frame]:
    name, labels = sequence.folder.resolve().name, sequence.folder / _TRUTH_FILE
    rows = read_rows(labels) if labels.is_file() else None
    if rows and max(rows) > sequence.length:
        raise InputError(f"{labels}: labels frame {max(rows)} of only {sequence.length}")
    for number in range(1, sequence.length + 1):
        picture = sequence.pictures.get(number)
        frame = Frame(
            (f"{name}/" if is_inner else "") + (picture.name if picture else f"{number:06}.jpg"),
            ImageFile(picture) if picture else None,
            stamp_ns=round((number - 1) * 10**9 / sequence.rate) if sequence.rate else None,
            sequence=name,
            size=sequence.size,
        )
        if rows is not None:
            with located(labels):
                frame = with_truth(frame, _truth(rows.get(number, []), sequence, class_names))
        yield frame


def _truth(rows: list[Row], sequence: _Sequence, class_names: tuple[str, ...]) -> Truth:
    objects, distractors, own = [], [], sequence.class_names
    for row in rows:
        if own and row.class_number > len(own):
            raise InputError(f"class {row.class_number} is not in {_CLASSES_FILE}")
        if row.score and (own or row.class_number <= 1):
            name = own[max(row.class_number, 1) - 1] if own else PERSON
            track_id = row.track_id if row.track_id >= 0 else None
            objects.append(TruthObject(name, row.box, track_id=track_id))
        elif own or row.class_number in _DISTRACTORS:
            distractors.append(row.box)
    return Truth(*sequence.size, class_names, tuple(objects), distractors=tuple(distractors))
