"""The error that users see."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line that names the cause."""


def suggestion(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """The end of a message about an unknown word: its nearest match.

    Without one, it is `otherwise` if that is given, and else all known words.
    """
    choices = list(known)
    nearest = difflib.get_close_matches(word.lower(), choices, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return otherwise or f"choose from: {', '.join(choices)}"
