"""3D outputs over DDS, from a robot that drives and turns."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CompressedImage, Image, PointCloud2
from std_msgs.msg import Float32
from support.ros_graph import LATCHED, RELIABLE, next_header, raw_image
from support.rvl import rvl
from support.scripted_camera import FOCAL, HEIGHT, WIDTH, boxes_message
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from augpod_ros.formats.core.messages import stamp_ns, transforms_message
from augpod_ros.ros.messages.conversions import make
from augpod_ros.ros.transforms import TransformListener
from augpod_ros.world.transforms import Rigid

EXAMPLE = Path(__file__).parents[2] / "examples/slow_near_people.py"
TOPIC = "/relay/eye/input_detections"
MOUNT = Rigid(np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]]), np.array([0.1, 0, 0.5]))
CHAIR = np.array([4.0, 1.3, 0.5])


def base_at(seconds):
    turn = Rotation.from_euler("z", 0.1 * seconds).as_matrix()
    return Rigid(turn, np.array([0.5 * seconds, 0, 0]))


def walker_at(seconds):
    return np.array([3.5, 0.3 - 0.3 * seconds, 0.5])


class Drive:
    """Each object is a flat square of half a metre that faces the camera."""

    def __init__(self, camera):
        self.camera, self.peer = camera, camera.peer
        self.depths = camera.advertise("depth", Image)
        self.tf = self.peer.node.create_publisher(TFMessage, "/tf", RELIABLE)
        mount = transforms_message(make, [MOUNT.stamped("trolley", "eye", 0, static=True)])
        self.peer.node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(mount)
        self.located = camera.collect("detections_3d", Detection3DArray)
        assert self.peer.set("target_frame", "odom").successful
        self.peer.wait_for(lambda: self.located, lambda: self.frame(0, []))

    def send_tf(self, header, seconds):
        """A sample on each side of the stamp, so that the node must interpolate."""
        samples = [
            base_at(seconds + gap).stamped("odom", "trolley", stamp_ns(header) + round(gap * 1e9))
            for gap in (-0.03, 0.04)
        ]
        self.tf.publish(transforms_message(make, samples))

    def frame(self, seconds, points, tf=True):
        header, to_camera = next_header(0.1), (base_at(seconds) @ MOUNT).inverse()
        depth, boxes = np.full((HEIGHT, WIDTH), 9, np.float32), []
        for x, y, z in map(to_camera.apply, points):
            box = FOCAL * np.add([x, y, x, y], [-0.25, -0.25, 0.25, 0.25]) / z
            boxes.append(box + np.tile([WIDTH / 2, HEIGHT / 2], 2))
            x1, y1, x2, y2 = np.rint(boxes[-1]).clip(0).astype(int)
            depth[y1:y2, x1:x2] = z
        if tf:
            self.send_tf(header, seconds)
        self.depths.publish(raw_image(depth, "32FC1", header))
        self.camera.ask(boxes_message(header, boxes))
        return header

    def wait_for_positions(self, header):
        self.peer.wait_for(lambda: self.located[-1].header.stamp == header.stamp)
        return self.located[-1]


@pytest.fixture
def drive(scripted):
    yield Drive(scripted)
    scripted.peer.set("target_frame", "")


def xyz(point):
    return np.array([point.x, point.y, point.z])


def test_furniture_stands_still_and_a_walker_moves(drive):
    camera = drive.camera
    clouds, rings = (camera.collect(t, PointCloud2) for t in ("obstacles", "obstacles_clearing"))
    arrays = camera.collect("markers_3d", MarkerArray)
    drive.peer.wait_for(lambda: clouds and rings and arrays, lambda: drive.frame(0, []))
    for seconds in np.arange(21) / 10:
        located = drive.wait_for_positions(drive.frame(seconds, [CHAIR, walker_at(seconds)]))
    assert located.header.frame_id == "odom"
    centres = [xyz(item.bbox.center.position) for item in located.detections]
    np.testing.assert_allclose(centres, [CHAIR, walker_at(2)], atol=0.03)

    def newest(messages):
        return drive.peer.wait_for(
            lambda: messages[-1].header.stamp == located.header.stamp and messages[-1]
        )

    message = newest(camera.tracks)
    chair, walker = message.tracks
    assert [chair.id, walker.id] == [item.id for item in located.detections]
    assert message.position_frame == "odom"
    np.testing.assert_allclose(
        xyz(message.camera_position), base_at(2).apply(MOUNT.translation), atol=0.06
    )
    np.testing.assert_allclose(xyz(chair.velocity), 0, atol=0.05)
    np.testing.assert_allclose(xyz(walker.velocity), (0, -0.3, 0), atol=0.1)
    np.testing.assert_allclose(xyz(walker.position), walker_at(2), atol=0.06)

    cloud = newest(clouds)
    points = np.frombuffer(cloud.data, "<f4").reshape(cloud.width, 3)
    gaps = np.linalg.norm(points[:, None] - [CHAIR, walker_at(2)], axis=2)
    assert cloud.header.frame_id == "odom" and gaps.min(axis=0).max() < 0.1
    assert gaps.min(axis=1).max() < 1 and newest(rings).width

    drive.peer.wait_for(lambda: arrays[-1].markers[0].header == located.header)
    shown = {(marker.type, marker.id): marker for marker in arrays[-1].markers[1:]}
    assert shown[Marker.TEXT_VIEW_FACING, 1].text.startswith(f"#{walker.id} person")
    assert shown[Marker.TEXT_VIEW_FACING, 1].pose.position.z > 0.7
    tail, tip = map(xyz, shown[Marker.ARROW, 1].points)
    np.testing.assert_allclose(tip - tail, (0, -0.3, 0), atol=0.1)
    assert shown[Marker.SPHERE, 0].color != shown[Marker.SPHERE, 1].color
    assert shown[Marker.SPHERE, 1].color == arrays[-3].markers[3].color


def test_a_late_or_missing_transform_never_delays_2d_and_wipes_no_costmap(drive):
    rings = drive.camera.collect("obstacles_clearing", PointCloud2)
    drive.peer.wait_for(lambda: rings, lambda: drive.frame(0, []))
    header = drive.frame(0, [CHAIR], tf=False)  # which has waited for the 2D result
    drive.peer.spin_for(0.2)
    assert drive.located[-1].header.stamp != header.stamp
    drive.send_tf(header, 0)
    (chair,) = drive.wait_for_positions(header).detections
    np.testing.assert_allclose(xyz(chair.bbox.center.position), CHAIR, atol=0.03)

    for _ in range(30):
        drive.frame(0, [], tf=False)
    assert "'odom' -> 'trolley'" in drive.peer.complaint(TOPIC, "s behind")
    assert stamp_ns(rings[-1].header) - stamp_ns(header) <= 2 * 10**9
    drive.peer.set("target_frame", "odm")
    drive.peer.complaint(TOPIC, "did you mean 'odom'", lambda: drive.frame(0, []))


def test_a_burst_of_tf_is_taken_in_one_round(join):
    peer = join("/burst")
    listener = TransformListener(peer.node)
    listener.listen(True)
    publisher = peer.node.create_publisher(TFMessage, "/tf", 100)
    peer.wait_for(publisher.get_subscription_count)
    for stamp in range(1, 51):
        publisher.publish(transforms_message(make, [MOUNT.stamped("mast", "lens", stamp)]))
    assert publisher.wait_for_all_acked()
    peer.wait_for(lambda: listener.buffer.links("mast", "lens"))
    assert listener.buffer.lookup("mast", "lens", 50).translation == pytest.approx((0.1, 0, 0.5))


def test_rvl_depth(scripted):
    depths = scripted.advertise("depth/compressedDepth", CompressedImage)
    located = scripted.collect("detections_3d", Detection3DArray)
    packed = rvl(np.full((HEIGHT // 4, WIDTH // 4), 2500))

    def frame():
        header = next_header()
        depths.publish(CompressedImage(header=header, format=packed.format, data=packed.data))
        scripted.send(boxes_message(header, [(100, 80, 200, 160)]))

    scripted.peer.wait_for(lambda: located, frame)
    assert located[0].detections[0].bbox.center.position.z == pytest.approx(2.5)


def test_the_example_slows_near_a_person_and_when_it_hears_nothing(drive):
    limits = drive.camera.collect("max_speed", Float32)

    def settles_on(speed, repeating=None):
        limits.clear()
        drive.peer.wait_for(
            lambda: [round(limit.data, 1) for limit in limits[-3:]] == [speed] * 3, repeating, 0.05
        )

    command = [sys.executable, EXAMPLE, "--ros-args", "-r", "__ns:=/relay/eye"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as example:
        try:
            settles_on(0.8, lambda: drive.frame(0, [np.array([2.0, 0, 0.5])]))
            settles_on(0.1, lambda: drive.frame(0, [np.array([1.5, 0, 0.5])]))
            settles_on(0.8, lambda: drive.frame(0, []))
            settles_on(0.1)
        finally:
            example.terminate()
        said = example.stdout.read().splitlines()
    assert said[-3:] == ["slow: a person may be near", "full speed", "slow: no recent result"]
