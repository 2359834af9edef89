"""The variants of PDQ. Option names are those of the official evaluator, pdq_evaluation."""

from dataclasses import dataclass

from augpod_ros.common.declared import Declared, setting

DEFAULT_RULE = "pdq_evaluation"
CHALLENGE_2019 = "challenge-2019"
CHALLENGE = "challenge"


@dataclass(frozen=True)
class PdqOptions(Declared):
    rule: str = setting(
        DEFAULT_RULE,
        str,
        "challenge-2019: the challenge's 30 classes, without small objects or unsure detections. "
        "challenge: the same, and a false positive costs its top probability.",
        choices=(DEFAULT_RULE, CHALLENGE_2019, CHALLENGE),
    )
    filter_small: bool = setting(
        False, bool, "Leave out objects under 12 pixels a side or of 100 pixels or fewer."
    )
    greedy: bool = setting(False, bool, "Match best pair first, not for the best total.")
    set_cov: float | None = setting(
        None,
        float,
        "Give every corner this variance; 0 makes plain boxes. auto: keep their own.",
        bounds=(0, 1_000_000),
    )
    label_threshold: float = setting(
        0.0, float, "Keep detections whose top probability is above this. 0: all.", bounds=(0, 1)
    )
    segment: bool = setting(False, bool, "Background starts at the mask, not at its box.")
    bbox_gt: bool = setting(
        False, bool, "Replace masks by their boxes, a pixel too large as in pdq_evaluation."
    )

    @property
    def is_challenge(self) -> bool:
        return self.rule != DEFAULT_RULE
