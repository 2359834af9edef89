import socket

import numpy as np
import pytest
from support.unrealcv_server import ACTORS, SKY_DEPTH, UnrealCvServer

pytest.importorskip("unrealcv")

from augpod_ros.errors import InputError
from augpod_ros.formats.sources import open_frames
from augpod_ros.truth import mask_from_runs
from augpod_ros.virtual.unreal import connection
from augpod_ros.virtual.unreal.palette import UNKNOWN, Palette

LEVEL = """\
version: 1
floor: 100
x: [750, 1250]
y: [-750, -250]
objects:
  cup: [mug_*]
  Dining_Table: SM_Table
  refrigerator: [Fridge]
"""
CLASSES = {"Mug_1": "cup", "Mug_2": "cup", "SM_Table": "dining table", "Fridge": "refrigerator"}


@pytest.fixture
def film(augpod, tmp_path):
    def run(address, *flags, level=LEVEL):
        (tmp_path / "level.yaml").write_text(level)
        return augpod(
            *("render", "--out", tmp_path / "out", "--width", 96, "--height", 64, "--frames", 6),
            *("--unrealcv", address, "--level", tmp_path / "level.yaml", *flags),
        )

    return run


def off_by_one(mask):
    return (mask + np.random.default_rng(0).integers(-1, 2, mask.shape)).clip(0, 255)


@pytest.mark.parametrize("show_mask", [lambda mask: mask, off_by_one])
def test_frames_match_the_level(film, tmp_path, show_mask):
    with UnrealCvServer(show_mask) as server:
        outcome = film(server.address, "--depth")
    assert (outcome.status, outcome.out) == (0, "")
    frames = list(open_frames(tmp_path / "out", with_geometry=True))
    heights = []
    for frame in frames:
        location, hit, depth = min(
            server.views, key=lambda view: np.abs(view[2] / 100 - frame.depth)[view[1] >= 0].mean()
        )
        heights.append(location[2])
        assert frame.depth == pytest.approx(np.where(depth < SKY_DEPTH, depth / 100, 0), abs=1e-3)
        expected = [
            (CLASSES[name], (hit == index).tolist())
            for index, name in enumerate(ACTORS)
            if name in CLASSES and (hit == index).any()
        ]
        found = [
            (item.class_name, mask_from_runs(item.mask_runs, 96, 64).tolist())
            for item in frame.truth.objects
        ]
        assert found and sorted(found) == sorted(expected)
        assert frame.camera.matrix[0, 0] == pytest.approx(
            48 / np.tan(np.radians(server.lens["fov"][0] / 2))
        )
    assert heights == [255, 220, 190] * 2
    # Each view is aimed at a labelled actor, so few can miss if the axes are right.
    labelled = [list(ACTORS).index(name) for name in CLASSES]
    assert all(np.isin(hit, labelled).any() for _, hit, _ in server.views)


def test_a_drive_goes_round_actors_into_a_bag(film, tmp_path):
    with UnrealCvServer() as server:
        assert film(server.address, "--drive", "--frames", 24, "--rate", 1).status == 0
    frames = list(open_frames(tmp_path / "out", with_geometry=True))
    assert [frame.read_image().mean() < 50 for frame in frames] == [False] * 12 + [True] * 12
    spots = np.array([view[0][:2] for view in server.views])
    for name in ("Crate", "SM_Table", "Fridge"):
        low, high = np.reshape(ACTORS[name], (2, 3))[:, :2]
        assert not ((spots > low - 10) & (spots < high + 10)).all(axis=1).any()


@pytest.mark.parametrize("count", [1, 2, 300, 1900])
def test_colours_never_merge(count):
    palette = Palette(count)
    for error in (-4, 0, 4):
        shown = (palette.colours + error).clip(0, 255).astype(np.uint8)
        assert palette.numbers(shown[None])[0].tolist() == list(range(count + 1))
    greys = np.repeat(np.arange(5, 256, dtype=np.uint8), 3).reshape(1, -1, 3)
    assert (palette.numbers(greys) == UNKNOWN).all()


def test_too_many_actors():
    with pytest.raises(InputError, match="the limit is"):
        Palette(5000)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"show_mask": lambda mask: np.full_like(mask, 127)}, "100% of the object mask is grey"),
        ({"show_mask": lambda mask: mask * 0.8}, "is miscoloured"),
        ({"show_mask": np.zeros_like}, "shows no labelled actor"),
        ({"show_mask": lambda mask: mask[::2, ::2]}, "is 48x32, not 96x64"),
        ({"replies": {"vget /camera/0/lit png": b"lit.png"}}, "the lit picture"),
        ({"replies": {"vget /camera/0/depth npy": b"depth.npy"}}, "not a NumPy array"),
        ({"replies": {"vget /camera/0/depth npy": None}}, "the game closed"),
        ({"replies": {"vget /object/Crate/bounds": b"1 2"}}, "not 6 numbers"),
        ({"replies": {"vget /object/Crate/bounds": b"error No handler"}}, "error No handler"),
    ],
)
def test_a_faulty_engine_leaves_no_dataset(film, tmp_path, fault, message):
    with UnrealCvServer(**fault) as server:
        outcome = film(server.address)
    assert outcome.status == 1
    assert message in outcome.err and server.address in outcome.err
    assert [file.name for file in tmp_path.iterdir()] == ["level.yaml"]


@pytest.mark.parametrize("listens", [False, True])
def test_no_server_or_a_silent_one(film, monkeypatch, listens):
    monkeypatch.setattr(connection, "TIMEOUT_SECONDS", 0.1)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        if listens:
            own.listen()
        outcome = film(f"127.0.0.1:{own.getsockname()[1]}")
    assert "no server answers" in outcome.err
    assert len(outcome.err.splitlines()) == 1


def test_an_address_needs_a_port(film):
    assert "HOST:PORT" in film("localhost").err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "needs a newer"),
        ("floor: 100", "", "floor must be a number"),
        ("floor:", "flor:", "did you mean 'floor'"),
        ("[750, 1250]", "[7.5, 12.5]", "centimetres apart"),
        ("cup:", "cups:", "did you mean 'cup'"),
        ("mug_*", "Beaker*", "no actor matches 'Beaker*'"),
        ("[Fridge]", "[Fridge, Mug_2]", "Mug_2 is both"),
        ("[Fridge]", "[Fridge, Floor]", "no space"),
    ],
)
def test_bad_level_files(film, old, new, message):
    with UnrealCvServer() as server:
        outcome = film(server.address, level=LEVEL.replace(old, new))
    assert message in outcome.err and "level.yaml" in outcome.err
