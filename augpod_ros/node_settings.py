"""The settings that only the node reads."""

from dataclasses import dataclass

from augpod_ros.common.declared import Declared, setting
from augpod_ros.errors import InputError, suggestion

VIEW_PROBLEMS = ("blank", "covered", "dark", "saturated", "noisy", "blurred", "frozen")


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
    tracking: bool = setting(True, bool, "Give detections ids, and publish tracks and obstacles.")
    target_frame: str = setting(
        "", str, "The TF frame of all 3D outputs. Empty: the camera's optical frame.", live=True
    )
    max_result_age: float = setting(
        2.0,
        float,
        "Seconds after which the newest result is too old: diagnostics warn, and obstacles stop.",
        bounds=(0.01, 3600),
        live=True,
    )
    min_result_rate: float = setting(
        1.0, float, "Results a second under which diagnostics warn.", bounds=(0, 1000), live=True
    )
    ignored_view_problems: tuple[str, ...] = setting(
        (), tuple, f"What not to count as a bad view, of: {', '.join(VIEW_PROBLEMS)}.", live=True
    )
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

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.ignored_view_problems:
            if name not in VIEW_PROBLEMS:
                raise InputError(
                    f"unknown view problem '{name}'; {suggestion(name, VIEW_PROBLEMS)}"
                )
