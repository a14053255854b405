"""Writing a verdict into a mail's headers, in SpamAssassin's form, and changing no other byte."""

import math
import re
from typing import TYPE_CHECKING, NamedTuple

from pusu import __version__
from pusu.mail.headers import has_old_mac_lines, header_end, header_start

if TYPE_CHECKING:
    from pusu.model.verdicts.verdict import Verdict

REQUIRED_SCORE = 5.0  # SpamAssassin's threshold, which recipes take for granted
MAX_SCORE = 50.0
_MAX_REASON_LENGTH = 400  # a line of a mail may not pass 998 characters

_FIELD_END = rb"[ \t]*:.*\n?(?:[ \t].*\n?)*+"
_OWN_FIELD = re.compile(rb"(?im)^X-Pusu" + _FIELD_END)
_ALL_FIELDS = re.compile(rb"(?im)^X-(?:Pusu|Spam-(?:Flag|Status|Level))" + _FIELD_END)
_INDENTED_LINES = re.compile(rb"(?:[ \t].*\n)*+")


class Rating(NamedTuple):
    """A verdict in the terms that mail programs know."""

    action: str
    score: float  # reaches REQUIRED_SCORE exactly when the action is "block"
    risk: float | None
    reason: str | None
    unsure: bool

    @property
    def is_spam(self) -> bool:
        """Only what is blocked is called spam."""
        return self.action == "block"

    @property
    def symbols(self) -> str:
        """What SpamAssassin would give as the names of the rules that matched."""
        symbol = f"PUSU_{self.action.upper()}"
        return f"{symbol},PUSU_UNSURE" if self.unsure else symbol


def rate(verdict: "Verdict") -> Rating:
    """The score is the common logarithm of the odds of spam, held on the action's side of the threshold."""
    if verdict.action == "block":
        low, high = REQUIRED_SCORE, MAX_SCORE
    else:
        low, high = -MAX_SCORE, REQUIRED_SCORE - 0.1
    score = (verdict.log_odds or 0.0) / math.log(10)
    score = round(min(max(score, low), high), 1) + 0.0  # adding zero turns "-0.0" into "0.0"
    reason = verdict.reason
    if len(verdict.probabilities) < 2 and verdict.action != "block":
        reason = f"nothing is blocked: {'only one' if verdict.probabilities else 'no'} label has been learned"
    elif verdict.action is None:
        reason = "nothing is blocked: no label is flagged (see --flag)"
    return Rating(verdict.action or "pass", score, verdict.risk, reason, verdict.unsure)


def stamp(raw: bytes, rating: Rating, spam_headers: bool = True) -> bytes:
    """The mail with the rating's fields at the top, and without any copies of them that it came with."""
    start = header_start(raw)
    # An indented first line would otherwise become part of our last field.
    indented = _INDENTED_LINES.match(raw, start)
    top = indented.end() if indented else start
    # Without line feeds the whole mail is one line, which must never be dropped as a field.
    end = top if has_old_mac_lines(raw) else header_end(raw, top)[0]
    newline = "\r\n" if raw[start : raw.find(b"\n", start) + 1].endswith(b"\r\n") else "\n"
    fields = _spam_fields(rating) if spam_headers else []
    fields.append(_own_field(rating))
    kept = (_ALL_FIELDS if spam_headers else _OWN_FIELD).sub(b"", raw[top:end])
    return b"".join((raw[:top], (newline.join(fields) + newline).encode(), kept, memoryview(raw)[end:]))


def _spam_fields(rating: Rating) -> list[str]:
    answer = "Yes" if rating.is_spam else "No"
    fields = [
        f"X-Spam-Level: {'*' * int(rating.score)}",
        f"X-Spam-Status: {answer}, score={rating.score:.1f} required={REQUIRED_SCORE:.1f} "
        f"tests={rating.symbols} autolearn=disabled version=pusu-{__version__}",
    ]
    # spamass-milter and many Sieve scripts test only that this field exists, so good mail must not have it.
    if rating.is_spam:
        fields.insert(0, "X-Spam-Flag: YES")
    return fields


def _own_field(rating: Rating) -> str:
    field = f"X-Pusu: {rating.action}"
    if rating.risk is not None:
        field += f"; risk={rating.risk:.6f}"
    if rating.reason:
        # A reason may quote a label or a phrase, which may hold anything.
        reason = rating.reason.replace('"', "'").encode("unicode_escape").decode()
        reason = reason[:_MAX_REASON_LENGTH].rstrip("\\")
        field += f'; reason="{reason}"'
    return field
