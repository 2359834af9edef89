"""What `evaluate` returns."""

from typing import Any

from augpod_ros.evaluation.summary import summarise
from augpod_ros.evaluation.totals import RunTotals


class Scores(RunTotals):
    def as_dict(self) -> dict[str, Any]:
        """The object that --json prints. What cannot be measured is None, never NaN."""
        return summarise(self)
