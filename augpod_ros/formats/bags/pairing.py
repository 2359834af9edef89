"""Pairing messages with frames by header stamp, in flat memory whatever order they come in."""

import logging
from collections.abc import Iterable

import apsw

from augpod_ros.errors import InputError
from augpod_ros.formats.bags.reader import Bag
from augpod_ros.formats.bags.types import Topic

logger = logging.getLogger(__name__)


def _scratch_database(schema: str) -> apsw.Connection:
    """It lives in a small cache, spills to a temporary file, and vanishes when it is dropped."""
    database = apsw.Connection("")
    database.execute(f"PRAGMA journal_mode = OFF; {schema}; BEGIN").fetchall()
    return database


def stamped_partners(bag: Bag, topic: Topic) -> "Partners":
    stamped = ((message.stamp_ns, message.raw) for message in bag.stamped(topic))
    return Partners(stamped, f"{bag.path}: {topic.name}")


class StampTally:
    """How often each stamp has been seen."""

    def __init__(self) -> None:
        self._database = _scratch_database("CREATE TABLE seen(stamp INTEGER PRIMARY KEY, times)")

    def __getitem__(self, stamp: int) -> int:
        return self._database.execute("SELECT times FROM seen WHERE stamp = ?", (stamp,)).get or 0

    def add(self, stamp: int) -> int:
        """Count one more, and return how many came before."""
        before = self[stamp]
        self._database.execute("REPLACE INTO seen VALUES (?, ?)", (stamp, before + 1))
        return before


class Partners:
    """One topic's messages, handed out by stamp. Those that share a stamp go out in order."""

    def __init__(self, messages: Iterable[tuple[int, bytes]], place: str) -> None:
        self._messages, self._place = iter(messages), place
        self._asked, self._given = StampTally(), StampTally()
        self._waiting = _scratch_database(
            "CREATE TABLE waiting(stamp INTEGER, raw); CREATE INDEX by_stamp ON waiting(stamp)"
        )
        self._paired = self._doubtful = 0

    def take(self, stamp: int) -> bytes | None:
        self._asked.add(stamp)
        raw = self._take_waiting(stamp) or self._read_on(stamp)
        if raw is not None:
            self._given.add(stamp)
            self._paired += 1
        elif self._given[stamp]:
            self._doubt(stamp)
        return raw

    def finish(self) -> None:
        """Report the messages that no frame asked for."""
        self._read_on(None)
        left = 0
        for (stamp,) in self._waiting.execute("SELECT stamp FROM waiting"):
            left += 1
            if self._asked[stamp]:
                self._doubt(stamp)
        if left and not self._paired:
            raise InputError(
                f"{self._place}: none of its {left} messages has the header stamp of a frame"
            )
        if left:
            logger.warning("%s: %d messages match no frame and are not used", self._place, left)
        if self._doubtful:
            logger.warning(
                "%s: %d repeated stamps could be paired only by order", self._place, self._doubtful
            )

    def _take_waiting(self, stamp: int) -> bytes | None:
        query = "SELECT rowid, raw FROM waiting WHERE stamp = ? ORDER BY rowid LIMIT 1"
        if not (found := self._waiting.execute(query, (stamp,)).get):
            return None
        self._waiting.execute("DELETE FROM waiting WHERE rowid = ?", (found[0],))
        return bytes(found[1])

    def _read_on(self, wanted: int | None) -> bytes | None:
        for stamp, raw in self._messages:
            if stamp == wanted:
                return raw
            try:
                self._waiting.execute("INSERT INTO waiting VALUES (?, ?)", (stamp, raw))
            except (apsw.FullError, apsw.IOError) as error:
                raise OSError(f"cannot write to the temporary folder: {error}") from error
        return None

    def _doubt(self, stamp: int) -> None:
        """Frames and messages with this stamp differ in number."""
        self._doubtful += 1
        # One frame sent twice is the same picture. A stamp that stands still tells nothing.
        if self._asked[stamp] > (2 if stamp else 1):
            raise InputError(
                f"{self._place}: several frames have the stamp {stamp} ns and a different number "
                "of messages do, so they cannot be paired; make the camera stamp its frames"
            )
