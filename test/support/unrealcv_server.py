"""A loopback server that speaks UnrealCV's protocol and ray-casts a level of boxes.

It works in Unreal's terms throughout: centimetres, x forward, y right and z up.
"""

import io
import socket
import struct
import threading

import numpy as np
from PIL import Image

MAGIC = 0x9E2B83C1
# Lowest and highest corners. The level is far from the origin, with its floor at z = 100.
ACTORS = {
    "Floor": (700, -800, 90, 1300, -200, 100),
    "Wall_North": (1250, -800, 100, 1260, -200, 360),
    "Crate": (800, -700, 100, 860, -620, 190),
    "SM_Table": (950, -560, 100, 1090, -470, 175),
    "Mug_1": (970, -540, 175, 982, -528, 189),
    "Mug_2": (1050, -500, 175, 1062, -488, 189),
    "Fridge": (1180, -400, 100, 1250, -320, 280),
    "Light": (1000, -500, 250, 1000, -500, 250),
}
SKY_DEPTH = 65504


def _png(rgb):
    stream = io.BytesIO()
    Image.fromarray(rgb.astype(np.uint8)).convert("RGBA").save(stream, "PNG", compress_level=1)
    return stream.getvalue()


class UnrealCvServer:
    """`show_mask` spoils masks as engines do. `replies` overrides commands; None hangs up."""

    def __init__(self, show_mask=lambda mask: mask, replies=None):
        self.show_mask, self.replies = show_mask, replies or {}
        self.colours = dict.fromkeys(ACTORS, (48, 48, 96))  # the plugin's own colours merge
        self.lens = {"size": (640, 480), "fov": (90,), "location": (0, 0, 0), "rotation": (0, 0, 0)}
        self.views = []  # (location, actor index per pixel, depth) of each lit picture
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _serve(self):
        try:
            connection = self._listener.accept()[0]
        except OSError:
            return
        with connection, connection.makefile("rb") as stream:
            reply = b"connected to BoxLevel"
            while True:
                connection.sendall(struct.pack("<II", MAGIC, len(reply)) + reply)
                if not (header := stream.read(8)):
                    return
                magic, size = struct.unpack("<II", header)
                number, command = stream.read(size).decode().split(":", 1)
                body = self.replies[command] if command in self.replies else self._answer(command)
                if magic != MAGIC or body is None:
                    return
                reply = number.encode() + b":" + body

    def _answer(self, command):
        verb, path, *words = command.split()
        match verb, *path.split("/")[1:], words:
            case "vget", "objects", []:
                return " ".join(ACTORS).encode()
            case "vget", "object", name, "bounds", []:
                return " ".join(f"{value:.2f}" for value in ACTORS[name]).encode()
            case "vset", "object", name, "color", [_, _, _]:
                self.colours[name] = tuple(map(int, words))
                return b"ok"
            case "vset", "camera", "0", name, _ if name in self.lens:
                self.lens[name] = tuple(map(float, words))
                return b"ok"
            case "vget", "camera", "0", "lit", ["png"]:
                self.views.append((self.lens["location"], *self._cast()))
                return _png(np.dstack([60 + 20 * self.views[-1][1]] * 3))
            case "vget", "camera", "0", "object_mask", ["png"]:
                colours = np.array([*self.colours.values(), (0, 0, 0)])
                return _png(self.show_mask(colours[self._cast()[0]]))
            case "vget", "camera", "0", "depth", ["npy"]:
                stream = io.BytesIO()
                np.save(stream, self._cast()[1].astype(np.float32))
                return stream.getvalue()
        return b"error Invalid sensor id"

    def _cast(self):
        width, height = map(int, self.lens["size"])
        pitch, yaw, _ = np.radians(self.lens["rotation"])
        forward = np.array([np.cos(yaw), np.sin(yaw), np.tan(pitch)]) * np.cos(pitch)
        right = np.array([-np.sin(yaw), np.cos(yaw), 0])
        up = np.cross(forward, right)
        pixel = 2 * np.tan(np.radians(self.lens["fov"][0]) / 2) / width
        rows, columns = np.indices((height, width))[..., None] + 0.5
        rays = forward + pixel * ((columns - width / 2) * right - (rows - height / 2) * up)
        hit, depth = np.full((height, width), -1), np.full((height, width), float(SKY_DEPTH))
        for index, bounds in enumerate(ACTORS.values()):
            distance = box_distance(self.lens["location"], rays, np.reshape(bounds, (2, 3)))
            hit[distance < depth] = index
            depth = np.minimum(depth, distance)
        return hit, depth


def box_distance(eye, rays, bounds):
    """How many ray lengths away each ray meets the box; infinite where it misses."""
    first, second = ((corner - eye) / rays for corner in bounds)
    entry, leaving = np.minimum(first, second).max(-1), np.maximum(first, second).min(-1)
    return np.where((entry > 0) & (entry < leaving), entry, np.inf)
