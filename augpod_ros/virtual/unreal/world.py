"""An Unreal level as a world that the studio can film."""

import io
from collections.abc import Generator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from augpod_ros.errors import InputError
from augpod_ros.formats.core.images import decode_picture
from augpod_ros.frames import Frame, RgbImage
from augpod_ros.virtual.meshes import Model, Vector
from augpod_ros.virtual.optics import Drawing, Lighting, Pose, half_view, pinhole
from augpod_ros.virtual.options import CAMERA_HEIGHTS, RenderOptions
from augpod_ros.virtual.scene import Item, Room
from augpod_ros.virtual.studio import Studio
from augpod_ros.virtual.unreal.connection import Connection
from augpod_ros.virtual.unreal.level import Level
from augpod_ros.virtual.unreal.palette import UNKNOWN, Palette
from augpod_ros.virtual.viewpoints import ROBOT_RADIUS, clearance, floor_grid

CENTIMETRES = 100  # in a metre
SWAP_Y_Z = [0, 2, 1]  # between Unreal's left-handed axes, with z up, and ours
ROBOT_BODY = (0.1, max(CAMERA_HEIGHTS.values()) + 0.1)  # metres above the floor
MAX_DEPTH = 65.0  # metres; the sky is beyond it
MAX_UNKNOWN_SHARE = 0.02
MAX_BLANK_MASKS = 20


def unreal_frames(
    options: RenderOptions, address: str, level: Level
) -> Generator[Frame, None, None]:
    with closing(Connection(address)) as connection:
        yield from Studio(options, UnrealWorld(options, connection, level)).frames()


class UnrealWorld:
    """One room, which is lit as the level is: night comes from the sensor alone."""

    def __init__(self, options: RenderOptions, connection: Connection, level: Level) -> None:
        self.camera = pinhole(options.width, options.height)
        self._server, self._lens = connection, f"/camera/{level.camera}"
        self._origin = np.array([np.mean(level.x), np.mean(level.y), level.floor])
        self._masks, self._seen_actor = 0, False

        actors = connection.request("vget /objects").decode(errors="replace").split()
        labels = level.labels(actors)
        self._palette = Palette(len(labels))
        # Every actor is painted, since the plugin's own colours may equal ours.
        numbers = {name: number for number, name in enumerate(labels, start=1)}
        for name in actors:
            red, green, blue = self._palette.colours[numbers.get(name, 0)]
            connection.request(f"vset /object/{name}/color {red} {green} {blue}")
        field_of_view = np.degrees(2 * np.arctan(half_view(self.camera)[0]))
        connection.request(f"vset {self._lens}/size {options.width} {options.height}")
        connection.request(f"vset {self._lens}/fov {field_of_view:.4f}")
        self._room = self._survey(level, labels, actors)

    def room(self, index: int) -> Room:
        return self._room

    def person(self, rng: np.random.Generator) -> Item | None:
        return None  # the level's actors are left where they are

    def draw(self, room: Room, pose: Pose, lighting: Lighting) -> Drawing:
        x, y, z = self._origin + pose.eye[SWAP_Y_Z] * CENTIMETRES
        yaw, pitch = np.degrees(pose.angles)
        self._server.request(f"vset {self._lens}/location {x:.3f} {y:.3f} {z:.3f}")
        self._server.request(f"vset {self._lens}/rotation {pitch:.4f} {yaw:.4f} 0")
        return Drawing(self._picture("lit"), self._object_numbers(), self._depth())

    def _survey(self, level: Level, labels: dict[str, str], actors: list[str]) -> Room:
        size = np.array(
            [np.ptp(level.x) / CENTIMETRES, ROBOT_BODY[1], np.ptp(level.y) / CENTIMETRES]
        )
        items = [self._item(name, label) for name, label in labels.items()]
        others = (self._item(name, None) for name in actors if name not in labels)
        items += [item for item in others if _is_obstacle(item, size)]
        room = Room("unreal", size, tuple(items), (), np.zeros(3), np.zeros(3), fronts_known=False)
        if clearance(room, floor_grid(room)).max() <= ROBOT_RADIUS:
            raise InputError(f"{level.path}: actors leave the camera no space within x and y")
        return room

    def _item(self, actor: str, label: str | None) -> Item:
        bounds = self._server.numbers(f"vget /object/{actor}/bounds", 6).reshape(2, 3)
        low, high = (bounds - self._origin)[:, SWAP_Y_Z] / CENTIMETRES
        base = np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2])
        return Item(Model((), high - low), label, np.ones(3), np.ones(3), base)

    def _object_numbers(self) -> NDArray[np.int32]:
        mask = self._picture("object_mask")
        numbers = self._palette.numbers(mask)
        unknown = numbers == UNKNOWN
        if unknown.mean() > MAX_UNKNOWN_SHARE:
            grey = np.median(np.ptp(mask[unknown], axis=1)) < 10
            raise self._server.error(
                f"{unknown.mean():.0%} of the object mask is {'grey' if grey else 'miscoloured'}: "
                "the plugin does not paint the actors; use its build for this engine version"
            )
        self._masks += 1
        self._seen_actor |= bool((numbers > 0).any())
        if self._masks >= MAX_BLANK_MASKS and not self._seen_actor:
            raise self._server.error(
                "the object mask shows no labelled actor; check the level file's x, y and floor"
            )
        return numbers.clip(0)

    def _picture(self, mode: str) -> RgbImage:
        reply = self._server.request(f"vget {self._lens}/{mode} png")
        try:
            picture = decode_picture(reply)
        except InputError as error:
            raise self._server.error(f"the {mode} picture: {error}") from error
        self._check_size(mode, picture.shape[:2])
        return picture

    def _depth(self) -> NDArray[np.float32]:
        reply = self._server.request(f"vget {self._lens}/depth npy")
        try:
            stored = np.lib.format.read_array(io.BytesIO(reply), allow_pickle=False)
            depth = stored.astype(np.float32) / CENTIMETRES
        except ValueError as error:
            raise self._server.error(f"the depth is not a NumPy array: {error}") from error
        self._check_size("depth", depth.shape)
        return np.where((depth > 0) & (depth < MAX_DEPTH), depth, np.float32(0))

    def _check_size(self, mode: str, shape: tuple[int, ...]) -> None:
        if shape != (self.camera.height, self.camera.width):
            raise self._server.error(
                f"the {mode} picture is {'x'.join(map(str, shape[::-1]))}, "
                f"not {self.camera.width}x{self.camera.height}; pass that --width and --height"
            )


def _is_obstacle(item: Item, area: Vector) -> bool:
    """Not a floor, a ceiling, an actor without extent, or one that encloses the whole area."""
    low, high = item.bounds
    encloses = (low[::2] <= -area[::2] / 2).all() and (high[::2] >= area[::2] / 2).all()
    return bool(
        high[1] > ROBOT_BODY[0] and low[1] < ROBOT_BODY[1] and item.size.any() and not encloses
    )
