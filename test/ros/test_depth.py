import numpy as np
from support.ros_graph import raw_image

from augpod_ros.formats.core.messages import header_message, stamp_ns
from augpod_ros.ros.depth import DepthMatcher
from augpod_ros.ros.messages.conversions import make


def at(milliseconds):
    return header_message(make, milliseconds * 10**6, "eye")


def add(matcher, *times):
    for milliseconds in times:
        matcher.add(raw_image(np.ones((1, 1), np.uint16), "16UC1", at(milliseconds)))


def test_the_nearest_depth_outlasts_a_slow_inference():
    matcher, delivered = DepthMatcher(), []
    add(matcher, 970, 985)
    request = matcher.expect(at(1000), tolerance=0.02)
    add(matcher, *range(1002, 3000, 15))
    matcher.deliver(request, delivered.append)
    assert [stamp_ns(depth.header) for depth in delivered] == [1002 * 10**6]


def test_late_depth_is_delivered_once_and_in_order():
    matcher, delivered = DepthMatcher(), []
    for time in (1000, 1100, 1200):
        matcher.deliver(matcher.expect(at(time), 0.02), lambda _, time=time: delivered.append(time))
    add(matcher, 1050, 1100, 1101, 1000, 1200)
    assert delivered == [1100, 1200]
