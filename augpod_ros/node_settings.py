"""The settings that only the node reads."""

from dataclasses import dataclass

from augpod_ros.common.declared import Declared, setting


@dataclass(frozen=True)
class NodeSettings(Declared):
    """What only the node reads. One YAML file holds these beside `Settings`."""

    cameras: tuple[str, ...] = setting(
        (), tuple, "Camera names; each gets its own topics, NAME/image and so on. Empty: one."
    )
    image_decoder: str = setting(
        "builtin", str, "What turns image messages into pixels.", choices=("builtin", "cv_bridge")
    )
    autostart: bool = setting(True, bool, "Configure and activate without a lifecycle manager.")
    marker_distance: float = setting(
        1.0, float, "Metres from the camera to the 2D markers.", bounds=(0.02, 100), live=True
    )
    depth_tolerance: float = setting(
        0.02,
        float,
        "Seconds by which the stamps of an image and its depth may differ.",
        bounds=(0, 10),
        live=True,
    )
    depth_noise: float = setting(
        0.005,
        float,
        "Standard deviation of depth at 1 m, in metres. It grows with the distance squared.",
        bounds=(0.00001, 1),
        live=True,
    )
    rectified: bool | None = setting(
        None,
        bool,
        "The images are free of distortion. auto: if their topic's name has `rect` in it.",
        live=True,
    )
