"""RSS and Atom feeds, from a file or an address: one example per entry, with a key that outlasts a fetch."""

import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from pusu.errors import InputError
from pusu.mail.charsets import codec_for
from pusu.sources.example import Example

MAX_FEED_BYTES = 50_000_000

# What may stand before an XML document's first element: a declaration, comments, a document type.
_PROLOG = (
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>\[]*(?:\[.*?\])?\s*>)*+"
)
_FEED_START = re.compile(_PROLOG + rb"<(?:\w+:)?(rss|feed|RDF)[\s>]", re.DOTALL | re.IGNORECASE)
_PAGE_START = re.compile(rb"<(?:!doctype\s+html|html|head|body|script)[\s>]", re.IGNORECASE)
_PAGE_TITLE = re.compile(rb"<title[^<>]*>([^<]{1,200})<", re.IGNORECASE)
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""")
_HEAD = 8192


def is_feed(head: bytes) -> bool:
    return _FEED_START.match(_narrowed(head)) is not None


def read_address(url: str) -> Iterator[Example]:
    from pusu.sources.fetching import fetch, without_password

    data, charset = fetch(url, MAX_FEED_BYTES)
    place = without_password(url)
    return (example._replace(source=place) for example in read_feed(data, place, charset))


def read_feed(data: bytes, place: str, encoding: str | None = None) -> Iterator[Example]:
    """The entries of a feed. `encoding`, from the user or a server, overrides what the feed declares."""
    import feedparser

    if len(data) > MAX_FEED_BYTES:
        raise InputError(f"{place} is larger than {MAX_FEED_BYTES // 10**6} MB, the limit for a feed")
    _check_whole(_narrowed(data), place)
    data, encoding = _mended(data, encoding)
    parsed = feedparser.parse(
        io.BytesIO(data),  # bare bytes would be tried as a file's name
        response_headers={"content-type": f"application/xml; charset={encoding}"} if encoding else {},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    if not parsed.entries:
        raise InputError(f"{place} is a feed with no entries")
    texts = [_entry_text(entry) for entry in parsed.entries]
    for number, (text, key) in enumerate(zip(texts, _keys(parsed, texts), strict=True), 1):
        yield Example(text, id=f"{place}#{number}", place=f"{place}, entry {number}", key=key)


def _narrowed(data: bytes) -> bytes:
    """Without its zero bytes, UTF-16 markup reads as ASCII."""
    return data.replace(b"\0", b"")


def _mended(data: bytes, encoding: str | None) -> tuple[bytes, str | None]:
    """For one stray byte, as where a summary was cut in mid-character, feedparser garbles the whole feed."""
    declared = _DECLARED.search(data, 0, 200)
    for codec in filter(None, ["utf-8", codec_for(encoding or (declared[1].decode() if declared else ""))]):
        text = data.decode(codec, "replace")
        beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
        if "\0" not in text[:4] and 20 * text.count("\ufffd") <= beyond_ascii:
            return text.encode(), "utf-8"
    return data, encoding


def _check_whole(data: bytes, place: str) -> None:
    """feedparser makes what it can of anything, so a block page or half a download would pass unseen."""
    if not data.strip():
        raise InputError(f"{place} is empty, not a feed")
    start = _FEED_START.match(data)
    if start is None and _PAGE_START.search(data, 0, _HEAD):
        title = _PAGE_TITLE.search(data)
        named = f' titled "{" ".join(title[1].decode(errors="replace").split())}"' if title else ""
        raise InputError(
            f"{place} is an HTML page{named}, not a feed: "
            "a block or sign-in page, or the site's own page where its feed was meant"
        )
    if start is None:
        raise InputError(f"{place} is not an RSS or Atom feed")
    if not re.search(rb"</(?:\w+:)?%s\s*>|\A[^<]*/>\s*\Z" % start[1], data[start.end() :], re.IGNORECASE):
        raise InputError(f"{place} is cut off: the feed has no closing </{start[1].decode()}>")


def _entry_text(entry: Any) -> str:
    bodies = [*entry.get("content", []), entry.get("summary_detail")]
    body = next(filter(None, map(_plain, bodies)), "")
    title = _plain(entry.get("title_detail"))
    # Microblogs repeat the post as its title.
    return body if title.split() == body.split() else f"{title}\n{body}".strip()


def _plain(detail: Any) -> str:
    from pusu.mail.markup import visible_text

    kind = detail.get("type", "") if detail else ""
    if "html" in kind:
        return visible_text(detail["value"]).strip()
    return str(detail["value"]).strip() if kind.startswith("text") else ""


def _keys(parsed: Any, texts: list[str]) -> Iterator[str]:
    """An entry is known by its id, or else its link, or else its text, within its feed's site.

    Some feeds number their entries from 1, and some give every entry the same id or link.
    """
    home = parsed.feed.get("link", "")
    site = home.partition("://")[2].rstrip("/") or parsed.feed.get("id") or parsed.feed.get("title", "")
    names = [entry.get("id") or entry.get("link") or "" for entry in parsed.entries]
    uses = Counter(names)
    for name, text in zip(names, texts, strict=True):
        identity = name if name not in ("", home) and uses[name] == 1 else text
        digest = hashlib.sha256(f"{site}\n{identity}".encode(errors="replace")).hexdigest()
        yield f"feed-{digest[:24]}"
