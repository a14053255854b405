"""Sharing a queue among the moderators who have it open, so that no two read the same comment.

Nothing is locked or stored: anyone may decide any comment, and a share lapses unless its page asks again.
"""

import math
import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

LAPSE_SECONDS = 15.0
_MOST_VIEWERS = 1_000


class Viewer(NamedTuple):
    """One open page. Several may have the same moderator's name."""

    name: str
    page: str


@dataclass
class _Share:
    renewed: float
    waves: list[int] = field(default_factory=list)  # a lone comment is a wave of one
    past: list[int] = field(default_factory=list)


class Shares:
    """Who has been offered what. Hold `lock` from `of_waiting` until `hold_past`."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._shares: dict[Viewer, _Share] = {}

    def of_waiting(self, viewer: Viewer, waves: list[int], limit: int, in_hand: list[int]) -> list[int]:
        """Renew a viewer's share of the waiting waves, and return it. Those `in_hand` are lost last.

        A newcomer takes from the ends of the others' shares, so that nobody loses what they are reading.
        """
        now = time.monotonic()
        recent = list(self._shares.items())[-_MOST_VIEWERS:]
        self._shares = {each: share for each, share in recent if share.renewed > now - LAPSE_SECONDS}
        own = self._shares.setdefault(viewer, _Share(now))
        own.renewed = now
        waiting, fair_share = set(waves), self.fair_share(len(waves))
        for share in self._shares.values():
            share.waves = [wave for wave in share.waves if wave in waiting][:fair_share]
        taken = {wave for share in self._shares.values() for wave in share.waves}
        free = [wave for wave in waves if wave not in taken]
        available = own.waves + free
        own.waves = sorted(available, key=lambda wave: wave not in in_hand)[: min(limit, fair_share)]
        return own.waves

    def past_of(self, viewer: Viewer) -> tuple[list[int], set[int]]:
        """The past comments that this viewer has been offered, and those that the others have."""
        others = {number for each, share in self._shares.items() if each != viewer for number in share.past}
        return self._shares[viewer].past, others

    def hold_past(self, viewer: Viewer, numbers: list[int]) -> None:
        """Record the past comments that this viewer is offered now."""
        self._shares[viewer].past = numbers

    def fair_share(self, count: int) -> int:
        """The most of `count` things that one viewer gets."""
        return math.ceil(count / max(len(self._shares), 1))

    def holders(self) -> dict[int, str]:
        """The name of whoever has each wave or past comment."""
        shares = self._shares.items()
        return {number: viewer.name for viewer, share in shares for number in share.waves + share.past}

    def release(self, viewer: Viewer) -> None:
        """Give a share back, as when its page is hidden or closed."""
        with self.lock:
            self._shares.pop(viewer, None)
