"""What to render. The flags of `augpod render` derive from this."""

from dataclasses import dataclass
from pathlib import Path

from augpod_ros.common.declared import Declared, setting

SPLITS = ("train", "test")
CAMERA_HEIGHTS = {"tall": 1.55, "medium": 1.2, "short": 0.9}  # metres
DEBIAN_FURNITURE = Path("/usr/share/sweethome3d/furniture")


@dataclass(frozen=True)
class RenderOptions(Declared):
    frames: int = setting(100, int, "Number of frames.", bounds=(1, 1_000_000))
    width: int = setting(640, int, "Picture width in pixels.", bounds=(64, 4096))
    height: int = setting(480, int, "Picture height in pixels.", bounds=(64, 4096))
    split: str = setting("train", str, "No built-in room is in both splits.", choices=SPLITS)
    seed: int = setting(0, int, "Another seed gives other rooms.", bounds=(0, 2**31 - 1))
    room: int = setting(0, int, "Number of the first room.", bounds=(0, 1_000_000))
    views_per_room: int = setting(10, int, "Independent views of each room.", bounds=(1, 1000))
    drive: bool = setting(False, bool, "A drive through one room, by day and again by night.")
    walker: bool = setting(True, bool, "In a drive through a built-in room, a person walks about.")
    rate: float = setting(5.0, float, "Frames a second in a drive or a bag.", bounds=(1, 60))
    night: float | None = setting(
        None, float, "Share of the frames taken at night. auto: 0.3; 0.5 in a drive.", bounds=(0, 1)
    )
    camera_height: str | None = setting(
        None,
        str,
        "1.55, 1.2 or 0.9 m. auto: each in turn; medium in a drive.",
        choices=tuple(CAMERA_HEIGHTS),
    )
    format: str | None = setting(
        None, str, "auto: a bag for a drive, else a COCO dataset.", choices=("coco", "bag")
    )
    image_format: str = setting(
        "jpg", str, "png is lossless; a bag then holds raw images.", choices=("jpg", "png")
    )
    depth: bool | None = setting(None, bool, "Also write depth. auto: in a bag.")
    compact_depth: bool = setting(
        False, bool, "A bag's depth is half size, to the centimetre, as PNG."
    )
    workers: int | None = setting(
        None, int, "Rendering processes. auto: one a core, up to 8.", bounds=(1, 64)
    )

    @property
    def writes_bag(self) -> bool:
        return self.format == "bag" if self.format else self.drive

    @property
    def writes_depth(self) -> bool:
        return self.writes_bag if self.depth is None else self.depth

    @property
    def night_share(self) -> float:
        return (0.5 if self.drive else 0.3) if self.night is None else self.night
