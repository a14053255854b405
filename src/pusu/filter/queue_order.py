"""Which of the unlabelled past comments to ask a moderator about first."""

from collections.abc import Sequence

from pusu.model.verdict import Verdict

POOL = 2000  # how many past comments are scored each time that the next few are chosen


def most_informative(verdicts: Sequence[Verdict], count: int) -> list[int]:
    """The positions of the comments to ask about, given the verdicts on a pool in random order."""
    return sorted(range(len(verdicts)), key=lambda i: abs(verdicts[i].log_odds or 0))[:count]
