"""Our values as ROS messages and back, for rclpy's message classes and rosbags' alike.

Writers take `make(type_name, **fields)`, which builds one message. They give it every field, as
Python scalars, lists, and contiguous 1-D arrays of the field's own number type.
"""

import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from augpod_ros.detections import NO_TRACK, Detections
from augpod_ros.errors import InputError
from augpod_ros.formats.core.masks import checked_runs
from augpod_ros.frames import Camera
from augpod_ros.limits import check_image_size
from augpod_ros.truth import Truth, TruthObject

if TYPE_CHECKING:
    from augpod_ros.world.transforms import Transform

Make = Callable[..., Any]

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
DETECTIONS = "augpod_ros/msg/ProbabilisticDetectionArray"
TRACKS = "augpod_ros/msg/TrackArray"
TRUTH = "augpod_ros/msg/GroundTruthArray"
DETECTIONS_2D = "vision_msgs/msg/Detection2DArray"
LABEL_INFO = "vision_msgs/msg/LabelInfo"

HYPOTHESES = 3  # for each Detection2D; one for every class would take longer than detecting
# As RealSense's own recorder names them, with what its ROS driver publishes for each.
_REALSENSE_MODELS = {"Kannala Brandt4": "equidistant"} | {
    f"{variant}Brown Conrady": "plumb_bob" for variant in ("", "Modified ", "Inverse ")
}


def stamp_ns(header: Any) -> int:
    return int(header.stamp.sec) * 10**9 + int(header.stamp.nanosec)


def header_message(make: Make, stamp_ns: int, frame_id: str) -> Any:
    sec, nanosec = divmod(int(stamp_ns), 10**9)
    if not 0 <= sec < 2**31:
        raise InputError(f"the stamp {stamp_ns} ns does not fit in a ROS header")
    stamp = make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return make("std_msgs/msg/Header", stamp=stamp, frame_id=frame_id)


def image_message(make: Make, header: Any, array: NDArray[Any], encoding: str) -> Any:
    data = np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
    height, width = array.shape[:2]
    return make(
        IMAGE,
        header=header,
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=0,
        step=len(data) // height,
        data=data,
    )


def camera_message(make: Make, header: Any, camera: Camera) -> Any:
    whole = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
    matrix = np.asarray(camera.matrix, np.float64)
    return make(
        CAMERA_INFO,
        header=header,
        height=int(camera.height),
        width=int(camera.width),
        distortion_model=camera.distortion_model,
        d=np.array(camera.distortion or (0,) * 5, np.float64),
        k=matrix.flatten(),
        r=np.eye(3).ravel(),
        p=(matrix @ np.eye(3, 4)).ravel(),
        binning_x=0,
        binning_y=0,
        roi=make("sensor_msgs/msg/RegionOfInterest", **whole),
    )


def camera_from_message(message: Any, rectified: bool = False) -> Camera:
    """CameraInfo describes the whole sensor before rectification; images may be a window of it."""
    # ROS 1 writes these in capitals.
    k, d, p = (getattr(message, name if hasattr(message, "k") else name.upper()) for name in "kdp")
    matrix, window = np.array(p, np.float64).reshape(3, 4)[:, :3], message.roi
    if not (rectified and matrix.diagonal()[:2].all()):
        matrix = np.array(k, np.float64).reshape(3, 3)
    matrix[:2, 2] -= (window.x_offset, window.y_offset)
    return Camera(
        int(window.width or message.width),
        int(window.height or message.height),
        matrix,
        tuple(map(float, d)) if any(d) and not rectified else (),
        _REALSENSE_MODELS.get(message.distortion_model, message.distortion_model),
    )


def transforms_message(make: Make, transforms: "Iterable[Transform]") -> Any:
    def numbers(kind: str, values: Iterable[float]) -> Any:
        named = dict(zip("xyzw", map(float, values), strict=False))
        return make(f"geometry_msgs/msg/{kind}", **named)

    items = [
        make(
            "geometry_msgs/msg/TransformStamped",
            header=header_message(make, item.stamp_ns, item.parent),
            child_frame_id=item.child,
            transform=make(
                "geometry_msgs/msg/Transform",
                translation=numbers("Vector3", item.translation),
                rotation=numbers("Quaternion", item.rotation),
            ),
        )
        for item in transforms
    ]
    return make(TRANSFORMS, transforms=items)


def truth_message(make: Make, header: Any, truth: Truth) -> Any:
    objects = [
        make(
            "augpod_ros/msg/GroundTruthObject",
            class_name=item.class_name,
            box=np.array(item.box, np.float64),
            mask_runs=np.array(() if item.mask_runs is None else item.mask_runs, np.uint32),
            is_crowd=bool(item.is_crowd),
        )
        for item in truth.objects
    ]
    return make(
        TRUTH,
        header=header,
        image_width=int(truth.width),
        image_height=int(truth.height),
        class_names=list(truth.class_names),
        objects=objects,
    )


def truth_from_message(message: Any) -> Truth:
    width, height = int(message.image_width), int(message.image_height)
    check_image_size(width, height)
    objects = []
    for item in message.objects:
        x1, y1, x2, y2 = map(float, item.box)
        if not (math.isfinite(x1 + y1 + x2 + y2) and x1 <= x2 and y1 <= y2):
            raise InputError(f"the box of a '{item.class_name}' is inside out or not finite")
        runs = checked_runs(item.mask_runs, width, height) if len(item.mask_runs) else None
        objects.append(TruthObject(item.class_name, (x1, y1, x2, y2), runs, bool(item.is_crowd)))
    names = dict.fromkeys([*message.class_names, *(item.class_name for item in objects)])
    return Truth(width, height, tuple(names), tuple(objects))


def detections_message(
    make: Make, header: Any, detections: Detections, width: int, height: int
) -> Any:
    def corner(x: float, y: float, covariance: NDArray[np.float64]) -> Any:
        return make("augpod_ros/msg/GaussianCorner", x=x, y=y, covariance=covariance.flatten())

    items = [
        make(
            "augpod_ros/msg/ProbabilisticDetection",
            class_id=class_id,
            class_name=detections.class_names[class_id],
            score=score,
            label_probs=label_probs,
            top_left=corner(box[0], box[1], covariances[0]),
            bottom_right=corner(box[2], box[3], covariances[1]),
            support=support,
            id=identity,
        )
        for box, covariances, label_probs, class_id, score, support, identity in zip(
            detections.boxes.tolist(),
            detections.covariances,
            np.ascontiguousarray(detections.label_probs, np.float32),
            detections.class_ids.tolist(),
            detections.scores.tolist(),
            detections.support.tolist(),
            id_strings(detections),
            strict=True,
        )
    ]
    return make(
        DETECTIONS,
        header=header,
        image_width=int(width),
        image_height=int(height),
        class_names=list(detections.class_names),
        gamma_corrected=bool(detections.gamma_corrected),
        calibrated=bool(detections.calibrated),
        detections=items,
    )


def detections_from_message(message: Any) -> Detections:
    items = message.detections
    return _detections(
        message,
        items,
        scores=[item.score for item in items],
        support=[item.support for item in items],
        gamma_corrected=bool(message.gamma_corrected),
    )


def detections_from_tracks_message(message: Any) -> Detections:
    return _detections(message, message.tracks)


def _detections(message: Any, items: Any, **others: Any) -> Detections:
    corners = [(item.top_left, item.bottom_right) for item in items]
    return Detections(
        [(near.x, near.y, far.x, far.y) for near, far in corners],
        np.reshape([(near.covariance, far.covariance) for near, far in corners], (-1, 2, 2, 2)),
        [item.label_probs for item in items],
        message.class_names,
        class_ids=[item.class_id for item in items],
        calibrated=bool(message.calibrated),
        track_ids=_track_ids(items),
        **others,
    )


def detections_2d_message(make: Make, header: Any, detections: Detections) -> Any:
    """Each box with its own class first and the next likeliest after it, all by name."""
    origin = make(
        "geometry_msgs/msg/Pose",
        position=make("geometry_msgs/msg/Point", x=0.0, y=0.0, z=0.0),
        orientation=make("geometry_msgs/msg/Quaternion", x=0.0, y=0.0, z=0.0, w=1.0),
    )
    no_pose = make("geometry_msgs/msg/PoseWithCovariance", pose=origin, covariance=np.zeros(36))

    def result(class_id: int, score: float) -> Any:
        name = detections.class_names[class_id]
        hypothesis = make("vision_msgs/msg/ObjectHypothesis", class_id=name, score=float(score))
        return make("vision_msgs/msg/ObjectHypothesisWithPose", hypothesis=hypothesis, pose=no_pose)

    likeliest = np.argsort(-detections.label_probs, axis=1)[:, :HYPOTHESES].tolist()
    items, ids = [], id_strings(detections)
    for row, (x1, y1, x2, y2) in enumerate(detections.boxes.tolist()):
        own, probs = int(detections.class_ids[row]), detections.label_probs[row]
        others = [other for other in likeliest[row] if other != own and probs[other] > 0]
        results = [result(own, detections.scores[row])]
        results += [result(other, probs[other]) for other in others[: HYPOTHESES - 1]]
        centre = make("vision_msgs/msg/Point2D", x=(x1 + x2) / 2, y=(y1 + y2) / 2)
        pose = make("vision_msgs/msg/Pose2D", position=centre, theta=0.0)
        box = make("vision_msgs/msg/BoundingBox2D", center=pose, size_x=x2 - x1, size_y=y2 - y1)
        items.append(
            make(
                "vision_msgs/msg/Detection2D", header=header, results=results, bbox=box, id=ids[row]
            )
        )
    return make(DETECTIONS_2D, header=header, detections=items)


def detections_from_2d_message(message: Any, names: Mapping[int, str] | None = None) -> Detections:
    """Plain boxes from any layout of vision_msgs. `names` says what numeric class ids mean."""
    columns = {name: column for column, name in enumerate(dict.fromkeys((names or {}).values()))}
    column_of: dict[object, int] = {}  # by the label as it is written
    rows, places, scores = [], [], []
    for row, item in enumerate(message.detections):
        for result in item.results:
            hypothesis = getattr(result, "hypothesis", result)  # nested since Galactic
            label = hypothesis.class_id if hasattr(hypothesis, "class_id") else hypothesis.id
            if label not in column_of:
                column_of[label] = columns.setdefault(_class_name(str(label), names), len(columns))
            rows.append(row)
            places.append(column_of[label])
            scores.append(hypothesis.score)
        if not item.results:
            columns.setdefault("unclassified", len(columns))
    label_probs = np.zeros((len(message.detections), len(columns)))
    if scores:
        np.add.at(label_probs, (rows, places), scores)
    boxes = [_upright_box(item.bbox) for item in message.detections]
    plain, track_ids = np.zeros((len(boxes), 2, 2, 2)), _track_ids(message.detections)
    return Detections(boxes, plain, label_probs, tuple(columns), track_ids=track_ids)


def id_strings(detections: Detections) -> list[str]:
    """Each detection's `id` field: its track's number, or empty if it has none."""
    if detections.track_ids is None:
        return [""] * len(detections)
    return ["" if number == NO_TRACK else str(number) for number in detections.track_ids.tolist()]


def _track_ids(items: Any) -> list[int] | None:
    """None if no detection has an id. Foxy's field is `tracking_id`, and Noetic has none."""
    texts = [getattr(item, "id", "") or getattr(item, "tracking_id", "") for item in items]
    numbers = [_track_number(text) for text in texts] if any(texts) else []
    return numbers if any(number != NO_TRACK for number in numbers) else None


def _track_number(text: str) -> int:
    """Other trackers use names and UUIDs. Those get a steady number that a float holds exactly."""
    if text in ("", str(NO_TRACK)):
        return NO_TRACK
    if text.isdecimal() and len(text) <= 15:
        return int(text)
    return 2**52 + int(hashlib.sha256(text.encode()).hexdigest()[:13], 16)


def _class_name(label: str, names: Mapping[int, str] | None) -> str:
    if not label.isdecimal():
        return label
    if not names:
        raise InputError(
            f"class '{label}' is a number and no LabelInfo names it; give the detector's classes "
            "with --detections-classes"
        )
    if int(label) not in names:
        raise InputError(f"class {label} is not among the {len(names)} named classes")
    return names[int(label)]


def _upright_box(box: Any) -> tuple[float, float, float, float]:
    pose = box.center
    centre = getattr(pose, "position", pose)  # nested since Humble
    half_x, half_y = box.size_x / 2, box.size_y / 2
    if pose.theta:
        cos, sin = abs(math.cos(pose.theta)), abs(math.sin(pose.theta))
        half_x, half_y = cos * half_x + sin * half_y, sin * half_x + cos * half_y
    return centre.x - half_x, centre.y - half_y, centre.x + half_x, centre.y + half_y
