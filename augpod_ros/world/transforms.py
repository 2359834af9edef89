"""Rigid motions between coordinate frames, as TF states them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Transform:
    """One TransformStamped: where `child` lies in `parent`."""

    parent: str
    child: str
    stamp_ns: int
    translation: tuple[float, ...]  # x, y, z in metres
    rotation: tuple[float, ...]  # the quaternion x, y, z, w
    static: bool = False  # from /tf_static, and so true at any time

    @classmethod
    def from_message(cls, message: Any, static: bool = False) -> "Transform":
        """From a TransformStamped of rclpy or of a bag."""
        stamp, at, turn = (
            message.header.stamp,
            message.transform.translation,
            message.transform.rotation,
        )
        return cls(
            message.header.frame_id,
            message.child_frame_id,
            stamp.sec * 1_000_000_000 + stamp.nanosec,
            (at.x, at.y, at.z),
            (turn.x, turn.y, turn.z, turn.w),
            static,
        )


@dataclass(frozen=True, eq=False)
class Rigid:
    """Takes a point p to rotation @ p + translation. `a @ b` applies b first."""

    rotation: Array  # (3, 3)
    translation: Array  # (3,)

    def __matmul__(self, first: "Rigid") -> "Rigid":
        return Rigid(self.rotation @ first.rotation, self.apply(first.translation))

    def apply(self, points: Array) -> Array:
        return points @ self.rotation.T + self.translation

    def inverse(self) -> "Rigid":
        return Rigid(self.rotation.T, -self.translation @ self.rotation)

    def stamped(self, parent: str, child: str, stamp_ns: int, static: bool = False) -> Transform:
        turn = tuple(Rotation.from_matrix(self.rotation).as_quat().tolist())
        return Transform(parent, child, stamp_ns, tuple(self.translation.tolist()), turn, static)


IDENTITY = Rigid(np.eye(3), np.zeros(3))
