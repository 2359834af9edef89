"""Every label format gives what the same labels give in COCO form, whatever is done to them."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.label_files import CLASSES, HEIGHT, WIDTH, WRITERS, box_of, put, yolo_row

from augpod_ros.errors import InputError
from augpod_ros.formats.datasets import write_bag, write_coco_dataset
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames

LABELS = {
    "a": [("cup", (10, 10, 30, 30)), ("wine glass", (0, 0, 64, 48))],
    "b 2": [],
    "b 10": [(CLASSES[2], (33, 7, 50, 41))],
}
POLYGONS = {"a": [("cup", (4, 4, 40, 8, 20, 44)), ("cup", (1, 2, 3, 4))]}
every_format = pytest.mark.parametrize("format", WRITERS)
points = st.tuples(st.integers(0, WIDTH), st.integers(0, HEIGHT))
shapes = st.lists(points, min_size=2, max_size=5).map(lambda points: sum(points, ()))
shapes = shapes.map(lambda shape: box_of(shape) if len(shape) == 4 else shape)
objects = st.lists(st.tuples(st.sampled_from(CLASSES), shapes), min_size=1, max_size=4, unique=True)


def content(frames, masks=True):
    return {
        Path(frame.name).stem: [
            (
                o.class_name,
                o.box,
                o.mask_runs.tolist() if masks and o.mask_runs is not None else None,
            )
            for o in frame.truth.objects
        ]
        for frame in frames
    }


@every_format
@settings(max_examples=15)
@given(objects)
def test_any_labels_read_as_their_coco_form(format, objects):
    if format == "voc":  # which has boxes alone, each of at least a pixel
        boxes = [(name, box_of(shape)) for name, shape in objects]
        objects = [(name, (x1, y1, x2 + 1, y2 + 1)) for name, (x1, y1, x2, y2) in boxes]
    with tempfile.TemporaryDirectory() as folder:
        for kind in {"coco", format}:
            WRITERS[kind](Path(folder, kind), {"a": objects, "b": []})
        assert content(open_frames(Path(folder, format))) == content(
            open_frames(Path(folder, "coco"))
        )


@every_format
def test_labels_survive_a_bag_and_a_coco_export(tmp_path, format):
    WRITERS[format](tmp_path / "export", LABELS if format == "voc" else LABELS | POLYGONS)
    original = open_frames(tmp_path / "export")
    write_bag(original, tmp_path / "bag")
    write_coco_dataset(open_frames(tmp_path / "bag"), tmp_path / "again")
    assert list(content(open_frames(tmp_path / "again")).values()) == list(
        content(original).values()
    )
    relabelled = open_frames(tmp_path / "bag", truth=tmp_path / "export")
    assert content(relabelled) == content(original)


@every_format
@pytest.mark.parametrize("results", ["coco", "yolo"])
def test_the_scores_are_those_of_the_coco_form(tmp_path, augpod, format, results):
    found = {"a": ("cup", (10, 10, 30, 30)), "b 10": (CLASSES[2], (33, 8, 50, 41))}
    entries = []
    for stem, (name, (x1, y1, x2, y2)) in found.items():
        put(tmp_path / "yolo" / f"{stem}.txt", yolo_row(name, (x1, y1, x2, y2)) + " 0.75\n")
        number, box = CLASSES.index(name), [x1, y1, x2 - x1, y2 - y1]
        entries.append({"image_id": stem, "category_id": number, "bbox": box, "score": 0.75})
    put(tmp_path / "coco", json.dumps(entries))
    WRITERS["coco"](tmp_path / "reference", LABELS)
    WRITERS[format](tmp_path / "export", LABELS)
    flags = ("--detections-classes", ",".join(CLASSES), "--json", "--detections")
    expected = augpod("eval", tmp_path / "reference", *flags, tmp_path / "coco").json
    scores = augpod("eval", tmp_path / "export", *flags, tmp_path / results).json
    assert (scores["tp"], scores["fn"], scores["frames"]) == (2, 1, 3)
    assert (scores["pdq"], scores["map"]) == pytest.approx((expected["pdq"], expected["map"]))


def label_files(root):
    return sorted(path for path in root.rglob("*.*") if path.suffix != ".png")


@every_format
def test_files_as_windows_saves_them(tmp_path, format):
    WRITERS[format](tmp_path, LABELS)
    expected = content(open_frames(tmp_path))
    for path in label_files(tmp_path):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
        if format != "coco":
            path.rename(path.with_suffix(path.suffix.upper()))
    assert content(open_frames(tmp_path)) == expected


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "cvat", "labelme"])
def test_one_odd_entry_costs_its_frame_alone(tmp_path, caplog, format):
    WRITERS[format](tmp_path, LABELS | {"odd": [("cup", (1, 2, float("inf"), 4))]})
    frames = list(open_frames(tmp_path))
    assert [frame.truth is None for frame in frames] == [False, False, False, True]
    assert "1 of 4 frames count as unlabelled" in caplog.text


ODD = [
    b"",
    b"nan",
    b"-1",
    b"1e999",
    b"9" * 30,
    b"1e9",
    b"null",
    b"[]",
    b"{}",
    b"\0",
    b"\xff",
    b"<a/>",
]
edits = st.tuples(
    st.integers(0, 2000), st.integers(0, 8), st.sampled_from(ODD) | st.binary(max_size=3)
)


def damage(path, edits):
    content = path.read_bytes()
    for start, length, new in edits:
        start %= len(content) + 1
        content = content[:start] + new + content[start + length :]
    path.write_bytes(content)


@pytest.mark.parametrize("format", [*WRITERS, "predictions"])
@given(st.integers(0, 9), st.lists(edits, min_size=1, max_size=2))
def test_damaged_files_are_read_or_refused_with_a_message(format, which, edits):
    with tempfile.TemporaryDirectory() as folder:
        export, found = Path(folder, "export"), Path(folder, "found")
        WRITERS.get(format, WRITERS["yolo"])(export, LABELS | POLYGONS)
        put(found / "a.txt", "0 0.5 0.5 0.2 0.2 0.9\n1 0.1 0.1 0.5 0.1 0.3 0.6 0.8\n")
        files = label_files(export if format in WRITERS else found)
        damage(files[which % len(files)], edits)
        with suppress(InputError):
            for frame, _ in pair_detections(open_frames(export), found):
                assert frame.truth is None or abs(frame.truth.boxes).sum() < float("inf")
