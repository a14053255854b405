"""What to do next with each mail of an account, from where it now lies and what was done with it before.

Nothing depends on having seen a move happen. So a round may be cut off at any point, and the next one, even
under a new UIDVALIDITY, carries on.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from pusu.ledger.schema.imap_tables import Handled
from pusu.serve.imap.account import Message

# "spam" and "ham" teach it. "moved" and "left" only note its stage.
Step: TypeAlias = Literal["spam", "ham", "judge", "move", "moved", "left"]


def next_step(copies: Sequence[Message], before: Handled | None) -> tuple[Step, Message] | None:
    """The step for one mail, and the copy to take it on. Some programs move by copying, and delete later."""
    stage = before.stage if before else None
    by_role = {copy.role: copy for copy in copies}
    if in_junk := by_role.get("junk"):
        if stage == "moving":
            return "moved", in_junk
        return None if stage in ("moved", "spam") else ("spam", in_junk)

    if before and stage == "moving":
        return _after_unconfirmed_move(copies, before)
    kept = [copy for copy in copies if copy.role != "sent"]
    if stage in ("moved", "spam"):
        return ("ham", kept[0]) if kept else None  # the user took it out of Junk
    if stage == "ham":
        return None
    for copy in copies:
        if copy.is_read or copy.role == "sent":
            return "ham", copy
    if stage is None and "inbox" in by_role:
        return "judge", by_role["inbox"]
    return None


def _after_unconfirmed_move(copies: Sequence[Message], before: Handled) -> tuple[Step, Message]:
    """pusu set out to move the mail, and it is not in Junk. Either it never went, or it came back."""
    for copy in copies:
        if copy.role == "inbox" and copy.validity != before.validity:
            return "left", copy  # there is no telling which, so it is neither moved nor taught
        if copy.role == "inbox" and copy.uid == before.uid:
            return ("left" if copy.is_read else "move"), copy
    return "ham", copies[0]
