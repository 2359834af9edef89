"""CPU time to read every label of an export, beside globox and supervision where installed.

python benchmarks/labels.py [--images 5000 50000] [--formats yolo voc cvat labelme coco]
"""

import gc
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from common import new_parser, print_head, print_row

from augpod_ros.formats.sources import open_frames

sys.path.append(str(Path(__file__).parents[1] / "test"))
from support.label_files import CLASSES, WRITERS

BOXES_AN_IMAGE = 7  # as in COCO


def ours(root: Path, format: str) -> int | None:
    return sum(len(frame.truth.objects) for frame in open_frames(root) if frame.truth)


def globox(root: Path, format: str) -> int | None:
    from globox import AnnotationSet

    readers = {
        "yolo": lambda: AnnotationSet.from_yolo_v5(
            root / "labels/val", image_folder=root / "images/val", image_extension=".png"
        ),
        "voc": lambda: AnnotationSet.from_pascal_voc(root / "Annotations"),
        "cvat": lambda: AnnotationSet.from_cvat(root / "annotations.xml"),
        "labelme": lambda: AnnotationSet.from_labelme(root),
        "coco": lambda: AnnotationSet.from_coco(root / "instances.json"),
    }
    return int(readers[format]().nb_boxes())


def supervision(root: Path, format: str) -> int | None:
    from supervision import DetectionDataset

    paths = {
        "yolo": ("from_yolo", "images/val", "labels/val", "data.yaml"),
        "voc": ("from_pascal_voc", "JPEGImages", "Annotations"),
        "labelme": ("from_labelme", ".", "."),
        "coco": ("from_coco", "images", "instances.json"),
    }
    method, *places = paths.get(format, ("",))
    if not hasattr(DetectionDataset, method):
        return None
    dataset = getattr(DetectionDataset, method)(*(str(root / place) for place in places))
    return sum(map(len, dataset.annotations.values()))


def write_export(root: Path, format: str, images: int) -> None:
    random = np.random.default_rng(0)
    # No two boxes of an image start in one column, since YOLO drops a repeated row.
    lefts = np.arange(BOXES_AN_IMAGE) * 4
    labels = {}
    for number in range(images):
        rows = zip(
            lefts.tolist(), *random.integers(1, 24, (3, BOXES_AN_IMAGE)).tolist(), strict=True
        )
        labels[f"{number:06d}"] = [(CLASSES[y % 3], (x, y, x + w, y + h)) for x, y, w, h in rows]
    WRITERS[format](root, labels)


def seconds(
    read: Callable[[Path, str], int | None], root: Path, format: str, images: int
) -> float | None:
    gc.collect()
    start = time.process_time()
    if (boxes := read(root, format)) is None:
        return None
    assert boxes == images * BOXES_AN_IMAGE, f"{read.__name__} read {boxes} boxes"
    return time.process_time() - start


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[5_000, 50_000])
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    arguments = parser.parse_args()
    readers = [ours, *(peer for peer in (globox, supervision) if find_spec(peer.__name__))]
    print_head(
        "format", "images", *(f"{read.__name__}, s" for read in readers), "best peer over ours"
    )
    for format in arguments.formats:
        for images in (1, *arguments.images):  # the first pays for the imports
            with tempfile.TemporaryDirectory() as folder:
                write_export(Path(folder), format, images)
                times = [seconds(read, Path(folder), format, images) for read in readers]
            own, *peers = filter(None, times)
            ratio = f"{min(peers) / own:.1f}" if peers else "-"
            if images > 1:
                print_row([format, images, *(f"{t:.2f}" if t else "-" for t in times), ratio])


if __name__ == "__main__":
    main()
