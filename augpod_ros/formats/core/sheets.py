"""From what a label format says of each picture to frames, in the same way for every format."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from augpod_ros.classes import settled_names
from augpod_ros.errors import InputError
from augpod_ros.formats.core.class_numbers import Categories
from augpod_ros.formats.core.documents import located
from augpod_ros.formats.core.faults import Faults
from augpod_ros.formats.core.frame_source import FrameSource
from augpod_ros.formats.core.images import ImageFile
from augpod_ros.formats.core.names import stamp_in_name
from augpod_ros.formats.core.shapes import Shape, as_objects
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.limits import check_image_size
from augpod_ros.truth import Truth

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Sheet:
    """One picture's labels. Without `shapes` or `scaled_shapes`, nobody has labelled it."""

    name: str
    place: str = ""  # where its labels are, for messages
    picture: Path | Callable[[], RgbImage] | None = None
    size: tuple[int, int] | None = None  # width and height, if the labels state them
    shapes: list[Shape] | None = None
    scaled_shapes: Callable[[int, int], list[Shape]] | None = None  # for a width and a height
    fault: InputError | None = None  # why its labels cannot be read
    sequence: str = ""


@dataclass(frozen=True, eq=False)
class PendingTruth(Truth):
    """Labels that wait for a frame with their picture, which may have to tell their size."""

    at_size: Callable[[int, int], Truth] = field(kw_only=True)


def stated_size(width: object, height: object) -> tuple[int, int] | None:
    """Tools leave out a size that they do not know, or write 0."""
    size = int(float(str(width or 0))), int(float(str(height or 0)))
    if 0 in size:
        return None
    check_image_size(*size)
    return size


def sheet_frames(
    path: Path, sheets: Sequence[Sheet], listed: Sequence[str] = (), in_order: bool = False
) -> FrameSource:
    """`listed` are the classes that the export declares; `in_order` if it also numbers them."""
    if not sheets:
        raise InputError(f"{path}: lists no images")
    used = _keep_areas(path, sheets)
    names = settled_names([*listed, *sorted(used)], used or set(listed))
    class_names = tuple(dict.fromkeys(filter(None, names.values())))
    # In a file without a class, nobody has begun to label.
    has_labels = class_names and any(
        s.shapes is not None or s.scaled_shapes or s.fault for s in sheets
    )
    if not has_labels:
        logger.warning(
            "%s: no label of an object was found, so its pictures count as unlabelled", path
        )
    # Then a label file without a picture is what deleting that picture has left behind.
    has_pictures = 2 * sum(sheet.picture is not None for sheet in sheets) > len(sheets)

    def truth_of(sheet: Sheet, width: int, height: int) -> Truth:
        width, height = sheet.size or (width, height)
        with located(sheet.place):
            shapes = sheet.scaled_shapes(width, height) if sheet.scaled_shapes else sheet.shapes
            return Truth(width, height, class_names, as_objects(shapes or (), width, height, names))

    def stream() -> Iterator[Frame]:
        faults = Faults(path, sum(bool(sheet.place) for sheet in sheets))
        for sheet in sheets:
            picture, truth = sheet.picture, None
            read = ImageFile(picture, sheet.size) if isinstance(picture, Path) else picture
            try:
                if sheet.fault:
                    raise sheet.fault
                if has_labels and (sheet.shapes is not None or sheet.scaled_shapes):
                    size = sheet.size or (read.size() if isinstance(read, ImageFile) else None)
                    at_size = partial(truth_of, sheet)
                    if size and (read or not has_pictures):
                        truth = at_size(*size)
                    else:
                        truth = PendingTruth(0, 0, class_names, (), at_size=at_size)
            except InputError as error:
                faults.add(error)
                if read is None and has_pictures:
                    continue
            stamp = stamp_in_name(sheet.name)
            yield Frame(sheet.name, read, truth, stamp, sequence=sheet.sequence)
        faults.report()

    categories: Categories = {
        number: names[name] for number, name in enumerate(listed, 1) if in_order and name
    }
    return FrameSource(path, stream, len(sheets), class_names, categories)


def without_pending(frames: FrameSource) -> FrameSource:
    """For labels that are not given to other frames, and so wait in vain."""

    def stream() -> Iterator[Frame]:
        pending, kept = [], 0
        for frame in frames:
            if isinstance(frame.truth, PendingTruth):
                pending.append(frame.name)
            else:
                kept += 1
                yield frame
        if pending and not kept:
            raise InputError(
                f"{frames.path}: these labels need their pictures, such as '{pending[0]}'; give "
                "those as the input, and the labels with --truth"
            )
        if pending:
            logger.warning(
                "%s: %d labelled images, such as '%s', have no picture that can be read and are "
                "left out",
                *(frames.path, len(pending), pending[0]),
            )

    return replace(frames, stream=stream)


def _keep_areas(path: Path, sheets: Sequence[Sheet]) -> set[str]:
    """Drops the points and lines, and returns the classes of the other shapes."""
    used: set[str] = set()
    dropped: Counter[str] = Counter()
    for sheet in sheets:
        if sheet.shapes:
            areas = [shape for shape in sheet.shapes if shape.has_area]
            if len(areas) < len(sheet.shapes):
                dropped.update(shape.class_name for shape in sheet.shapes if not shape.has_area)
            used.update([shape.class_name for shape in areas])
            sheet.shapes = areas
    if dropped and not used:
        raise InputError(f"{path}: holds only points and lines, and no box, polygon or mask")
    if dropped:
        logger.warning(
            "%s: %d points, lines and other shapes without an area are left out: %s",
            *(path, dropped.total(), ", ".join(sorted(dropped))),
        )
    return used
