"""Turning a mail's bytes into characters: charsets as mail programs read them, and encoded words."""

import functools
import itertools
import re

import webencodings

from pusu.decoding import encoding_of

# Where mail differs from the web's table of labels. An empty codec means that the label says nothing.
_MAIL_CODECS = {
    "ascii": "",
    "us-ascii": "",
    "cp874": "cp874",
    "cp936": "gbk",
    "hz-gb-2312": "hz",
    "iso-2022-kr": "iso2022_kr",
    "utf-7": "utf-7",
    "utf-16": "utf-16",
}
_TELLING_LINES = 10
_MAX_CACHED_BYTES = 2000
_cached_encoding_of = functools.lru_cache(maxsize=512)(encoding_of)  # often it is one footer's "©"
_WORD = r"=\?[^?\s]*+\?[bBqQ]\?[^?]*+\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*+{_WORD})*+", re.ASCII)


@functools.lru_cache(maxsize=256)
def codec_for(label: str) -> str:
    """The codec that a charset label stands for in practice, or "" if the label is unknown."""
    label = label.lower()
    if (codec := _MAIL_CODECS.get(label)) is None:
        encoding = webencodings.lookup(label)
        if encoding is None or encoding.name in {"replacement", "x-user-defined"}:
            return ""
        codec = encoding.codec_info.name
    return "gb18030" if codec == "gbk" else codec


def detect_codec(data: bytes) -> str:
    """The likeliest codec of bytes that carry no usable label."""
    if _is_utf8(data):
        return "utf-8"
    # A line of Chinese must not be outvoted by pages of ASCII, which are the same in every charset.
    telling = (line for line in data.split(b"\n") if not line.isascii())
    sample = b"\n".join(itertools.islice(telling, _TELLING_LINES))
    detect = _cached_encoding_of if len(sample) <= _MAX_CACHED_BYTES else encoding_of
    return detect(sample) or "cp1252"


def decode_as(data: bytes, codec: str) -> str:
    """The text of some bytes. A byte that does not fit the codec costs one character."""
    if codec == "cp1252" and data.isascii():  # as most mail under that label is; its table is far slower
        return data.decode()
    text = data.decode(codec, "replace")
    # UTF-7 alone can spell half a surrogate pair, which could not be stored.
    return text.encode(errors="replace").decode() if codec == "utf-7" else text


def field_text(value: str, body_codec: str = "") -> str:
    """A header's value as a mail program shows it. Raw 8-bit text is in UTF-8 or in the body's charset."""
    if not value.isascii():
        data = value.encode("latin-1")
        if _is_utf8(data) or not body_codec or body_codec.startswith(("utf", "iso2022", "hz")):
            value = decode_as(data, detect_codec(data))
        else:
            value = decode_as(data, body_codec)  # a few words are too little to detect by
    if "=?" in value:
        value = _ENCODED_WORDS.sub(_decode_words, value)
    return " ".join(value.split())


def _is_utf8(data: bytes) -> bool:
    """UTF-8 is mail's own charset where none is named (RFC 6532), and ASCII is a part of it."""
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _decode_words(words: re.Match[str]) -> str:
    from email.errors import HeaderParseError
    from email.header import decode_header

    try:
        pieces = decode_header(" ".join(words[0].split()))
    except (HeaderParseError, ValueError):
        return words[0]
    return "".join(
        decode_as(data, codec_for((label or "").partition("*")[0]) or detect_codec(data))
        for data, label in pieces
    )
