"""A second reading of what was not blocked, so that nothing that a sender adds can switch the filter off.

Words in a rare script, innocent prose before or after the offer, or an offer put where pusu takes it to be
hidden: each leaves some part that is blocked when it is read without the rest. Only the action and the reason
change; the probabilities stay those of the whole item.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from pusu.features.items import TEXT_FIELD, Document, Item
from pusu.features.text.scripts import letter_count, without_scripts
from pusu.model.verdicts import reasons
from pusu.model.verdicts.verdict import Judge, Verdict

# The string that every spam filter blocks, so that an installation can be tested.
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

# With these lengths of a mail's start and end, 95% of blocked spam stayed blocked under 1,500 characters of
# prose, where 15 to 45% did without; none of 3,468 good mails was blocked by them.
EXCERPT_LENGTHS = (150, 300, 600, 1200, 2400)
# Nine good mails in ten have headers and links more clearly good than this, and are not read again.
LEAST_HEADER_LOG_ODDS = -2.0
MINOR_SHARE = 0.25  # of a text's letters; a script with more of them may be what the text is written in
FEWEST_LETTERS = 40  # that must then be left in other scripts


class _Excerpt(NamedTuple):
    text: str
    reason: str


class SecondReader:
    """`classify` gives the verdicts of a first reading, by the model that `judge` belongs to."""

    def __init__(self, judge: Judge, classify: Callable[[list[Item]], list[Verdict]]) -> None:
        self._judge = judge
        self._classify = classify

    def revised(
        self, items: Sequence[Item], verdicts: list[Verdict], scripts: Sequence[int]
    ) -> list[Verdict]:
        """The final verdicts. `scripts` holds a bit for each script that an item is written in."""
        final = list(verdicts)
        suspects = self._suspect_mails(items, verdicts) if self._judge.can_block else set()
        for index, (item, verdict) in enumerate(zip(items, verdicts, strict=True)):
            if verdict.action == "block" or not may_be_revised(item, verdict):
                continue
            reason = None
            if index in suspects or reasons.names_untrusted_script(verdict.reason):
                untrusted = scripts[index] & self._judge.untrusted_scripts
                reason = self._reason_to_block(item, untrusted, index in suspects)
            if _is_mail(item):
                assert isinstance(item, Document)
                if any(GTUBE in text for text in (item.get(TEXT_FIELD, ""), *(item.other_texts or ()))):
                    is_filter = (
                        self._judge.acts or len(verdict.probabilities) < 2
                    )  # a new one has no flag yet
                    reason = reasons.TEST_MAIL if is_filter else None
                elif item.is_past_limit and verdict.action == "pass":
                    final[index] = verdict._replace(action="review", reason=reasons.PAST_LIMIT)
            if reason:
                final[index] = verdict._replace(action="block", unsure=False, reason=reason)
        return final

    def _suspect_mails(self, items: Sequence[Item], verdicts: list[Verdict]) -> set[int]:
        """The mails that were not blocked, and that have little to say for themselves besides their text."""
        mails = {
            index: _with_text(item, "")
            for index, (item, verdict) in enumerate(zip(items, verdicts, strict=True))
            if verdict.action != "block" and _is_mail(item)
        }
        if not mails:
            return set()
        # A model of plain texts knows no header, and would be judging every mail by its worst excerpt alone.
        return {
            index
            for index, verdict in zip(mails, self._classify(list(mails.values())), strict=True)
            if verdict.reason != reasons.NOTHING_KNOWN and (verdict.log_odds or 0.0) > LEAST_HEADER_LOG_ODDS
        }

    def _reason_to_block(self, item: Item, untrusted: int, is_suspect: bool) -> str | None:
        text = item.get(TEXT_FIELD) if isinstance(item, Document) else item
        if not isinstance(text, str):
            return None
        excerpts = [_Excerpt(text, reasons.BLOCKED_WITHOUT_SCRIPT)] if untrusted else []
        if is_suspect:
            assert isinstance(item, Document)
            excerpts += _excerpts(text, item.other_texts or ())
        if untrusted:
            return self._reason_without_scripts(item, text, excerpts, untrusted)
        verdicts = self._classify([_with_text(item, excerpt.text) for excerpt in excerpts])
        blocked = (
            excerpt for excerpt, verdict in zip(excerpts, verdicts, strict=True) if verdict.action == "block"
        )
        return next((excerpt.reason for excerpt in blocked), None)

    def _reason_without_scripts(
        self, item: Item, text: str, excerpts: list[_Excerpt], untrusted: int
    ) -> str | None:
        """A model that has met a script only in spam also holds the charset, the time zone and the country
        of that script's writers against them. So the words that are left must be spam by themselves."""
        is_minor = letter_count(without_scripts(text, untrusted)) >= (1 - MINOR_SHARE) * letter_count(text)
        rest = _item_without_scripts(item, untrusted)
        for excerpt in excerpts:
            words = without_scripts(excerpt.text, untrusted)
            whole, alone = self._classify([_with_text(rest, words), words])
            if is_minor:
                is_spam_alone = (alone.log_odds or 0.0) > 0 and not alone.unsure
            else:
                is_spam_alone = alone.action == "block" and letter_count(words) >= FEWEST_LETTERS
            if whole.action == "block" and is_spam_alone:
                return excerpt.reason
        return None


def may_be_revised(item: Item, verdict: Verdict) -> bool:
    """Whether a second reading could change this verdict. It is false for nearly all plain texts."""
    return _is_mail(item) or reasons.names_untrusted_script(verdict.reason)


def _is_mail(item: Item) -> bool:
    return isinstance(item, Document) and item.other_texts is not None


def _excerpts(text: str, other_texts: tuple[str, ...]) -> Iterator[_Excerpt]:
    subject, _, body = text.partition("\n\n")
    for length in EXCERPT_LENGTHS:
        if length < len(text):
            yield _Excerpt(text[:length], reasons.BLOCKED_BY_START.format(length=length))
        if length < len(body):
            yield _Excerpt(f"{subject}\n\n{body[-length:]}", reasons.BLOCKED_BY_END.format(length=length))
    for other in other_texts:
        yield _Excerpt(f"{subject}\n\n{other}", reasons.BLOCKED_BY_OTHER_TEXT)


def _with_text(item: Item, text: str) -> Item:
    return Document(item, **{TEXT_FIELD: text}) if isinstance(item, Document) else text


def _item_without_scripts(item: Item, scripts: int) -> Item:
    if not isinstance(item, Document):
        return item
    rest = Document()
    for name, part in item.items():
        if isinstance(part, str):
            rest[name] = without_scripts(part, scripts)
        else:
            rest[name] = [token for token in part if without_scripts(token, scripts) == token]
    return rest
