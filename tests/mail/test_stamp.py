import email

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mails import OUR_FIELDS, garbled_mails, mail

from pusu.mail.message import fingerprint
from pusu.mail.stamp import REQUIRED_SCORE, rate, stamp
from pusu.model.verdicts.verdict import Verdict

FORGED = b"x-spam-flag : NO\nX-Spam-Status: No,\n\tscore=-9\nX-SPAM-LEVEL:\nX-Pusu: pass\n"


def rating(action="block", log_odds=16.2, reason=None):
    fields = {
        "label": "spam",
        "probability": 0.99,
        "probabilities": {"ham": 0.01, "spam": 0.99},
        "risk": 0.99,
    }
    return rate(Verdict(**fields, unsure=False, action=action, log_odds=log_odds, reason=reason))


def test_the_fields_have_spamassassins_form():
    message = email.message_from_bytes(stamp(mail(), rating()))
    assert message["X-Spam-Flag"] == "YES"
    assert message["X-Spam-Level"] == "*******"
    assert message["X-Spam-Status"].startswith("Yes, score=7.0 required=5.0 tests=PUSU_BLOCK ")
    assert message["X-Pusu"] == "block; risk=0.990000"


@given(st.sampled_from(["block", "review", "pass", None]), st.floats(allow_nan=False))
def test_only_block_is_ever_called_spam(action, log_odds):
    rated = rating(action, log_odds)
    message = email.message_from_bytes(stamp(mail(), rated))
    signs = [
        rated.score >= REQUIRED_SCORE,
        "X-Spam-Flag" in message,
        "yes" in message["X-Spam-Status"].lower(),
        "*****" in message["X-Spam-Level"],
    ]
    assert signs == [action == "block"] * 4


@settings(max_examples=500)
@given(garbled_mails)
def test_no_other_byte_changes(raw):
    stamped = stamp(raw, rating())
    start = stamped.index(b"X-Spam-Flag")
    assert stamped[:start] + OUR_FIELDS.sub(b"", stamped[start:]) == raw


def test_incoming_copies_are_dropped_but_not_from_the_body():
    raw = b"X-Spam-Flagged: kept\n" + mail(FORGED)
    assert stamp(FORGED + raw.replace(b"To:", FORGED + b"To:"), rating()) == stamp(raw, rating())
    assert stamp(raw, rating()).endswith(raw)


def test_a_mail_without_line_feeds_is_not_taken_for_one_field():
    raw = (FORGED + mail()).replace(b"\n", b"\r")
    assert stamp(raw, rating()).endswith(raw)


def test_stamping_twice_is_stamping_once_and_keeps_the_identity():
    once = stamp(mail(), rating())
    assert stamp(once, rating()) == once
    assert fingerprint(once) == fingerprint(mail())


def test_the_envelope_line_stays_first_and_line_ends_follow_the_mail():
    envelope, raw = b"From ann Thu Jan  1 00:00:00 2026\n", mail().replace(b"\n", b"\r\n")
    stamped = stamp(envelope + raw, rating())
    assert stamped.startswith(envelope + b"X-Spam-Flag: YES\r\n")
    assert stamped.count(b"\n") == stamped.count(b"\r\n") + 1


def test_beside_spamassassin_its_fields_are_left_alone():
    stamped = stamp(FORGED + mail(), rating("review"), spam_headers=False)
    assert stamped == b"X-Pusu: review; risk=0.990000\n" + FORGED.replace(b"X-Pusu: pass\n", b"") + mail()


@pytest.mark.parametrize(
    "reason", ['发票"\r\nBcc: eve@example.org\n\n', "长" * 2_000], ids=["line breaks", "long"]
)
def test_a_reason_cannot_break_out_of_its_field(reason):
    field, rest = stamp(mail(), rating(reason=reason), spam_headers=False).split(b"\n", 1)
    assert rest == mail()
    assert field.isascii()
    assert field.count(b'"') == 2
    assert len(field) < 998
