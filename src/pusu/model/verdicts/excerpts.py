"""Judging what was not blocked in excerpts, so that nothing that a sender adds can switch the filter off.

Words in a rare script, innocent prose before or after the offer, or an offer put where pusu takes it to be
hidden: each leaves some part that is blocked when it is read without the rest. Only the action and the reason
change; the probabilities stay those of the whole item.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeGuard

from pusu.features.items import TEXT_FIELD, Document, Item
from pusu.features.text.scripts import letter_count, without_scripts
from pusu.model.methods.scorer import Scores
from pusu.model.verdicts import reasons
from pusu.model.verdicts.verdict import Judge, Verdict

# The string that every spam filter blocks, so that an installation can be tested.
GTUBE = "XJS*C4JDBQADN1.NSBN3*2IDNEN*GTUBE-STANDARD-ANTI-UBE-TEST-EMAIL*C.34X"

# With these lengths of a mail's start and end, 95% of blocked spam stayed blocked under 1,500 characters of
# prose, where 15 to 45% did without them.
EXCERPT_LENGTHS = (150, 300, 600, 1200, 2400)
PASSAGE_LENGTH = 600  # for an offer with prose on both sides
LONGEST_EXCERPT = 10_000  # as long as a mail's text
LINKS_PART = "payload"  # without the padding's own links, 97% stayed blocked and not 89%
# A held mail is judged without each of these. With a reply's headers forged, 93% stayed blocked and not 74%.
FORGEABLE_PARTS = ("software", "route")
LONGEST_SUBJECT = 200  # that a mail's text can begin with
SUBJECT_LENGTH = 80  # what a list of mails shows of one
# Nine good mails in ten have headers and links more clearly good than this, and are not read again.
LEAST_HEADER_LOG_ODDS = -2.0
# Each excerpt is one more chance to block a good mail, and a threshold from few good examples has no room for
# that: with 200 of them, excerpts blocked up to 26 good mails in 1,500, none by more than 2.9 in log-odds. So
# an excerpt must clear the threshold by a margin, which grows with the log of how many examples are lacking.
AMPLE_GOOD_EXAMPLES = 2000
MARGIN_PER_LOG = 1.3
MINOR_SHARE = 0.25  # of a text's letters; a script with more of them may be what the text is written in
FEWEST_LETTERS = 40  # that must then be left in other scripts


class _Excerpt(NamedTuple):
    text: str
    reason: str


class ExcerptReader:
    """`score` scores whole items, by the model that `judge` belongs to."""

    def __init__(self, judge: Judge, score: Callable[[list[Item]], Scores]) -> None:
        self._judge = judge
        self._score = score
        lacking = AMPLE_GOOD_EXAMPLES / max(judge.good_behind_thresholds, 1)
        self._excerpt_threshold = judge.thresholds.block + MARGIN_PER_LOG * max(math.log(lacking), 0)

    def revised(
        self, items: Sequence[Item], verdicts: list[Verdict], scripts: Sequence[int]
    ) -> list[Verdict]:
        """The final verdicts. `scripts` holds a bit for each script that an item is written in."""
        final = list(verdicts)
        suspects = self._suspect_mails(items, verdicts) if self._judge.can_block else set()
        for index, (item, verdict) in enumerate(zip(items, verdicts, strict=True)):
            if verdict.action == "block":
                continue
            if index in suspects or reasons.names_untrusted_script(verdict.reason):
                untrusted = scripts[index] & self._judge.untrusted_scripts
                verdict = self._read_again(item, verdict, untrusted, index in suspects)
            if isinstance(item, Document) and item.other_texts is not None:
                if verdict.action == "review" and self._judge.can_block:
                    verdict = self._without_forgeable_parts(item, verdict)
                verdict = self._by_rule(item, verdict)
            final[index] = verdict
        return final

    def _classify(self, items: list[Item]) -> list[Verdict]:
        return self._judge.verdicts(self._score(items)) if items else []

    def _without_forgeable_parts(self, mail: Document, verdict: Verdict) -> Verdict:
        forgeable = [part for part in FORGEABLE_PARTS if part in mail]
        rests: list[Item] = [
            Document({name: mail[name] for name in mail if name != part}) for part in forgeable
        ]
        for part, reading in zip(forgeable, self._classify(rests), strict=True):
            if reading.action == "block":
                return _blocked(verdict, reasons.BLOCKED_WITHOUT_HEADERS.format(part=part))
        return verdict

    def _by_rule(self, mail: Document, verdict: Verdict) -> Verdict:
        is_filter = self._judge.acts or len(verdict.probabilities) < 2  # a new one has no flag yet
        if is_filter and any(GTUBE in text for text in (mail.get(TEXT_FIELD, ""), *(mail.other_texts or ()))):
            return _blocked(verdict, reasons.TEST_MAIL)
        if mail.is_past_limit and verdict.action == "pass":
            return verdict._replace(action="review", reason=reasons.PAST_LIMIT)
        return verdict

    def _suspect_mails(self, items: Sequence[Item], verdicts: list[Verdict]) -> set[int]:
        """The mails that were not blocked, and that have little to say for themselves besides their text."""
        mails = {
            index: _without_text(item)
            for index, (item, verdict) in enumerate(zip(items, verdicts, strict=True))
            if verdict.action != "block" and _is_mail(item)
        }
        if not mails:
            return set()
        joint, known, _ = self._score(list(mails.values()))
        # A model of plain texts knows no header, and would be judging every mail by its worst excerpt alone.
        return {
            index
            for index, scores, knows_some in zip(mails, joint.tolist(), known.tolist(), strict=True)
            if knows_some and self._judge.log_odds(scores) > LEAST_HEADER_LOG_ODDS
        }

    def _read_again(self, item: Item, verdict: Verdict, untrusted: int, is_suspect: bool) -> Verdict:
        text = item.get(TEXT_FIELD) if isinstance(item, Document) else item
        if not isinstance(text, str):
            return verdict
        rest = without_scripts(text, untrusted)
        excerpts = []
        if is_suspect and isinstance(item, Document) and self._has_suspect_subject(item, text):
            excerpts = list(
                _excerpts(rest, [without_scripts(other, untrusted) for other in item.other_texts or ()])
            )
        if untrusted:
            item = _item_without_scripts(item, untrusted)
            excerpts.insert(0, _Excerpt(rest, reasons.BLOCKED_WITHOUT_SCRIPT))
            is_minor = letter_count(rest) >= (1 - MINOR_SHARE) * letter_count(text)
            excerpts = self._spam_by_themselves(excerpts, is_minor)
        readings = self._classify(_with_texts(item, [excerpt.text for excerpt in excerpts]))
        for excerpt, reading in zip(excerpts, readings, strict=True):
            if reading.action != "block":
                continue
            is_whole = excerpt.reason == reasons.BLOCKED_WITHOUT_SCRIPT
            if is_whole or _log_odds(reading) > self._excerpt_threshold:
                return _blocked(verdict, excerpt.reason)
            if verdict.action == "pass":
                verdict = verdict._replace(action="review", reason=reasons.PART_LOOKS_BAD)
        return verdict

    def _has_suspect_subject(self, mail: Document, text: str) -> bool:
        """Where a model makes little of headers, the subject is what tells a colleague who quotes a spam."""
        subject, _ = _subject_and_body(text)
        (verdict,) = self._classify(_with_texts(mail, [subject[:SUBJECT_LENGTH]]))
        return _log_odds(verdict) > LEAST_HEADER_LOG_ODDS

    def _spam_by_themselves(self, rests: list[_Excerpt], is_minor: bool) -> list[_Excerpt]:
        """Of what is left without an untrusted script, the excerpts whose words alone are spam.

        A model that has met a script only in spam also holds the charset, the time zone and the country of
        that script's writers against them, so a mail's other parts are not enough.
        """
        readings = zip(rests, self._classify([rest.text for rest in rests]), strict=True)
        if is_minor:
            return [rest for rest, alone in readings if _log_odds(alone) > 0 and not alone.unsure]
        return [
            rest
            for rest, alone in readings
            if alone.action == "block" and letter_count(rest.text) >= FEWEST_LETTERS
        ]


def _blocked(verdict: Verdict, reason: str) -> Verdict:
    return verdict._replace(action="block", unsure=False, reason=reason)


def _log_odds(verdict: Verdict) -> float:
    return verdict.log_odds or 0.0


def may_be_revised(item: Item, verdict: Verdict) -> bool:
    """Whether an excerpt could change this verdict. It is false for nearly all plain texts."""
    return _is_mail(item) or reasons.names_untrusted_script(verdict.reason)


def _is_mail(item: Item) -> TypeGuard[Document]:
    return isinstance(item, Document) and item.other_texts is not None


def _subject_and_body(text: str) -> tuple[str, str]:
    subject, _, body = text.partition("\n\n")
    return (subject, body) if len(subject) <= LONGEST_SUBJECT else ("", text)


def _excerpts(text: str, other_texts: list[str]) -> Iterator[_Excerpt]:
    subject, body = _subject_and_body(text)
    if len(subject) > SUBJECT_LENGTH and body:
        subject = subject[:SUBJECT_LENGTH]
        yield _Excerpt(f"{subject}\n\n{body}", reasons.BLOCKED_BY_BODY)
    for length in EXCERPT_LENGTHS:
        if length < len(body):
            yield _Excerpt(f"{subject}\n\n{body[:length]}", reasons.BLOCKED_BY_START.format(length=length))
            yield _Excerpt(f"{subject}\n\n{body[-length:]}", reasons.BLOCKED_BY_END.format(length=length))
    for passage in _inner_passages(body):
        yield _Excerpt(f"{subject}\n\n{passage}", reasons.BLOCKED_BY_PASSAGE)
    for other in other_texts:
        ends = other[:LONGEST_EXCERPT], other[:PASSAGE_LENGTH], other[-PASSAGE_LENGTH:]
        for part in dict.fromkeys([*ends, *_inner_passages(other)]):
            yield _Excerpt(f"{subject}\n\n{part}", reasons.BLOCKED_BY_OTHER_TEXT)


def _inner_passages(text: str) -> list[str]:
    """Each overlaps the one before by half."""
    starts = range(PASSAGE_LENGTH // 2, len(text) - PASSAGE_LENGTH, PASSAGE_LENGTH // 2)
    return [text[start : start + PASSAGE_LENGTH] for start in starts]


def _with_texts(item: Item, texts: list[str]) -> list[Item]:
    """The item with each of these in place of its text. Links that were in the old text alone go with it."""
    if not isinstance(item, Document):
        return list(texts)
    documents = [Document(item, **{TEXT_FIELD: text}) for text in texts]
    if LINKS_PART in item:
        whole = item.get(TEXT_FIELD, "")
        hosts = [(token, token.removeprefix("link:")) for token in item[LINKS_PART]]
        needs = [(token, host if host in whole else "") for token, host in hosts]
        for document, text in zip(documents, texts, strict=True):
            document[LINKS_PART] = [token for token, needed in needs if needed in text]
    return list(documents)


def _without_text(mail: Document) -> Item:
    """What `_with_texts` gives for an empty text, in a third of the time: every good mail is read so."""
    rest = Document(mail)
    whole, rest[TEXT_FIELD] = mail.get(TEXT_FIELD, ""), ""
    if LINKS_PART in mail:
        rest[LINKS_PART] = [token for token in mail[LINKS_PART] if token.removeprefix("link:") not in whole]
    return rest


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
