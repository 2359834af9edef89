"""The part of a calibration that describes time."""

from dataclasses import dataclass

from augpod_ros.common.declared import Declared, setting

SCALES = 0.1, 100.0


@dataclass(frozen=True)
class Motion(Declared):
    """A detection's error has three parts: jitter, one that fades, and the rest, which lasts."""

    jitter: float = setting(
        0.15, float, "share of the error's variance that is new in each frame", bounds=(0.01, 1)
    )
    fading: float = setting(0.5, float, "share that fades with time", bounds=(0, 1))
    fading_time: float = setting(
        0.25, float, "seconds in which its correlation falls to 1/e", bounds=(0.01, 10)
    )
    filtered_scale: float = setting(
        1.0, float, "on a track's covariance when it is seen", bounds=SCALES
    )
    predicted_scale: float = setting(
        1.0, float, "on what motion adds to it until it is seen again", bounds=SCALES
    )
