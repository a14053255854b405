"""A comment's author, email, url and ip, and the tokens that make them evidence.

Each is a part of the comment's `Document`, so the model weighs it on its own, and lessons that are plain
texts neither help nor harm it. A part's first token is the value as the site gave it, for people and lists.
The others are what a spammer keeps when that value changes: a domain, a network, the words of a name.
"""

import ipaddress
import re
from collections.abc import Callable
from urllib.parse import urlsplit

from pusu.features.items import TEXT_FIELD, WRITER_FIELDS, Document, Item, as_text
from pusu.features.text.tokens import tokenize
from pusu.moderation.refusals import TooLargeError

FIELDS = WRITER_FIELDS
MAX_COMMENT_LENGTH = 100_000
MAX_FIELD_LENGTH = 2_000

_MOST_WORDS = 8
_DIGITS = re.compile(r"\d")
_NETWORK_BITS = {4: (32, 24, 16), 6: (64, 48, 32)}  # one subscriber, a neighbourhood, and a provider


def comment_item(
    text: str,
    author: str | None = None,
    email: str | None = None,
    url: str | None = None,
    ip: str | None = None,
) -> Item:
    """A comment as a filter judges and learns it. With no field but its text, it is that text.

    >>> comment_item("Nice post", ip="203.0.113.9")
    {'text': 'Nice post', 'ip': ['203.0.113.9', '203.0.113.9/32', '203.0.113.0/24', '203.0.0.0/16']}
    """
    TooLargeError.check("the text", len(text), MAX_COMMENT_LENGTH, "characters")
    document = Document({TEXT_FIELD: text})
    for name, given in zip(FIELDS, (author, email, url, ip), strict=True):
        value = (given or "").strip()
        TooLargeError.check(f"the {name}", len(value), MAX_FIELD_LENGTH, "characters")
        if value:
            document[name] = list(dict.fromkeys([value, *_TOKENS[name](value)]))
    return document if len(document) > 1 else text


def given_fields(item: Item) -> dict[str, str]:
    """The fields that a comment came with, as the site gave them."""
    if not isinstance(item, Document):
        return {}
    parts = {name: item[name] for name in FIELDS if item.get(name)}
    return {name: part if isinstance(part, str) else part[0] for name, part in parts.items()}


def comment_text(item: Item) -> str:
    """A comment's text without its fields, or any other item as one string."""
    if given_fields(item) and isinstance(item, Document):
        return as_text(item.get(TEXT_FIELD))
    return as_text(item)


def is_resent(item: Item, kept: Item) -> bool:
    """Whether a comment says nothing new to a reader. Its spacing and its sender's ip do not count."""
    if comment_text(item).split() != comment_text(kept).split():
        return False
    kept_fields = given_fields(kept)
    return all(name == "ip" or value == kept_fields.get(name) for name, value in given_fields(item).items())


def _words(text: str) -> list[str]:
    words = [token.text for token in tokenize(text) if token.kind in ("word", "character")]
    return [f"has {word}" for word in words[:_MOST_WORDS]]


def _domains(host: str) -> list[str]:
    """A host's last one, two and three labels, so that a new subdomain is still known."""
    labels = host.lower().strip(".").removeprefix("www.").split(".")
    return ["." + ".".join(labels[-count:]) for count in (1, 2, 3)]


def _digit_count(text: str) -> str:
    return f"{min(len(_DIGITS.findall(text)), 4)} digits"


def _author_tokens(author: str) -> list[str]:
    return [*_words(author), _digit_count(author)]


def _email_tokens(email: str) -> list[str]:
    mailbox, _, host = email.lower().rpartition("@")
    # One mailbox answers to many spellings: with a +tag, and at some providers with dots anywhere.
    plain = mailbox.partition("+")[0].replace(".", "")
    return [f"{plain}@{host}", *_domains(host), _digit_count(plain)]


def _url_tokens(url: str) -> list[str]:
    try:
        parts = urlsplit(url if "//" in url else f"//{url}")
    except ValueError:
        return []
    return [*_domains(parts.hostname or ""), *_words(parts.path)]


def _ip_tokens(ip: str) -> list[str]:
    try:
        address = ipaddress.ip_address(ip)
    except ValueError:  # some sites keep only a hash of it, which is still the same for the same sender
        return []
    address = getattr(address, "ipv4_mapped", None) or address
    return [str(ipaddress.ip_network((address, bits), False)) for bits in _NETWORK_BITS[address.version]]


_TOKENS: dict[str, Callable[[str], list[str]]] = {
    "author": _author_tokens,
    "email": _email_tokens,
    "url": _url_tokens,
    "ip": _ip_tokens,
}
