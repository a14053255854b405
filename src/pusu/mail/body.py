"""What a mail's body shows its recipient: text, links and attachments.

The parts are found here because no parser fits: the standard library's alone takes half of bogofilter's time
for a whole run and has no limit on depth, and the fast ones raise on real spam. All decoding is left to
libraries, and the tests hold the result against the standard library's on a public corpus.
"""

import binascii
import re
import string
from collections.abc import Iterator

from pusu.mail.charsets import codec_for, decode, detect_codec, field_text
from pusu.mail.headers import MAX_FIELD_LENGTH, Headers, first, split_message

MAX_DEPTH = 20
MAX_PARTS = 200
MAX_TEXT_BYTES = 1_000_000  # of all text and HTML parts together, as they were sent

_MEDIA_TYPE = re.compile(r"\s*([\w.+-]+/[\w.+-]+)", re.ASCII)
_BOUNDARY = re.compile(r"""[;\s]boundary\s*=\s*(?:"([^"]+)|([^\s;"]+))""", re.IGNORECASE | re.ASCII)
_CHARSET = re.compile(r"""charset\s*=[\s"']*([\w.:-]+)""", re.IGNORECASE | re.ASCII)
_BASE64_RUN = re.compile(rb"[^=]+")
_BASE64 = (string.ascii_letters + string.digits + "+/=").encode()
_NOT_BASE64 = bytes(range(256)).translate(None, _BASE64)
_NOT_PROSE = frozenset({"text/calendar", "text/rfc822-headers", "text/vcard", "text/x-vcard"})


class Body:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.links: list[str] = []  # those in HTML; the ones in plain text stay there
        self.attachments: list[str] = []  # file names
        self.forms: list[str] = []  # each part's media type, charset and transfer encoding
        self.codec = ""  # of the first text that is not UTF-8
        self.parts_left = MAX_PARTS
        self.bytes_left = MAX_TEXT_BYTES
        self.tags_read = 0


def read_body(headers: Headers, content: bytes) -> Body:
    body = Body()
    _read_part(body, headers, content, depth=0, shown=True)
    return body


def _read_part(body: Body, headers: Headers, content: bytes, depth: int, shown: bool) -> None:
    content_type = first(headers, "content-type")
    media_type = _found(_MEDIA_TYPE.match(content_type)).lower() or "text/plain"
    charset = _found(_CHARSET.search(content_type)).lower()
    transfer = first(headers, "content-transfer-encoding").strip(' \t\n";').lower()[:20]
    body.forms += filter(None, (media_type, charset, transfer))

    if media_type.startswith("multipart/"):
        boundary = _found(_BOUNDARY.search(content_type)).replace("\n", "").rstrip()
        if boundary and depth < MAX_DEPTH and (parts := list(_parts(body, content, boundary))):
            alternatives = media_type == "multipart/alternative"
            texts_before = len(body.texts)
            # Of alternatives, the recipient sees the last that has anything to show.
            for part in reversed(parts) if alternatives else parts:
                covered = alternatives and len(body.texts) > texts_before
                _read_part(body, *split_message(part), depth + 1, shown and not covered)
            return
        media_type = "text/html" if b"<html" in content[:1000].lower() else "text/plain"
    elif media_type in {"message/rfc822", "message/global"} and depth < MAX_DEPTH:
        inner_headers, inner_content = split_message(_undo_transfer(content, transfer))
        if shown and (subject := field_text(first(inner_headers, "subject"))):
            body.texts.append(subject)
        _read_part(body, inner_headers, inner_content, depth + 1, shown)
        return

    disposition = first(headers, "content-disposition")
    if "name" in (content_type + disposition).lower() and (
        name := _file_name(body, content_type, disposition)
    ):
        body.attachments.append(name)
    attached = depth > 0 and disposition.lstrip().lower().startswith("attachment")
    if shown and not attached and media_type.startswith("text/") and media_type not in _NOT_PROSE:
        content = content[: body.bytes_left]
        body.bytes_left -= len(content)
        _read_text(body, _undo_transfer(content, transfer), charset, html=media_type == "text/html")


def _found(match: re.Match[str] | None) -> str:
    return match[match.lastindex or 0] if match else ""


def _parts(body: Body, content: bytes, boundary: str) -> Iterator[bytes]:
    """The parts between boundary lines. The closing line may be missing."""
    content, delimiter = b"\n" + content, b"\n--" + boundary.encode("latin-1")
    start, position = None, 0
    while body.parts_left and (found := content.find(delimiter, position)) >= 0:
        position = content.find(b"\n", found + 1)
        if position < 0:
            position = len(content)
        ending = content[found + len(delimiter) : position].strip()
        if ending not in (b"", b"--"):
            continue
        if start is not None:
            body.parts_left -= 1
            yield content[start:found]
        if ending:
            return
        start = position + 1
    if start is not None and body.parts_left:
        body.parts_left -= 1
        yield content[start:]


def _undo_transfer(content: bytes, transfer: str) -> bytes:
    if transfer == "quoted-printable":
        return binascii.a2b_qp(content[:MAX_TEXT_BYTES])
    if transfer == "base64":
        # Mail programs read on past stray characters and padding, and show what there is of a cut-off part.
        runs = _BASE64_RUN.findall(content[:MAX_TEXT_BYTES].translate(None, _NOT_BASE64))
        return b"".join(binascii.a2b_base64((run[:-1] if len(run) % 4 == 1 else run) + b"==") for run in runs)
    return content


def _read_text(body: Body, data: bytes, charset: str, html: bool) -> None:
    codec = codec_for(charset)
    if html and not codec:
        codec = codec_for(_found(_CHARSET.search(data[:MAX_FIELD_LENGTH].decode("latin-1"))))
    codec = codec or detect_codec(data)
    if codec != "utf-8":
        body.codec = body.codec or codec
    text = decode(data, codec)
    if html:
        from pusu.mail.markup import MAX_TAGS, read_html

        text, links, tags = read_html(text, MAX_TAGS - body.tags_read)
        body.tags_read += tags
        body.links += links
    if text := text.replace("\r", "").strip():
        body.texts.append(text)


def _file_name(body: Body, content_type: str, disposition: str) -> str:
    from email.message import Message

    part = Message()
    part["Content-Type"] = field_text(content_type, body.codec)
    part["Content-Disposition"] = field_text(disposition, body.codec)
    try:
        return part.get_filename("").encode(errors="replace").decode()
    except (TypeError, ValueError):  # malformed RFC 2231 continuations or charsets
        return ""
