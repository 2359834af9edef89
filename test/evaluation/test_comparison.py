import numpy as np
import pytest
from support.scored import LEFT, RIGHT, detected, rectangle, truth_of

from augpod_ros.evaluation.comparison import compare
from augpod_ros.evaluation.evaluate import evaluate
from augpod_ros.evaluation.report.page import is_report, write_comparison
from augpod_ros.frames import Frame

CUP = truth_of(rectangle(LEFT))


def finding(hits, stamped=False):
    """PDQ is the share of hits."""
    frames = (Frame("a", truth=CUP, stamp_ns=n if stamped else None) for n in range(len(hits)))
    return evaluate(zip(frames, (detected(*[LEFT] * int(hit)) for hit in hits), strict=True))


def pdq_difference(first, second, **options):
    runs = {"a": finding(first, **options), "b": finding(second, **options)}
    return compare(runs).differences["b"]["pdq"]


def test_the_interval_is_that_of_a_paired_test():
    first, second = np.random.default_rng(0).random((2, 100)) < 0.6
    gains = second.astype(int) - first
    found = pdq_difference(first, second)
    assert found.difference == pytest.approx(gains.mean(), abs=1e-4) and not found.is_clear
    assert (found.high - found.low) / 2 == pytest.approx(1.984 * gains.std(ddof=1) / 10, rel=0.1)


def test_one_lucky_stretch_of_a_video_is_no_clear_gain():
    first, second = np.arange(100) >= 10, np.ones(100)
    assert pdq_difference(first, second).is_clear
    assert not pdq_difference(first, second, stamped=True).is_clear


def test_a_handful_of_frames_gets_no_interval():
    found = pdq_difference([0, 0], [1, 1])
    assert found.low is None and not found.is_clear


def test_weighted_scores_equal_those_of_repeated_frames():
    random = np.random.default_rng(1)
    pairs = [
        (
            Frame("a", truth=truth_of(rectangle(LEFT), rectangle(RIGHT, "chair"))),
            detected(*random.normal([LEFT, RIGHT], 4), probs=random.random((2, 2)), variance=9),
        )
        for _ in range(12)
    ]
    times = random.integers(3, size=12)
    repeated = evaluate(pair for pair, n in zip(pairs, times, strict=True) for _ in range(n))
    weighted = evaluate(pairs).headlines(times.astype(float))
    assert list(weighted) == ["pdq", "map", "coverage_90", "corner_nll"]
    assert weighted == pytest.approx({key: repeated.as_dict()[key] for key in weighted})


def test_names_stay_text_in_the_report(tmp_path):
    runs = {"<script>$\\x$": finding([0] * 6), "_b": finding([1] * 6)}
    write_comparison(compare(runs), tmp_path / "a.html")
    page = (tmp_path / "a.html").read_bytes()
    assert is_report(page[:4096]) and b"<script" not in page
    assert b"_b has a higher PDQ than &lt;script" in page
