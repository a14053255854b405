import base64
import email
import json
import quopri
import re

import pytest
from hypothesis import given, settings
from mails import garbled_mails, mail, multipart, with_attachment

from pusu.mail.body import MAX_DEPTH, MAX_PARTS, read_body
from pusu.mail.headers import split_message
from pusu.mail.message import MAX_TEXT_LENGTH, fingerprint, parse_mail

CHINESE = "朱镕基说，本公司可以代开各种发票，欢迎来电咨询。"  # 镕 is in GBK but not in GB 2312
HTML = "Content-Type: text/html\n\n"
VERDICTS = (
    b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=9\n\ttests=BAYES_99\nX-Pusu: block\nX-Bogosity: Spam\n"
    b"X-Rspamd-Score: 15\nX-MS-Exchange-Organization-SCL: 9\nX-Some-Future-Filter: junk\n"
)
CLIENT_FIELDS = (
    b"Status: RO\nX-UID: 7\nX-Keywords: Junk\nX-Mozilla-Status: 0001\nContent-Length: 6\nLines: 1\n"
)


def text(raw):
    return parse_mail(raw).get("text", "")


def body(raw):
    return text(raw).removeprefix("Greetings\n\n")


def test_the_text_is_the_subject_and_the_body():
    assert (
        text(mail("Dear Bo,\nhello\n", subject="A folded\n\tsubject"))
        == "A folded subject\n\nDear Bo,\nhello"
    )


@pytest.mark.parametrize(
    ("name", "encode"), [("BASE64", base64.encodebytes), ("quoted-printable", quopri.encodestring)]
)
def test_transfer_encodings_are_undone(name, encode):
    raw = mail(encode(CHINESE.encode() * 3), content_transfer_encoding=name)
    assert body(raw) == body(raw.replace(b"\n", b"\r\n")) == CHINESE * 3


@pytest.mark.parametrize(
    "damaged", ["Y2hlYXAgcGlsbHM", "Y2hl!YXAg\ncGl*sbHM=", "Y2hlYXA=IHBpbGxz", "Y2hlYXAgcGlsbHM=x"]
)
def test_damaged_base64_is_read_as_mail_programs_read_it(damaged):
    assert body(mail(damaged, content_transfer_encoding="base64")) == "cheap pills"


@pytest.mark.parametrize(
    ("label", "codec", "words"),
    [
        ("gb2312", "gbk", CHINESE),
        ('"GB2312"', "gb18030", CHINESE + "😀"),
        ("big5", "big5", "歡迎來電諮詢"),
        ("iso-8859-1", "cp1252", "“café” for €5"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("iso-2022-jp", "iso2022_jp", "こんにちは"),
        ("utf-16", "utf-16", CHINESE),
        ("utf-7", "utf-7", CHINESE),
        ("us-ascii", "utf-8", CHINESE),
        ("DEFAULT_CHARSET", "gbk", CHINESE),
        ("punycode", "utf-8", "not-a-charset"),
        ("", "gbk", "plain English first\n" * 200 + CHINESE),
    ],
    ids=lambda value: value[:15],
)
def test_charsets_are_read_as_mail_programs_read_them(label, codec, words):
    assert body(mail(words.encode(codec), content_type=f"text/plain; charset={label}")) == words


def test_html_may_name_its_own_charset():
    assert body(mail("<meta charset=big5>發票".encode("big5"), content_type="text/html")) == "發票"


def test_a_stray_byte_costs_one_character():
    assert (
        body(mail("发票".encode() + b"\xff ok", content_type="text/plain; charset=utf-8")) == "发票\ufffd ok"
    )


@pytest.mark.parametrize(
    "subject",
    [
        "代开发票".encode(),
        "代开发票".encode("gbk"),
        b"=?gb2312?B?tPq/qreixrE=?=",
        b"=?gb2312?B?tPq/qreixrE?=",
        b"=?utf-8?q?=E4=BB=A3=E5?=\n =?UTF-8?Q?=BC=80=E5=8F=91=E7=A5=A8?=",
        b"=?x-unknown?B?5Luj5byA5Y+R56Wo?=",
        "代开=?utf-8*zh?B?5Y+R56Wo?=".encode(),
    ],
)
def test_subjects_are_read_raw_or_as_encoded_words(subject):
    assert text(mail(b"", subject=subject, content_type="text/plain; charset=gb2312")) == "代开发票"


def test_a_raw_subject_with_no_charset_anywhere_is_detected():
    assert text(mail(b"", subject=CHINESE.encode("gbk"))) == CHINESE


@pytest.mark.parametrize("plain", ["\n", "\nan innocent decoy"])
def test_of_alternatives_the_recipient_sees_the_html(plain):
    assert body(multipart("alternative", plain, HTML + "<p>cheap <b>pills</b>")) == "cheap pills"


def test_an_empty_last_alternative_does_not_hide_the_text():
    assert body(multipart("alternative", "\nthe words", HTML + "<p> </p>")) == "the words"


@pytest.mark.parametrize(
    "content_type", ['multipart/mixed; boundary="x"', "multipart/alternative", "garbage"]
)
def test_a_declared_multipart_with_no_parts_is_text(content_type):
    assert body(mail("cheap pills", content_type=content_type)) == "cheap pills"


def test_a_missing_closing_boundary_loses_nothing():
    assert body(multipart("mixed", "\none", "\ntwo").removesuffix(b"--cut--\n")) == "one\n\ntwo"


def test_a_boundary_that_starts_like_another_is_not_confused_with_it():
    inner = multipart("mixed", "\none", "\ntwo", boundary="cut2")
    assert body(multipart("mixed", inner, "\nthree")) == "one\n\ntwo\n\nthree"


def test_a_forwarded_mail_is_read_without_its_verdicts():
    forwarded = b"Content-Type: message/rfc822\n\n" + VERDICTS + mail("inner words", subject="Inner")
    assert body(multipart("mixed", "\nsee below", forwarded)) == "see below\n\nInner\n\ninner words"


@pytest.mark.parametrize("name", ["invoice.pdf", "发票明细" * 10 + ".pdf"])
def test_an_attachment_gives_its_name_and_not_its_content(name):
    document = parse_mail(with_attachment(name))
    assert {f"file:{name}", "file:.pdf"} <= set(document["payload"])
    assert document["text"] == "see the file"


def test_a_link_is_evidence_even_where_only_its_label_shows():
    document = parse_mail(
        mail('<a href="https://Pay.Evil.example/login">your bank</a>', content_type="text/html")
    )
    assert "link:evil.example" in document["payload"]
    assert "evil" not in document["text"]


def test_the_sender_is_evidence():
    assert "from:example.org" in parse_mail(mail())["sender"]


@pytest.mark.parametrize(
    "change",
    [
        lambda raw: VERDICTS + raw,
        lambda raw: raw.replace(b"\n\n", b"\n" + CLIENT_FIELDS + b"\n", 1),
        lambda raw: raw.replace(b"\n", b"\r\n"),
        lambda raw: b"From ann@example.org Thu Jan  1 00:00:00 2026\n" + raw + b"\n",
        lambda raw: raw.replace(b"\n", b"\r"),
        lambda raw: b"\xef\xbb\xbf" + raw,
        lambda raw: raw.replace(b"Subject: ", b"Subject: ***SPAM*** "),
        lambda raw: raw.replace(b"Subject: ", b"Subject: [Spam 7.5]\n "),
    ],
    ids=["verdicts", "mail client", "CRLF", "mbox", "CR", "byte-order mark", "subject stars", "subject tag"],
)
def test_what_is_added_on_the_way_changes_neither_evidence_nor_identity(change):
    raw = mail("one\ntwo\n", message_id="<1@example.org>")
    assert parse_mail(change(raw)) == parse_mail(raw)
    assert fingerprint(change(raw)) == fingerprint(raw)


def test_mbox_quoting_and_a_further_hop_leave_the_identity():
    raw = mail("From here\n")
    assert fingerprint(b"Received: by imap.example.net\n" + mail(">From here\n")) == fingerprint(raw)


@pytest.mark.parametrize(
    "other", [{"body": "other"}, {"subject": "Other"}, {"from": "c@d"}, {"date": "1 Jan 2026"}]
)
def test_different_mails_with_one_message_id_differ(other):
    assert fingerprint(mail(message_id="<1@x>")) != fingerprint(mail(message_id="<1@x>", **other))


def test_mails_that_differ_only_past_the_limits_differ():
    assert fingerprint(mail("x" * 2_000_000 + "a")) != fingerprint(mail("x" * 2_000_000 + "b"))


def test_fingerprints_never_change_since_filters_store_them():
    assert fingerprint(mail(message_id="<1@example.org>")) == "fd7e9a3c353c16cbada96ae2d56e6f0a"


def test_very_deep_mail_is_judged_on_its_first_levels():
    levels = b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n\nlevel %d\n--%d\n" % ((n,) * 4)
        for n in range(5_000)
    )
    assert f"level {MAX_DEPTH - 1}\n" in text(levels)
    assert parse_mail(levels).is_past_limit
    assert parse_mail(b"Subject: again\nContent-Type: message/rfc822\n\n" * 5_000).is_past_limit


def test_very_large_mail_is_judged_on_its_first_part():
    assert len(text(mail("word " * 2_000_000))) == MAX_TEXT_LENGTH
    assert "past-limit:parts" in parse_mail(multipart("mixed", *["\nx"] * (MAX_PARTS + 1)))["payload"]


def test_a_large_attachment_does_not_hide_the_text_after_it():
    assert (
        body(multipart("mixed", "Content-Type: image/png\n\n" + "AAAA\n" * 1_000_000, "\nwords")) == "words"
    )


def test_text_with_no_headers_is_a_body():
    assert text(b"just some words\n\nand more") == "just some words\n\nand more"


@settings(max_examples=600)
@given(garbled_mails)
def test_any_bytes_give_a_document_that_can_be_stored(raw):
    document = parse_mail(raw)
    assert json.loads(json.dumps(document, ensure_ascii=False).encode()) == document
    assert len(fingerprint(raw)) == 32


def test_real_mail_gives_the_plain_text_that_the_standard_library_finds(unpacked):
    compared = 0
    for path in sorted(unpacked("mail/spamassassin.tar.xz").rglob("*[0-3]")):
        if not path.is_file():
            continue
        raw = path.read_bytes()
        read = read_body(*split_message(raw))
        found = " ".join(" ".join(read.shown.texts + read.hidden + read.passed_over).split())
        parts = list(email.message_from_bytes(raw).walk())
        if any(part.get_content_subtype() == "alternative" for part in parts):
            continue
        for part in parts:
            if part.get_content_type() == "text/plain" and part.get_content_disposition() != "attachment":
                expected = part.get_payload(decode=True)
                if expected.isascii() and not re.search(rb"[\x08\x1b]", expected):
                    assert " ".join(expected.decode().split()) in found, path
                    compared += 1
    assert compared > 1_000


RELAYS = (
    b"Received: from localhost (localhost [127.0.0.1]) by mx.example.net with SpamAssassin\n"
    b"Received: from lists.example.com (lists.example.com [198.51.100.1])\n\tby mx.example.net\n"
    b"Received: from bank.example (dsl-7-113-0.isp.example.cn [203.0.113.7]) by lists.example.com\n"
)


def test_the_route_is_the_public_machines_that_handed_the_mail_on():
    route = parse_mail(RELAYS + mail())["route"]
    assert {"via:example.com", "via:example.cn", "via:203.0.", "first-hop:names-differ,numbered"} <= set(
        route
    )
    assert not {"via:example.net", "via:127."} & set(route)


def test_a_mailing_list_does_not_vouch_for_what_is_sent_to_it():
    offer = "cheap pills " * 10 + "today"
    footer = f"{offer}\n" + "_" * 40 + "\nUsers mailing list\nhttps://lists.example.com/users\n"
    fields = {"list_id": "<users.example.com>", "sender": "users-bounces@lists.example.com"}
    document = parse_mail(RELAYS + mail(footer, subject="[users] Offer", **fields))
    assert document["text"] == f"Offer\n\n{offer}"
    assert "via:example.cn" in document["route"]
    assert "example.com" not in repr(document)
    assert "Users mailing list" in text(mail(footer))


def test_dates_and_ids_are_evidence_by_their_shape_alone():
    one = mail(date="Mon, 5 Jan 2026 09:00:00 +0800", message_id="<1234.ab12@example.org>")
    other = mail(date="Fri, 9 Oct 2020 17:31:02 +0800", message_id="<9876.x9y8@example.org>")
    assert parse_mail(one) == parse_mail(other)
    assert "zone:+0800" in parse_mail(one)["software"]
