"""Writes the same labels as each tool would. A label is a class, and a box or a polygon."""

import json
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from augpod_ros.formats.core.images import encode_picture

WIDTH, HEIGHT = 64, 48
CLASSES = ("cup", "wine glass", "R&D <é>")
CUP = [("cup", (10, 10, 30, 30))]
PICTURE = encode_picture(np.zeros((HEIGHT, WIDTH, 3), np.uint8))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def box_of(shape):
    xs, ys = shape[::2], shape[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def write_coco(root, labels):
    images, annotations = [], []
    for number, (stem, objects) in enumerate(labels.items(), 1):
        put(root / "images" / f"{stem}.png", PICTURE)
        images.append({"id": number, "file_name": f"{stem}.png", "width": WIDTH, "height": HEIGHT})
        for name, shape in objects:
            x1, y1, x2, y2 = box_of(shape)
            annotations.append(
                {
                    "image_id": number,
                    "category_id": CLASSES.index(name) + 1,
                    "bbox": [x1, y1, x2 - x1, y2 - y1],
                    "segmentation": [shape] if len(shape) > 4 else [],
                }
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    put(root / "instances.json", json.dumps(document))


def yolo_row(name, shape):
    if len(shape) == 4:
        x1, y1, x2, y2 = shape
        shape = ((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1)
    shares = (value / (HEIGHT if index % 2 else WIDTH) for index, value in enumerate(shape))
    return f"{CLASSES.index(name)} " + " ".join(f"{share:.6f}" for share in shares)


def write_yolo(root, labels, split="val"):
    splits = "train: images/train\nval: images/val\ntest: images/test\n"
    put(root / "data.yaml", f"path: /elsewhere\n{splits}names: {json.dumps(CLASSES)}\n")
    for stem, objects in labels.items():
        put(root / "images" / split / f"{stem}.png", PICTURE)
        if objects:
            rows = "".join(yolo_row(*item) + "\n" for item in objects)
            put(root / "labels" / split / f"{stem}.txt", rows)


def voc_xml(stem, objects, database="The VOC2007 Database", near=1, far=0):
    parts = [
        f"<annotation>\n<filename>{stem}.png</filename>",
        f"<source><database>{database}</database></source>",
        f"<size><width>{WIDTH}</width><height>{HEIGHT}</height><depth>3</depth></size>",
    ]
    for name, shape in objects:
        x1, y1, x2, y2 = box_of(shape)
        corners = {"xmin": x1 + near, "ymin": y1 + near, "xmax": x2 + far, "ymax": y2 + far}
        box = "".join(f"<{tag}>{value}</{tag}>" for tag, value in corners.items())
        name = f"<name>{escape(name)}</name>"
        parts.append(f"<object>{name}<difficult>0</difficult><bndbox>{box}</bndbox></object>")
    return "\n".join([*parts, "</annotation>\n"])


def write_voc(root, labels, **counting):
    for stem, objects in labels.items():
        put(root / "JPEGImages" / f"{stem}.png", PICTURE)
        put(root / "Annotations" / f"{stem}.xml", voc_xml(stem, objects, **counting))


def cvat_xml(body, task=""):
    names = "".join(f"<label><name>{escape(name)}</name></label>" for name in CLASSES)
    meta = f"<meta><task><labels>{names}</labels>{task}</task></meta>"
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{meta}\n{body}\n</annotations>\n'


def write_cvat(root, labels):
    parts = []
    for number, (stem, objects) in enumerate(labels.items()):
        put(root / "images" / f"{stem}.png", PICTURE)
        parts.append(f'<image id="{number}" name="{stem}.png" width="{WIDTH}" height="{HEIGHT}">')
        for name, shape in objects:
            if len(shape) == 4:
                place = 'box xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*shape)
            else:
                points = map("{},{}".format, shape[::2], shape[1::2])
                place = f'polygon points="{";".join(points)}"'
            parts.append(f'<{place} label={quoteattr(name)} occluded="0"/>')
        parts.append("</image>")
    put(root / "annotations.xml", cvat_xml("\n".join(parts)))


def labelme_json(stem, shapes, **more):
    picture = {"imagePath": f"{stem}.png", "imageHeight": HEIGHT, "imageWidth": WIDTH}
    return json.dumps({"version": "5.8.1", "shapes": shapes, "imageData": None} | picture | more)


def write_labelme(root, labels):
    for stem, objects in labels.items():
        shapes = [
            {
                "label": name,
                "points": list(zip(shape[::2], shape[1::2], strict=True)),
                "group_id": None,
                "shape_type": "rectangle" if len(shape) == 4 else "polygon",
            }
            for name, shape in objects
        ]
        put(root / f"{stem}.png", PICTURE)
        put(root / f"{stem}.json", labelme_json(stem, shapes))


WRITERS = {
    "coco": write_coco,
    "yolo": write_yolo,
    "voc": write_voc,
    "cvat": write_cvat,
    "labelme": write_labelme,
}


def write_splits(root, format):
    for split in ("train", "val", "test"):
        if format == "yolo":
            write_yolo(root, {split: CUP}, split)
        else:
            WRITERS[format](root / split.replace("val", "valid"), {split: CUP})
