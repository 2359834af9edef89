"""The camera's own motion, as a shift of the whole image that all tracks share."""

import math
from typing import NamedTuple

from augpod_ros.tracking.records import PerAxis

_TURN_TIME = 0.6  # seconds for which a camera keeps turning
_LEARNING_TIME = 1.0  # seconds
_MOST_LEARNED = 0.3  # from one frame
# In image diagonals a second, squared.
_FIRST_UNREST, _LEAST_UNREST, _MOST_UNREST = 0.05**2, 0.002**2, 1.0


class _Axis(NamedTuple):
    """A Kalman filter, in pixels. It learns how restless the camera is."""

    diagonal: float
    speed: float
    speed_variance: float
    unrest: float  # the variance of the speed over a long time

    def expected(self, dt: float) -> tuple[float, float, float]:
        lost = -math.expm1(-abs(dt) / _TURN_TIME)
        travel = _TURN_TIME * lost
        fresh = _TURN_TIME * (2 * abs(dt) - travel * (2 + lost))
        variance = travel**2 * self.speed_variance + max(fresh, 0) * self.unrest
        return math.copysign(travel, dt) * self.speed, variance, (1 - lost) * self.speed

    def after(self, dt: float, variance: float, shift: float, left: float) -> "_Axis":
        lost = -math.expm1(-dt / _TURN_TIME)
        shared = _TURN_TIME * lost * ((1 - lost) * self.speed_variance + lost * self.unrest)
        gain = shared / variance
        speed_variance = self.unrest + (1 - lost) ** 2 * (self.speed_variance - self.unrest)
        # One step of expectation maximisation, forgetting as it goes.
        step = min(dt / _LEARNING_TIME, _MOST_LEARNED)
        unrest = self.unrest * (1 + step * ((shift**2 + left) / variance - 1))
        return _Axis(
            self.diagonal,
            (1 - lost) * self.speed + gain * shift,
            speed_variance - gain**2 * (variance - left),
            min(max(unrest, _LEAST_UNREST * self.diagonal**2), _MOST_UNREST * self.diagonal**2),
        )


class CameraMotion(NamedTuple):
    x: _Axis
    y: _Axis

    @classmethod
    def unknown(cls, diagonal: float) -> "CameraMotion":
        unrest = _FIRST_UNREST * diagonal**2
        axis = _Axis(diagonal, 0.0, unrest, unrest)
        return cls(axis, axis)

    def expected(self, dt: float) -> tuple[PerAxis, ...]:
        """The shift over the next `dt` seconds, its variance, and the speed by then."""
        return tuple(zip(self.x.expected(dt), self.y.expected(dt), strict=True))

    def after(self, dt: float, variance: PerAxis, shift: PerAxis, left: PerAxis) -> "CameraMotion":
        """After a `shift` beyond the expected one, which leaves `left` of its `variance`."""
        return CameraMotion(*map(_Axis.after, self, (dt, dt), variance, shift, left))
