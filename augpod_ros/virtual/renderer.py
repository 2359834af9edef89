"""Drawing a room with OpenGL through EGL, which needs neither a display nor a GPU."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import moderngl
import numpy as np
from numpy.typing import ArrayLike

from augpod_ros.errors import InputError
from augpod_ros.frames import Camera
from augpod_ros.virtual import shaders
from augpod_ros.virtual.meshes import Glow, Part, Vector
from augpod_ros.virtual.optics import Drawing, Lighting, Pose, half_view
from augpod_ros.virtual.scene import Item, Room, yaw_matrix

NEAR, FAR = 0.1, 12.0
SHADOW_SIDE = 1536
SHADOW_HALF_VIEW = np.array([2.6, 2.6])
_SHADED = -1.0  # the glow of a surface that only reflects


@dataclass(frozen=True, eq=False)
class _Uploaded:
    lit: moderngl.VertexArray
    depth_only: moderngl.VertexArray
    texture: moderngl.Texture | None


def open_context() -> moderngl.Context:
    try:
        return moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
    except Exception as error:  # glcontext raises nothing more specific
        raise InputError(
            f"cannot start OpenGL through EGL ({error}): "
            "install the apt packages libegl1, libgl1 and libgl1-mesa-dri"
        ) from error


class Renderer:
    """Owns an OpenGL context. Use it from one thread, and close it."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._gl = gl = open_context()
        with gl:
            gl.gc_mode = "context_gc"
            gl.enable(moderngl.DEPTH_TEST)
            textured = shaders.LIT.replace("330\n", "330\n#define TEXTURED\n", 1)
            self._plain, self._textured, self._depth_only = (
                gl.program(vertex_shader=shaders.VERTEX, fragment_shader=source)
                for source in (shaders.LIT, textured, shaders.DEPTH_ONLY)
            )
            size = (camera.width, camera.height)
            self._screen = gl.framebuffer(gl.renderbuffer(size), gl.depth_renderbuffer(size))
            self._shadows = gl.depth_texture((SHADOW_SIDE, SHADOW_SIDE))
            self._shadow_screen = gl.framebuffer(depth_attachment=self._shadows)
        self._uploaded: WeakKeyDictionary[Part, _Uploaded] = WeakKeyDictionary()
        self._shadowed_room: Room | None = None

    def close(self) -> None:
        self._gl.release()

    def draw(self, room: Room, pose: Pose, lighting: Lighting) -> Drawing:
        with self._gl:
            if room is not self._shadowed_room:
                self._cast_shadows(room)
            self._screen.use()
            self._screen.clear()
            self._shadows.use(1)
            for program in (self._plain, self._textured):
                program["shadows"] = 1
                _set(program, projection=_projection(pose, half_view(self._camera)), eye=pose.eye)
                _set(program, lamp=room.lamp, lamp_projection=_lamp_projection(room))
                _set(program, window=room.window, room_size=room.size, lamp_light=lighting.lamp)
                _set(program, window_light=lighting.window, ambient_light=lighting.ambient)
            for number, item in self._in_view(room, pose):
                self._draw_item(item, number, lighting)
            return self._read()

    def _in_view(self, room: Room, pose: Pose) -> list[tuple[int, Item]]:
        """Nearest first, so that hidden pixels are not shaded."""
        corners = pose.to_optical(np.reshape([item.corners for item in room.items], (-1, 8, 3)))
        limits = corners[:, :, 2:] * half_view(self._camera)
        beyond = np.dstack([corners[:, :, :2] > limits, corners[:, :, :2] < -limits])
        hidden = (beyond.sum(axis=1) == 8).sum(axis=1) > 0  # all corners past one side
        order = np.argsort(corners[:, :, 2].mean(axis=1), kind="stable")
        items = [(int(index) + 1, room.items[index]) for index in order if not hidden[index]]
        return items + [(0, item) for item in reversed(room.backdrop)]

    def _draw_item(self, item: Item, number: int, lighting: Lighting) -> None:
        placement, normal_placement = _placement(item), yaw_matrix(item.yaw) / item.scale
        for part in item.model.parts:
            uploaded = self._upload(part)
            program = uploaded.lit.program
            _set(program, placement=placement, normal_placement=normal_placement, tint=item.tint)
            _set(program, number=number / 255, glow=_glow(part, lighting.night))
            if uploaded.texture:
                uploaded.texture.use(0)
            uploaded.lit.render()

    def _cast_shadows(self, room: Room) -> None:
        self._shadowed_room = room
        self._gl.gc()  # frees the last room's walls and floor
        self._shadow_screen.use()
        self._shadow_screen.clear()
        _set(self._depth_only, projection=_lamp_projection(room))
        for item in room.items:
            _set(self._depth_only, placement=_placement(item))
            for part in item.model.parts:
                self._upload(part).depth_only.render()

    def _upload(self, part: Part) -> _Uploaded:
        if part not in self._uploaded:
            gl, texture = self._gl, None
            columns = np.hstack([part.positions, part.normals, part.uvs, part.colours])
            vertices = gl.buffer(columns.astype(np.float32).tobytes())
            faces = gl.buffer(part.faces.astype(np.uint32).tobytes())
            if part.texture is not None:
                texture = gl.texture(part.texture.shape[1::-1], 4, part.texture.tobytes())
                texture.build_mipmaps()
                texture.filter = (moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR)
                layout = ("3f 3f 2f 3f", "in_position", "in_normal", "in_uv", "in_colour")
                lit = gl.vertex_array(self._textured, [(vertices, *layout)], faces)
            else:
                plain = (vertices, "3f 3f 8x 3f", "in_position", "in_normal", "in_colour")
                lit = gl.vertex_array(self._plain, [plain], faces)
            bare = gl.vertex_array(self._depth_only, [(vertices, "3f 32x", "in_position")], faces)
            self._uploaded[part] = _Uploaded(lit, bare, texture)
        return self._uploaded[part]

    def _read(self) -> Drawing:
        shape = (self._camera.height, self._camera.width)
        pixels = np.frombuffer(self._screen.read(components=4), np.uint8).reshape(*shape, 4)
        stored = self._screen.read(components=1, attachment=-1, dtype="f4")
        depth = NEAR * FAR / (FAR - np.frombuffer(stored, np.float32) * np.float32(FAR - NEAR))
        return Drawing(
            pixels[:, :, :3], pixels[:, :, 3].copy(), depth.reshape(shape).astype(np.float32)
        )


def _glow(part: Part, night: bool) -> float:
    if part.glow is Glow.BY_DAY:
        return 0.08 if night else 1.0
    return 1.3 if part.glow is Glow.BY_NIGHT and night else _SHADED


def _set(program: moderngl.Program, **uniforms: ArrayLike) -> None:
    for name, value in uniforms.items():
        program[name].write(np.asarray(value, np.float32).tobytes(order="F"))  # type: ignore[union-attr]


def _placement(item: Item) -> Vector:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = yaw_matrix(item.yaw) * item.scale, item.position
    return matrix


def _projection(pose: Pose, tangents: Vector) -> Vector:
    """Room to clip space. Clip y points down, so OpenGL's first row is the picture's top one."""
    view = np.eye(4)
    view[:3, :3], view[:3, 3] = pose.rotation, -pose.rotation @ pose.eye
    lens = np.diag([*(1 / tangents), (FAR + NEAR) / (FAR - NEAR), 0])
    lens[2, 3], lens[3, 2] = -2 * FAR * NEAR / (FAR - NEAR), 1
    return lens @ view


def _lamp_projection(room: Room) -> Vector:
    # A pose cannot look exactly down.
    return _projection(Pose(room.lamp, room.lamp + np.array([0, -1, 1e-3])), SHADOW_HALF_VIEW)
