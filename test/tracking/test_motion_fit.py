from dataclasses import replace

import pytest
from support.walks import walks

from augpod_ros.tracking.checking import labelled_runs, misses_of
from augpod_ros.tracking.fitting import fit_motion


def recordings(seeds):
    for seed in seeds:
        for frame, found in walks(60, people=7, seed=seed, jitter=0.3, fading=0.5, swerve=6):
            yield replace(frame, sequence=str(seed)), found


def test_the_fit_finds_the_correlation_and_covers_other_recordings():
    motion = fit_motion(recordings(range(4)))
    assert (motion.jitter, motion.fading) == pytest.approx((0.3, 0.5), abs=0.1)
    assert motion.fading_time == pytest.approx(0.4, rel=0.4)
    for misses in misses_of(labelled_runs(recordings(range(4, 8))), motion).values():
        assert len(misses.errors) > 1000 and 0.86 < misses.coverage() < 0.94


def test_there_is_no_fit_without_stamps_or_enough_objects():
    assert fit_motion((replace(f, stamp_ns=None), d) for f, d in recordings([0])) is None
    assert fit_motion(walks(100, people=3)) is None
