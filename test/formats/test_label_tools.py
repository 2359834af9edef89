"""What is particular to YOLO, Pascal VOC, CVAT and labelme."""

import base64
from dataclasses import replace

import numpy as np
import pytest
from support.label_files import (
    CUP,
    PICTURE,
    cvat_xml,
    labelme_json,
    put,
    voc_xml,
    write_coco,
    write_voc,
    write_yolo,
    yolo_row,
)

from augpod_ros.errors import InputError
from augpod_ros.formats.core.images import encode_picture
from augpod_ros.formats.core.names import stamp_name
from augpod_ros.formats.results import pair_detections
from augpod_ros.formats.sources import open_frames
from augpod_ros.truth import mask_from_runs

BOX = CUP[0][1]
ROW = "0 0.3125 0.416667 0.3125 0.416667"
SIZE = "<original_size><width>64</width><height>48</height></original_size>"


def objects(path, **options):
    return [item for frame in open_frames(path, **options) for item in frame.truth.objects]


def boxes(path, **options):
    frames = open_frames(path, **options)
    return [frame.truth and [item.box for item in frame.truth.objects] for frame in frames]


@pytest.mark.parametrize(
    ("files", "yaml"),
    [
        (
            ("valid/images/a.png", "valid/labels/a.txt"),
            "train: ../train/images\nval: ../valid/images",
        ),
        (("images/val/a.png", "labels/val/a.txt"), r"val: C:\Users\me\data\images\val"),
        (("images/val/a.png", "labels/val/a.txt"), "val: list.txt"),
        (("images/a.png", "labels/a.txt"), "train: images\nval: images"),
        (("images/a.png", "labels/a.txt"), "val: [images/a.png]"),
        (("Images/val/a.png", "Labels/val/a.txt"), "val: Images/val"),
        (("JPEGImages/a.png", "labels/a.txt"), "val: list.txt"),
        (("images/IMG_1.PNG", "labels/img_1.txt"), "val: images"),
        (("images/e\u0301.png", "labels/\u00e9.txt"), "val: images"),
        (("images/a.png", "labels/a.png.txt"), "val: images"),
        (("obj_train_data/a.png", "obj_train_data/a.txt"), ""),
    ],
)
def test_yolo_layouts(tmp_path, files, yaml):
    put(tmp_path / files[0], PICTURE)
    put(tmp_path / files[1], ROW)
    put(tmp_path / "list.txt", f"./{files[0]}\n")
    put(
        *(tmp_path / "data.yaml", f"{yaml}\nnames: {{0: cup}}")
        if yaml
        else (tmp_path / "obj.names", "cup")
    )
    assert [(item.class_name, item.box) for item in objects(tmp_path)] == [("cup", BOX)]


def test_a_picture_does_not_borrow_the_labels_of_one_in_another_case(tmp_path):
    write_yolo(tmp_path, {"A": [], "a": CUP})
    assert boxes(tmp_path) == [[], [BOX]]


def test_yolo_keypoints_are_no_polygon(tmp_path):
    write_yolo(tmp_path, {"a": CUP})
    put(tmp_path / "data.yaml", "val: images/val\nkpt_shape: [2, 2]\nnames: [cup]")
    put(tmp_path / "labels/val/a.txt", f"{ROW} 0.1 0.1 0.9 0.9")
    assert boxes(tmp_path) == [[BOX]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("0 10 10 20 20", "not a share"), ("7 .5 .5 .1 .1", "class 7"), (f"{ROW} 0.9", "a score")],
)
def test_yolo_rows_that_mean_something_else(tmp_path, row, cause):
    write_yolo(tmp_path, {"a": CUP})
    put(tmp_path / "labels/val/a.txt", f"{ROW}\n{row}")
    with pytest.raises(InputError, match=f"a.txt: line 2: .*{cause}"):
        boxes(tmp_path)


def test_yolo_labels_apart_from_their_pictures(tmp_path, caplog):
    put(tmp_path / "export/a.txt", ROW)
    for name in "ab":
        put(tmp_path / f"photos/{name}.png", PICTURE)
    with pytest.raises(InputError, match=r"no data\.yaml or classes\.txt"):
        open_frames(tmp_path / "export")
    put(tmp_path / "export/classes.txt", "cup")
    assert boxes(tmp_path / "photos", truth=tmp_path / "export") == [[BOX], []]
    assert "has no file for 1 pictures" in caplog.text
    with pytest.raises(InputError, match="need their pictures"):
        boxes(tmp_path / "export")


def test_two_lists_of_classes_must_agree(tmp_path):
    write_yolo(tmp_path, {"a": CUP})
    put(tmp_path / "another.yaml", "val: images/val\nnames: [bowl]")
    for path in (tmp_path, tmp_path / "images/val"):
        with pytest.raises(InputError, match=r"its own file|different classes"):
            open_frames(path)
    assert objects(tmp_path / "another.yaml")[0].class_name == "bowl"


@pytest.mark.parametrize(
    ("row", "score", "track"),
    [
        (ROW, 1, None),
        (f"{ROW} 0.5", 0.5, None),
        (f"{ROW} 0.5 7", 0.5, 7),
        ("0 0.15625 0.208333 0.46875 0.208333 0.3 0.625 0.5", 0.5, None),
        (f"{ROW}{' 0.3 0.4 0.9' * 17} 0.5", 0.5, None),
    ],
)
def test_yolo_predictions(tmp_path, row, score, track):
    write_coco(tmp_path / "truth", {"a": CUP, "b": CUP})
    put(tmp_path / "predict/labels/a.txt", row)
    (_, found), (_, none) = pair_detections(open_frames(tmp_path / "truth"), tmp_path / "predict")
    assert (found.boxes.tolist(), found.scores.tolist(), len(none)) == ([list(BOX)], [score], 0)
    assert found.class_names[found.class_ids[0]] == "cup"
    assert (None if found.track_ids is None else found.track_ids[0]) == track


def test_predictions_with_the_score_first_are_refused(tmp_path):
    write_coco(tmp_path / "truth", {"a": CUP})
    put(tmp_path / "found/a.txt", ROW.replace("0 ", "0 0.95 ", 1))
    with pytest.raises(InputError, match="score before the box"):
        list(pair_detections(open_frames(tmp_path / "truth"), tmp_path / "found"))


def test_predictions_number_a_videos_frames_from_one(tmp_path):
    write_coco(tmp_path / "truth", {stamp_name(n)[:-4]: CUP for n in range(3)})
    video = replace(open_frames(tmp_path / "truth"), path=tmp_path / "clip.mp4")
    put(tmp_path / "found/clip_2.txt", f"{ROW} 0.5")
    assert [len(found) for _, found in pair_detections(video, tmp_path / "found")] == [0, 1, 0]


def test_predictions_of_every_third_frame_are_refused(tmp_path):
    write_coco(tmp_path / "truth", {stamp_name(n)[:-4]: CUP for n in range(61)})
    video = replace(open_frames(tmp_path / "truth"), path=tmp_path / "clip.mp4")
    put(tmp_path / "found/clip_20.txt", f"{ROW} 0.5")
    with pytest.raises(InputError, match="vid_stride=3"):
        list(pair_detections(video, tmp_path / "found"))
    put(tmp_path / "found/clip_61.txt", "")
    assert sum(len(found) for _, found in pair_detections(video, tmp_path / "found")) == 1


@pytest.mark.parametrize(
    ("database", "near", "far", "edge"),
    [
        ("The VOC2007 Database", 1, 0, 5),
        ("roboflow.com", 1, 1, 5),
        ("Unknown", 0, 0, 1),
        ("", 0, 0, 5),
        ("", 1, 0, 0),
    ],
)
def test_each_tools_way_to_count_voc_pixels(tmp_path, database, near, far, edge):
    other = (edge, edge, 9, 9)
    write_voc(tmp_path, {"a": CUP, "b": [("cup", other)]}, database=database, near=near, far=far)
    assert boxes(tmp_path) == [[BOX], [other]]


def test_voc_lists_parts_and_difficult_objects(tmp_path):
    write_voc(tmp_path, {"a": CUP, "b": CUP})
    part = "<part><name>handle</name><bndbox><xmin>1</xmin></bndbox></part><difficult>1"
    put(tmp_path / "Annotations/b.xml", voc_xml("b", CUP).replace("<difficult>0", part))
    for name, stems in {"train": "a", "val": "b", "trainval": "a\nb", "cup_val": "b 1"}.items():
        put(tmp_path / f"ImageSets/Main/{name}.txt", stems)
    for split in ("train", "val"):
        found = [(item.box, item.is_crowd) for item in objects(tmp_path, split=split)]
        assert found == [(BOX, split == "val")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("root", ["annotation", "annotations"])
def test_xml_entities_are_never_expanded(tmp_path, root, encoding):
    text = f'<!DOCTYPE {root} [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><{root}>&b;</{root}>'
    put(tmp_path / "a.xml", text.encode(encoding))
    for path in (tmp_path, tmp_path / "a.xml"):
        with pytest.raises(InputError, match="entities are never expanded"):
            boxes(path)


def key(frame, left, outside=0):
    corners = f'xtl="{left}" ytl="0" xbr="{left + 5}" ybr="5"'
    return f'<box frame="{frame}" outside="{outside}" {corners}/>'


def test_cvat_tracks_label_the_frames_of_a_recording(tmp_path):
    track = f'<track id="4" label="cup">{key(0, 0)}{key(2, 20)}{key(3, 20, outside=1)}</track>'
    labels = put(tmp_path / "annotations.xml", cvat_xml(track, f"<size>4</size>{SIZE}"))
    for number in range(4):
        put(tmp_path / "stamped" / stamp_name(number), PICTURE)
        put(tmp_path / "numbered" / f"{number * 5}.png", PICTURE)
    expected = [[(0, 0, 5, 5)], [(10, 0, 15, 5)], [(20, 0, 25, 5)], []]
    assert boxes(labels) == boxes(tmp_path / "stamped", truth=labels) == expected
    assert [item.track_id for item in objects(labels)] == [4] * 3
    with pytest.raises(InputError, match="none of its images"):  # 10.png sorts before 5.png
        boxes(tmp_path / "numbered", truth=labels)


def test_cvats_tracks_score_a_tracker(tmp_path, augpod):
    track = f'<track id="4" label="cup">{key(0, 20)}{key(9, 20)}</track>'
    labels = put(tmp_path / "annotations.xml", cvat_xml(track, f"<size>10</size>{SIZE}"))
    for number in range(10):
        put(tmp_path / f"found/frame_{number:06d}.txt", yolo_row("cup", (20, 0, 25, 5)) + " 0.9")
    found, out = ("--detections", tmp_path / "found"), tmp_path / "tracks.json"
    assert augpod("track", labels, *found, "--frame-rate", 10, "--out", out).status == 0
    assert augpod("eval", labels, "--detections", out, "--json").json["idf1"] > 0.9


def test_a_skeleton_and_an_odd_box_do_not_reject_a_video(tmp_path, caplog):
    joint = '<track id="0" label="1"><points frame="0" outside="0" points="1,1"/></track>'
    skeleton = f'<track id="1" label="pose"><skeleton frame="0" outside="0"/>{joint}</track>'
    odd = key(1, 9).replace('xtl="9"', 'xtl="NaN"')
    track = f'<track id="0" label="cup">{key(0, 0)}{odd}{key(2, 20)}</track>'
    labels = put(tmp_path / "a.xml", cvat_xml(skeleton + track, f"<size>3</size>{SIZE}"))
    assert boxes(labels) == [[(0, 0, 5, 5)], None, [(20, 0, 25, 5)]]
    assert "track 0, frame 1" in caplog.text


def test_cvats_tags_are_no_classes_and_do_not_make_frames_empty(tmp_path):
    image = '<image name="a.png" width="64" height="48"><tag label="cup"/>{}</image>'
    with pytest.raises(InputError, match="only tags"):
        open_frames(put(tmp_path / "a.xml", cvat_xml(image.format(""))))
    text = cvat_xml(image.format('<box label="cup" xtl="1" ytl="1" xbr="5" ybr="5"/>'))
    text = text.replace("wine glass</name>", "wine glass</name><type>tag</type>")
    assert "wine glass" not in open_frames(put(tmp_path / "a.xml", text)).class_names


def test_a_few_lines_of_cvat_cannot_ask_for_endless_frames(tmp_path):
    track = f'<track id="0" label="cup">{key(0, 0)}{key(10**9, 9)}</track>'
    for text in (cvat_xml(track, SIZE), cvat_xml("", f"<size>{10**9}</size>")):
        with pytest.raises(InputError, match="limit of 1,000,000"):
            open_frames(put(tmp_path / "a.xml", text))


def test_cvat_shapes(tmp_path, caplog):
    shapes = """<mask label="cup" rle="1, 3, 2" left="4" top="5" width="3" height="2"/>
    <ellipse label="cup" cx="20" cy="20" rx="10" ry="5" rotation="90"/>
    <box label="cup" xtl="10" ytl="15" xbr="30" ybr="25" rotation="90"/>
    <polyline label="lane" points="1,1;5,5"/><tag label="night"/>"""
    text = cvat_xml(f'<image name="a.png" width="64" height="48">{shapes}</image>')
    mask, ellipse, box = objects(put(tmp_path / "a.xml", text))
    pixels = np.argwhere(mask_from_runs(mask.mask_runs, 64, 48)).tolist()
    assert pixels == [[5, 5], [5, 6], [6, 4]] and mask.box == (4, 5, 7, 7)
    assert ellipse.box == box.box == (15, 10, 25, 30)
    assert "1 points, lines" in caplog.text


def test_labelme_shapes_groups_and_embedded_pictures(tmp_path):
    def shape(kind, *points, **more):
        return {"label": "cup", "shape_type": kind, "points": points} | more

    patch = base64.b64encode(encode_picture(np.eye(2, dtype=np.uint8))).decode()
    shapes = [
        shape("rectangle", (30, 30), (10, 10)),
        shape("circle", (20, 20), (20, 30)),
        shape("polygon", (10, 10), (15, 10), (10, 15), group_id=0),
        shape("polygon", (30, 30), (25, 30), (30, 25), group_id=0),
        shape("mask", (4, 5), (5, 6), mask=patch),
    ]
    put(
        tmp_path / "a.json", labelme_json("a", shapes, imageData=base64.b64encode(PICTURE).decode())
    )
    assert boxes(tmp_path) == [[BOX, BOX, BOX, (4, 5, 6, 7)]]
    assert next(iter(open_frames(tmp_path))).read_image().shape == (48, 64, 3)


def test_labelme_files_without_any_shape_are_not_empty_frames(tmp_path, caplog):
    put(tmp_path / "a.json", labelme_json("a", []))
    assert boxes(tmp_path) == [None] and "count as unlabelled" in caplog.text


@pytest.mark.parametrize("change", [{"shape_type": "blob"}, {"label": None}])
def test_a_labelme_shape_that_makes_no_sense_is_not_dropped(tmp_path, change):
    shape = {"label": "cup", "shape_type": "Rectangle", "points": [[10, 10], [30, 30]]}
    assert boxes(put(tmp_path / "a.json", labelme_json("a", [shape]))) == [[BOX]]
    with pytest.raises(InputError, match=r"unknown|no label"):
        boxes(put(tmp_path / "a.json", labelme_json("a", [shape, shape | change])))
