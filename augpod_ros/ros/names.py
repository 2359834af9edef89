"""Names that the node and the launch files must agree on. This module imports without ROS."""


def camera_prefix(camera_name: str) -> str:
    """What stands before each of a camera's topics."""
    return f"{camera_name.rstrip('/')}/" if camera_name else ""


def view_frame(namespace: str, prefix: str) -> str:
    """The upright TF frame that the node offers RViz for one camera."""
    folder = prefix if prefix.startswith("/") else f"{namespace.strip('/')}/{prefix}"
    return f"{folder}augpod_view".lstrip("/")


def is_optical(frame: str, image_frame: str) -> bool:
    """Whether up is -y in a TF frame, and not z. REP 103 has such frames say so in their names."""
    return frame.lstrip("/") == image_frame.lstrip("/") or "optical" in frame
