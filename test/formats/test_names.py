import pytest

from augpod_ros.errors import InputError
from augpod_ros.formats.core.names import (
    NameIndex,
    OutputNames,
    natural_key,
    stamp_in_name,
    stamp_name,
)
from augpod_ros.formats.core.video_names import VideoNameIndex
from augpod_ros.frames import Frame


@pytest.mark.parametrize(
    "spelling",
    [
        "images/café 1.png",
        "C:\\labels\\CAFÉ 1.JPG",
        "cafe\u0301 1.png",
        "/data/upload/7/0a1b2c3d-café 1.png",
        "/data/upload/7/0a1b2c3d-café_1.png",
        "/data/local-files/?d=caf%C3%A9%201.png",
        "https://example.org/caf%C3%A9%201.png?signature=a/b",
        "caf-1_png.rf.0123456789abcdef0123456789abcdef.jpg",
        "0a1b2c3d-café_1_png.rf.0123456789abcdef0123456789abcdef.jpg",
        "café 1_png.rf.0123456789abcdef0123456789abcdef.jpg",
    ],
)
def test_names_survive_labelling_tools(spelling):
    assert NameIndex(["café 11.png", spelling]).take(Frame("café 1.png")) == 1
    assert NameIndex(["café 11.png", "café 1.png"]).take(Frame(spelling)) == 1


@pytest.mark.parametrize(
    ("entry", "name"), [("a/1.png", "b/1.png"), ("20250101-left.png", "20250102-left.png")]
)
def test_different_pictures_do_not_match(entry, name):
    assert NameIndex([entry]).take(Frame(name)) is None


def test_an_ambiguous_name_is_refused_either_way_round():
    with pytest.raises(InputError, match="both"):
        NameIndex(["a/1.png", "b/1.png"]).take(Frame("1.png"))
    index = NameIndex(["1.png"])
    index.take(Frame("a/1.png"))
    with pytest.raises(InputError, match="could be frame"):
        index.take(Frame("b/1.png"))


def test_a_stamp_is_found_again_in_a_renamed_file():
    stamp = 1_700_000_000_123_456_789
    assert stamp_in_name(f"upload/0a1b2c3d-{stamp_name(stamp, 2)}") == stamp
    assert stamp_in_name("000000397133.jpg") is None


def test_output_names_are_distinct_and_stay_inside():
    names = OutputNames()
    wanted = ["../../a.jpg", "/a.png", "..\\A.bmp", "C:\\b.png", "..", "x/./y\0.png"]
    claimed = [str(names.claim(name, ".png")) for name in wanted]
    assert claimed == ["a.png", "a-1.png", "A-2.png", "C_/b.png", "frame.png", "x/y_.png"]


@pytest.mark.parametrize(
    ("name", "rewritten"),
    [
        ("left/a (1).png", "/data/upload/7/0a1b2c3d-a_1.png"),
        ("a (1).png", "a-1-_png.rf.0123456789abcdef.jpg"),
        ("1700000000.25.png", "1700000000-25_png.rf.0123456789abcdef.jpg"),
        ("1700000000.25.png", "1700000000_25.jpg"),
    ],
)
def test_odd_characters_may_be_replaced(name, rewritten):
    assert NameIndex(["a.png", rewritten]).take(Frame(name)) == 1


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["frame_000002.PNG", "frame_000000"], [1, None, 0]),
        (["clip_3", "clip_1", "clip_2"], [1, 2, 0]),
        (["0.jpg", "1.jpg", "2.jpg"], [0, 1, 2]),
        (["0.jpg", "1.jpg"], [None] * 3),  # which two were kept?
    ],
)
def test_numbered_frames_of_a_video(names, expected):
    index = VideoNameIndex(names, 3)
    assert [index.take(Frame(stamp_name(stamp))) for stamp in range(3)] == expected


def test_a_name_of_endless_digits_can_be_sorted():
    assert natural_key("2") < natural_key("9" * 5000)
