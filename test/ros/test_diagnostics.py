from types import SimpleNamespace

import pytest

from augpod_ros.imaging.view_quality import REASONS
from augpod_ros.node_settings import VIEW_PROBLEMS, NodeSettings
from augpod_ros.ros import diagnostics


@pytest.mark.parametrize(
    ("every", "latency", "age", "words"),
    [
        (2, 0.2, 0.25, None),
        (2, 0.2, 86400, None),  # a bag that is played without simulated time
        (2, 0.2, 7, "too old"),  # a driver that lags
        (2, 7, -1000, "too old"),
        (15, 0.1, 0.1, "too rare"),
        (1000, 0.1, 0.1, "too old"),
    ],
)
def test_results_that_are_too_old_or_too_rare(monkeypatch, every, latency, age, words):
    clock = SimpleNamespace(monotonic=lambda: tick / 10)
    monkeypatch.setattr(diagnostics, "time", clock)
    tick = 0
    counts = diagnostics.FrameCounts()
    for tick in range(1, 101):
        counts.add_frame()
        if tick % every == 0:
            counts.add_result(latency, age)
        if tick % 10 == 0:
            counts.report()
    said = counts.slowness(NodeSettings())
    assert said is None if words is None else words in said
    assert counts.slowness(NodeSettings(max_result_age=60, min_result_rate=0)) is None


def test_every_view_problem_can_be_ignored():
    assert set(VIEW_PROBLEMS) == set(REASONS)
