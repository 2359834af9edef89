"""What the RViz layout reads."""

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import TransformStamped
from rclpy.qos import QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from support.ros_graph import BEST_EFFORT, LATCHED, FakeCamera, next_header, plain_image
from support.troubled_node import EMPTY
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from augpod_ros.formats.core.encodings import decode_image
from augpod_ros.formats.core.messages import detections_from_message


def test_a_compressed_best_effort_camera_without_info_or_depth(peer, scene):
    def frame():
        return CompressedImage(header=next_header(), format="png", data=png)

    png = cv2.imencode(".png", scene[..., ::-1])[1].tobytes()
    camera = FakeCamera(peer, "front", "front/image/compressed", CompressedImage, BEST_EFFORT)
    camera.collect("markers_3d", MarkerArray)
    infos, images, arrays = (
        camera.collect(f"view/{name}", kind)
        for name, kind in [("camera_info", CameraInfo), ("image", Image), ("markers", MarkerArray)]
    )
    peer.wait_for(
        lambda: infos and images and arrays and camera.results, lambda: camera.send(frame())
    )
    np.testing.assert_array_equal(decode_image(images[-1]), scene)
    boxes = [marker for marker in arrays[-1].markers if marker.ns == "boxes"]
    corners = np.array([[(p.x, p.y, p.z, 1) for p in box.points] for box in boxes])
    pixels = corners[:, [0, 2]] @ infos[-1].p.reshape(3, 4).T
    np.testing.assert_allclose(
        (pixels[..., :2] / pixels[..., 2:] + 0.5).reshape(-1, 4),
        detections_from_message(camera.results[-1]).boxes,
        atol=1e-6,
    )
    assert peer.node.count_subscribers("/robot/front/depth") == 0
    peer.status(
        "/robot/front/image",
        lambda status: status["level"] == DiagnosticStatus.OK,
        lambda: camera.send(frame()),
    )

    # The camera stops.
    peer.wait_for(lambda: [m.action for m in arrays[-1].markers] == [Marker.DELETEALL])


def test_the_view_is_upright_on_the_camera_and_then_on_the_base(peer, front):
    front.collect("view/image", Image)
    statics = peer.collect(
        "/tf_static", TFMessage, QoSProfile(depth=20, durability=LATCHED.durability)
    )

    def anchor_on(parent):
        def link():
            for item in (item for message in statics for item in message.transforms):
                if (item.header.frame_id, item.child_frame_id) == (
                    parent,
                    "robot/front/augpod_view",
                ):
                    return item.transform.rotation
            return None

        q = peer.wait_for(link, lambda: front.send(on_mast()))
        return Rotation.from_quat([q.x, q.y, q.z, q.w]).as_matrix()

    def on_mast():
        image = plain_image(EMPTY)
        image.header.frame_id = "/mast_optical"
        return image

    ahead, _, up = anchor_on("mast_optical").T
    np.testing.assert_allclose([ahead, up], [(0, 0, 1), (0, -1, 0)], atol=1e-9)
    mount = TransformStamped(header=Header(frame_id="base_link"), child_frame_id="mast_optical")
    peer.node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(
        TFMessage(transforms=[mount])
    )
    np.testing.assert_allclose(anchor_on("base_link"), np.eye(3))
