"""Nothing that a sender adds to a spam lifts its block, and good mail is not blocked for a part of it."""

import random

import pytest
from mails import HAM, SPAM, generated, mail, multipart

import pusu
from pusu.mail.message import parse_mail

GREEK = " αλφα βητα γαμμα δελτα εψιλον ζητα "
INVOICES = "本公司可以代开各种发票，欢迎来电咨询，价格优惠。"
HEAD, _, OFFER = SPAM.partition(b"\n\n")
PROSE = b"".join(generated("ham", number).partition(b"\n\n")[2] for number in range(20))


def chinese(text, number):
    fields = {"from": f"wang{number}@mail.example.cn", "date": "1 Jun 2026 10:00:00 +0800"}
    return mail(text.encode("gbk"), subject="", content_type="text/plain; charset=gb2312", **fields)


@pytest.fixture(scope="module")
def model():
    good = [generated("ham", number) for number in range(300)]
    bad = [generated("spam", number) for number in range(300)]
    bad += [chinese(f"{INVOICES} {number}", number) for number in range(40)]
    return pusu.Classifier().fit(list(map(parse_mail, good + bad)), ["ham"] * len(good) + ["spam"] * len(bad))


DODGES = {
    "Greek words": SPAM + GREEK.encode(),
    "mostly Greek": SPAM + GREEK.encode() * 30,
    "prose after": SPAM + PROSE,
    "prose before": HEAD + b"\n\n" + PROSE + OFFER,
    "prose around": HEAD + b"\n\n" + PROSE[:3000] + OFFER * 3 + PROSE[3000:],
    "past the length": HEAD + b"\n\n" + PROSE * 2 + OFFER * 30,
    "far inside": HEAD + b"\n\n" + PROSE * 4 + OFFER * 3 + PROSE * 4,
    "between the words": HEAD
    + b"\nContent-Type: text/html\n\n"
    + (b" <i style=mask:url(#none)>%s</i> " % PROSE[:600]).join(OFFER.split()),
    "seems hidden": HEAD + b"\nContent-Type: text/html\n\n" + PROSE + b"<noscript>" + OFFER,
    "other alternative": HEAD
    + b"\n"
    + multipart("alternative", b"\n" + OFFER, b"Content-Type: text/html\n\n" + PROSE),
}


@pytest.mark.parametrize("dodge", DODGES)
def test_a_spam_stays_blocked(model, dodge):
    document = parse_mail(DODGES[dodge])
    verdict = model.classify(document)
    assert verdict.action == "block"
    assert verdict.reason
    assert verdict == model.classify_many([document])[0]
    assert model.explain(document).verdict.action == "block"


def test_a_colleague_may_quote_a_spam(model):
    assert model.classify(parse_mail(HAM + PROSE + OFFER)).action == "pass"


@pytest.mark.parametrize(
    "ending", ["", " http://example.cn free", " Please see the agenda for the meeting on Thursday." * 9]
)
def test_chinese_good_mail_is_safe_from_a_filter_that_knows_only_chinese_spam(model, ending):
    assert (
        model.classify(parse_mail(chinese("欢迎各位来本公司开会，请带发票。" + ending, 99))).action != "block"
    )


def test_a_plain_text_is_held_only_if_its_verdict_rests_on_the_rare_script(model):
    assert model.classify(OFFER.decode() + GREEK).action == "block"
    assert "Han script" in model.classify(INVOICES).reason


def test_a_mail_that_could_not_be_read_whole_does_not_pass(model):
    assert model.classify(parse_mail(HAM + PROSE * (200_000 // len(PROSE) + 2))).action == "review"


def test_a_held_mail_is_judged_without_the_headers_that_its_sender_may_have_copied():
    def made(kind, program, number):
        words = [f"{kind}{n}" for n in range(60)] + [f"common{n}" for n in range(60)]
        return parse_mail(mail(" ".join(random.Random(number).sample(words, 4)), x_mailer=program))

    lessons = [made("agenda", "Mutt", n) for n in range(300)] + [made("offer", "Bulk", n) for n in range(300)]
    model = pusu.Classifier().fit(lessons, ["ham"] * 300 + ["spam"] * 300)
    forged = model.classify_many([made("offer", "Mutt", n) for n in range(300, 400)])
    assert any(
        verdict.action == "block" and "software headers" in (verdict.reason or "") for verdict in forged
    )
    good = model.classify_many([made("agenda", "Mutt", n) for n in range(300, 400)])
    assert {verdict.action for verdict in good} == {"pass"}
