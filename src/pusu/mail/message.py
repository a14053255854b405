"""A raw mail as a Document of evidence, and the fingerprint by which a filter knows it again."""

import hashlib
import re

from pusu.features.items import TEXT_FIELD, Document
from pusu.mail.body import read_body
from pusu.mail.charsets import field_text
from pusu.mail.evidence import payload_tokens, route_tokens, sender_tokens, software_tokens
from pusu.mail.headers import Headers, first, split_message
from pusu.mail.mailing_lists import came_by_list, without_footer, without_tag

MAX_TEXT_LENGTH = 10_000

# What other filters put before a subject: "[SPAM]", "***SPAM*** ", "{Spam?}", "[SPAM 7.2]", "[Junk]".
_VERDICT_TAG = re.compile(
    r"(?:(?:[\[{(]|\*++) ?(?:(?:possible|probable|suspected) )?(?:spam|junk|垃圾邮件)"
    r"[\d\s?:=.,/()-]{0,20}(?:[\]})]|\*++) ?)*+",
    re.IGNORECASE,
)
# The sender writes these, and nothing on the way to a mail folder, or in one, has reason to change them.
_IDENTITY = ("message-id", "date", "from", "to", "cc")
_QUOTED_FROM = re.compile(rb"\n>++From ")


def parse_mail(raw: bytes) -> Document:
    """The evidence in a mail. Any bytes at all will do: this never raises."""
    return _document(*split_message(raw))


def fingerprint(raw: bytes) -> str:
    """A mail's identity, which survives added headers, a subject tag, other line ends and mbox's quoting."""
    return _fingerprint(*split_message(raw))


def parse_with_fingerprint(raw: bytes) -> tuple[Document, str]:
    headers, content = split_message(raw)
    return _document(headers, content), _fingerprint(headers, content)


def _subject(headers: Headers, body_codec: str) -> str:
    return _VERDICT_TAG.sub("", field_text(first(headers, "subject"), body_codec), count=1)


def _document(headers: Headers, content: bytes) -> Document:
    body = read_body(headers, content)
    subject = _subject(headers, body.codec)
    text = "\n\n".join(body.texts)
    if came_by_list(headers):
        subject, text = without_tag(subject), without_footer(text)
    text = f"{subject}\n\n{text[:MAX_TEXT_LENGTH]}".strip("\n")[:MAX_TEXT_LENGTH]
    tokens = {
        "sender": sender_tokens(headers, body),
        "software": software_tokens(headers, body, subject) if headers else [],
        "route": route_tokens(headers),
        "payload": payload_tokens(body, text),
    }
    document = Document({TEXT_FIELD: text})
    document.update({name: list(dict.fromkeys(part)) for name, part in tokens.items() if part})
    return document


def _fingerprint(headers: Headers, content: bytes) -> str:
    # Stored filters hold these digests: a change here makes every old lesson a stranger.
    fields = [first(headers, name) for name in _IDENTITY] + [_subject(headers, "cp1252")]
    digest = hashlib.sha256("\n".join(["".join(value.split()) for value in fields]).encode())
    digest.update(_QUOTED_FROM.sub(b"\nFrom ", b"\n" + content.replace(b"\r", b"").rstrip()))
    return digest.hexdigest()[:32]
