"""What to render. The flags of `augpod render` derive from this."""

from dataclasses import dataclass

from augpod_ros.settings import Declared, setting

SPLITS = ("train", "test")


@dataclass(frozen=True)
class RenderOptions(Declared):
    frames: int = setting(100, int, "Number of frames.", bounds=(1, 1_000_000))
    width: int = setting(640, int, "Picture width in pixels.", bounds=(64, 4096))
    height: int = setting(480, int, "Picture height in pixels.", bounds=(64, 4096))
    split: str = setting("train", str, "No room is in both splits.", choices=SPLITS)
    seed: int = setting(0, int, "Another seed gives other rooms.", bounds=(0, 2**31 - 1))
    views_per_room: int = setting(10, int, "Independent views of each room.", bounds=(1, 1000))
    night: float = setting(0.3, float, "Share of the views taken at night.", bounds=(0, 1))
    depth: bool = setting(False, bool, "Also write depth.")
    image_format: str = setting("jpg", str, "How pictures are stored.", choices=("jpg", "png"))
    workers: int | None = setting(
        None, int, "Rendering processes. auto: one a core, up to 8.", bounds=(1, 64)
    )

    def frame_name(self, index: int, place: str, camera_height: str, night: bool) -> str:
        light = "night" if night else "day"
        words = (self.split, self.seed, f"{index:06d}", place, camera_height, light)
        return f"{'-'.join(map(str, words))}.{self.image_format}"
