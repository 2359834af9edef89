import cv2
import numpy as np
import pytest
from support.drive import day_picture, drive_frames

from augpod_ros.errors import InputError
from augpod_ros.imaging.view_quality import FROZEN_SECONDS, ViewJudge, picture_problem

RANDOM = np.random.default_rng(0)


def captured(light, noise=1.5):
    return (light + RANDOM.normal(0, noise, np.shape(light))).round().clip(0, 255).astype(np.uint8)


def boxes(width=640, height=480):
    """Sharp, and the same at any size."""
    tiles = np.random.default_rng(1).integers(40, 220, (12, 16, 3), np.uint8)
    return cv2.resize(tiles, (width, height), interpolation=cv2.INTER_NEAREST)


def test_the_drive_is_clear_by_day_and_by_night():
    assert {picture_problem(frame.read_image()) for frame in drive_frames()} == {""}


@pytest.mark.parametrize(
    ("problem", "spoil"),
    [
        ("", lambda rgb: captured(cv2.GaussianBlur(rgb, (0, 0), 0.5), 10)),
        ("", lambda rgb: captured(rgb / 6)),
        ("", lambda rgb: captured(rgb, 20)),
        ("blurred", lambda rgb: captured(cv2.blur(rgb, (9, 1)))),
        ("blurred", lambda rgb: captured(cv2.filter2D(rgb, -1, np.eye(7) / 7), 4)),
        ("blurred", lambda rgb: captured(cv2.GaussianBlur(rgb, (0, 0), 2.5))),
        ("noisy", lambda rgb: captured(rgb, 50)),
        ("saturated", lambda rgb: captured(rgb * 5.0)),
        ("dark", lambda rgb: captured(rgb / 40)),
        ("dark", lambda rgb: captured(rgb / 15, 8)),
        ("dark", np.zeros_like),
        ("blank", lambda rgb: captured(np.full(rgb.shape, 90))),
    ],
)
def test_each_cause_is_named(problem, spoil):
    assert picture_problem(spoil(day_picture())) == problem


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    ("columns", "level", "problem"),
    [(160, 30, ""), (320, 30, "covered"), (320, 200, ""), (500, 200, "covered")],
)
def test_a_partly_covered_lens_is_told_from_a_bare_wall(turns, columns, level, problem):
    picture = boxes()
    picture[:, :columns] = level
    assert picture_problem(captured(np.rot90(picture, turns))) == problem


@pytest.mark.parametrize("size", [(320, 240), (1280, 360), (720, 1280), (1920, 1080)])
def test_blur_counts_in_proportion_to_the_frame(size):
    mild, strong = (cv2.blur(boxes(*size), (max(size) // parts, 1)) for parts in (150, 35))
    assert (picture_problem(mild), picture_problem(strong)) == ("", "blurred")


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (40, 30)])
def test_tiny_and_strided_frames_are_judged_too(size):
    picture = boxes(*size)[:, :, ::-1]
    assert picture_problem(picture) == picture_problem(picture.copy())


def test_a_bad_view_lasts_after_a_second_and_through_one_good_frame():
    judge, good, bad = ViewJudge(), boxes(160, 120), np.full((120, 160, 3), 90)
    pictures = [good] * 3 + [bad] * 12 + [good] + [bad] * 2 + [good] * 8
    views = [judge.judge(captured(rgb), n / 8) for n, rgb in enumerate(pictures)]
    assert [view.clear for view in views] == [rgb is good for rgb in pictures]
    assert [n for n, view in enumerate(views) if view.lasting] == list(range(10, 21))
    assert "covered" in views[15].reason and not views[-1].reason


@pytest.mark.parametrize("interval", [0.1, 0.0])
def test_a_repeated_picture_is_frozen_whether_or_not_its_stamps_advance(interval):
    judge, lenient, picture = ViewJudge(), ViewJudge(["frozen"]), boxes(160, 120)
    problems = [judge.judge(picture, n * interval).problem for n in range(70)]
    assert set(problems[: int(FROZEN_SECONDS * 10) - 1]) == {""} and problems[-1] == "frozen"
    assert judge.judge(captured(picture), 8).clear
    assert all(lenient.judge(picture, n * interval).clear for n in range(70))


def test_an_unknown_problem_cannot_be_ignored():
    with pytest.raises(InputError, match="did you mean 'blurred'"):
        ViewJudge(["blur"])
