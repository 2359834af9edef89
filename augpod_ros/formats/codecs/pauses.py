"""Noticing lost video packets by a jump in the stamps."""

from collections import deque

_SHORTEST_CYCLE = 16  # of picture numbers, in either standard
_REORDERING = 4  # the frames by which it may move a stamp


class Pauses:
    """Picture numbers start again at each key frame, and wrap around in between.

    A loss that ends on the very number that was due shows only in the stamps. Other jumps are let
    pass, since a camera may drop frames before it encodes them.
    """

    def __init__(self) -> None:
        self.stamps_only_rise = True
        self._stamps: deque[int] = deque(maxlen=32)
        self._groups: deque[int] = deque(maxlen=4)  # frames from one key frame to the next
        self._since_key = 0  # frames, with the key frame itself; 0 before the first

    def may_hide_a_loss(self, stamp_ns: int, is_key: bool, reorders: bool) -> bool:
        stamps = self._stamps
        self.stamps_only_rise &= not stamps or stamp_ns >= stamps[-1]
        is_doubtful = False
        if stamps and (span := max(stamps) - min(stamps)):
            frames = (stamp_ns - max(stamps)) * (len(stamps) - 1) / span
            is_doubtful = self._is_doubtful(round(frames), _REORDERING * reorders)
        if is_doubtful:
            stamps.clear()  # the camera may have slowed for good
        stamps.append(stamp_ns)
        if is_key and self._since_key:
            self._groups.append(self._since_key)
        self._since_key = 1 if is_key else self._since_key + bool(self._since_key)
        return is_doubtful

    def _is_doubtful(self, frames: int, slack: int) -> bool:
        if not -_SHORTEST_CYCLE < frames < _SHORTEST_CYCLE - slack:
            return True
        if frames <= 1 + slack:
            return False
        if not self._groups:  # a group is at least as long as this first one so far
            return frames > self._since_key - slack
        last = self._since_key - 1  # was a key frame due in the gap?
        return any(last < group < last + frames + slack for group in self._groups)
