import resource
import signal
from pathlib import Path

import pytest
from support.recordings import detections, frame

from augpod_ros.errors import InputError
from augpod_ros.formats.datasets import write_bag, write_coco_dataset
from augpod_ros.formats.outputs import check_not_an_input, output_file
from augpod_ros.formats.results import write_detections
from augpod_ros.formats.sources import open_frames

PAIRS = [(frame(number), detections(number)) for number in range(30)]
FRAMES = [item for item, _ in PAIRS]
WRITERS = {
    "bag": lambda path: write_bag(FRAMES, path, overwrite=True),
    "bag.mcap": lambda path: write_bag(FRAMES, path, overwrite=True),
    "rvc1.json": lambda path: write_detections(PAIRS, path),
    "coco.json": lambda path: write_detections(PAIRS, path, "coco"),
    "dataset": lambda path: write_coco_dataset(FRAMES, path),
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", WRITERS)
def test_running_out_of_space_is_an_error_that_loses_nothing(tmp_path, name):
    if name != "dataset":
        WRITERS[name](tmp_path / name)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with pytest.raises(OSError) as caught:
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
        try:
            WRITERS[name](tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)
    assert caught.value.filename == str(tmp_path / name)
    assert contents(tmp_path) == before


def test_a_bag_is_replaced_only_when_asked_and_only_if_it_is_nothing_more(tmp_path):
    write_bag(FRAMES[:1], tmp_path / "bag")
    with pytest.raises(InputError, match="--overwrite"):
        write_bag(FRAMES, tmp_path / "bag")
    write_bag(FRAMES[:2], tmp_path / "bag", overwrite=True)
    (tmp_path / "bag/notes.txt").touch()
    with pytest.raises(InputError, match="not just a bag"):
        write_bag(FRAMES, tmp_path / "bag", overwrite=True)
    assert open_frames(tmp_path / "bag").count == 2


def test_results_replace_results_but_not_labels(tmp_path):
    for format in ("coco", "rvc1", "coco"):
        write_detections(PAIRS, tmp_path / "r.json", format)
    write_coco_dataset(FRAMES, tmp_path / "set")
    with pytest.raises(InputError, match="--overwrite"):
        write_detections(PAIRS, tmp_path / "set/instances.json")
    with pytest.raises(InputError, match="already exists"):
        write_coco_dataset(FRAMES, tmp_path / "set")


def test_no_output_replaces_an_input(tmp_path):
    write_coco_dataset(FRAMES[:1], tmp_path / "set")
    write_bag(FRAMES[:1], tmp_path / "bag")
    write_detections(PAIRS, tmp_path / "set/r.json")
    check_not_an_input(tmp_path / "set/r.json", tmp_path / "set")
    for output, given in [
        ("bag", "bag/bag_0.db3"),
        ("bag/bag_0.db3", "bag"),
        ("set/instances.json", "set"),
        ("set/../bag", "bag"),
    ]:
        with pytest.raises(InputError, match="replace the input"):
            check_not_an_input(tmp_path / output, tmp_path / given)


def test_the_current_folder_can_be_the_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_coco_dataset(FRAMES[:1], Path())
    assert sorted(path.name for path in Path().iterdir()) == ["images", "instances.json"]


def meanwhile(items, act):
    yield items[0]
    act()
    yield from items[1:3]


@pytest.mark.parametrize("before", ["nothing", "an empty folder"])
def test_labels_that_appear_meanwhile_are_kept_and_so_is_our_output(tmp_path, before):
    out = tmp_path / "out"
    if before != "nothing":
        out.mkdir()

    def save_labels():
        out.mkdir(exist_ok=True)
        (out / "instances.json").write_text("corrected")

    with pytest.raises(InputError, match="meanwhile") as caught:
        write_coco_dataset(meanwhile(FRAMES, save_labels), out)
    assert (out / "instances.json").read_text() == "corrected"
    assert open_frames(Path(str(caught.value).rpartition(" is in ")[2])).count == 3


@pytest.mark.parametrize("name", ["bag", "bag.mcap"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_bag_that_another_command_finishes_meanwhile_is_kept(tmp_path, name, overwrite):
    out = tmp_path / name
    if overwrite:
        write_bag(FRAMES[:1], out)
    frames = meanwhile(FRAMES, lambda: write_bag(FRAMES[:2], out, overwrite=True))
    with pytest.raises(InputError, match="meanwhile"):
        write_bag(frames, out, overwrite=overwrite)
    assert [open_frames(path).count for path in (out, out.with_stem("bag-1"))] == [2, 3]


def test_results_that_were_edited_meanwhile_are_kept(tmp_path):
    write_detections(PAIRS, out := tmp_path / "r.json")
    with pytest.raises(InputError, match=r"r-1\.json"):
        write_detections(meanwhile(PAIRS, lambda: out.write_text("mine")), out)
    assert out.read_text() == "mine"


def test_a_folder_that_only_looks_like_our_scratch_is_kept(tmp_path):
    (tmp_path / ".partial-notes").mkdir()
    write_bag(FRAMES[:1], tmp_path)
    assert (tmp_path / ".partial-notes").is_dir()


def test_a_named_file_is_replaced_only_if_it_is_ours_or_when_asked(tmp_path):
    def write(text, overwrite=False):
        with output_file(tmp_path / "a", overwrite, lambda start: start == b"ours") as staged:
            staged.write_text(text)

    write("ours")
    write("theirs")
    with pytest.raises(InputError, match="--overwrite"):
        write("ours")
    assert (tmp_path / "a").read_text() == "theirs"
    write("new", overwrite=True)
    assert (tmp_path / "a").read_text() == "new"
