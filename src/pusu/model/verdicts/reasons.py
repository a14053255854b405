"""The sentences that `Verdict.reason` can hold, and the codes for why a model blocks or passes nothing."""

from typing import Literal

NOTHING_LEARNED = "nothing is learned yet"
ONE_LABEL = "only one label is known"
NO_GOOD_LABEL = "no good label is known"
NO_FLAGGED_LABEL = "no flagged label is known"
NOTHING_KNOWN = "nothing in it is known"
NOT_LIKELY_ENOUGH = "no label is likely enough"
TOO_FEW_TO_BLOCK = "too few examples to block anything yet"
NO_BUDGET_TO_BLOCK = "the budget for blocking good texts is 0"
NOT_TUNED_TO_BLOCK = "nothing is blocked until the model is tuned again"
UNTRUSTED_SCRIPT = "too few good examples in {script} script"
BLOCKED_WITHOUT_SCRIPT = "it is blocked without its words in an unfamiliar script"
BLOCKED_BY_START = "its first {length:,} characters are blocked without the rest"
BLOCKED_BY_END = "its last {length:,} characters are blocked without the rest"
BLOCKED_BY_BODY = "it is blocked without the end of its subject"
BLOCKED_BY_PASSAGE = "a passage in it is blocked without the rest"
BLOCKED_BY_OTHER_TEXT = "it is blocked for text that is hidden, attached, far down or in another alternative"
BLOCKED_WITHOUT_HEADERS = "it is blocked without its {part} headers, which a sender can forge"
PART_LOOKS_BAD = "a part of it looks like spam when it is read without the rest"
PAST_LIMIT = "it is too large or too intricate to be read whole"
TEST_MAIL = "it holds GTUBE, the test string for spam filters"

Obstacle = Literal["no flag", "no budget", "too few good", "too few bad", "not tuned"]

_BEFORE_SCRIPT = UNTRUSTED_SCRIPT.partition("{")[0]


def names_untrusted_script(reason: str | None) -> bool:
    """Whether this is `UNTRUSTED_SCRIPT`, for any script."""
    return reason is not None and reason.startswith(_BEFORE_SCRIPT)
