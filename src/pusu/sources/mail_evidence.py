"""Which of a mail's headers and links count as evidence, and the tokens that they become."""

import re

from pusu.sources.mail_body import Body
from pusu.sources.mail_headers import Headers, first
from pusu.sources.mail_text import field_text

_WORDS = re.compile(r"[\w.-]+")
_HOST = re.compile(r"https?://([\w.-]+)")


def header_tokens(headers: Headers, body: Body) -> list[str]:
    return [
        f"{name}:{word}"
        for name in ("from", "to", "reply-to", "x-mailer")
        for word in _WORDS.findall(field_text(first(headers, name), body.codec).lower())
    ] + body.forms


def link_tokens(links: list[str], text: str) -> list[str]:
    return _HOST.findall(" ".join([*links, text]))
