"""Bytes to text, and text to lines."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from pusu.errors import InputError
from pusu.sources import limits
from pusu.sources.content import Content, NotTextError
from pusu.sources.read_summary import ReadSummary

# Given more to choose from, chardet takes short English for Czech.
_CANDIDATES = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "big5",
    "cp1252",
]
_SHOWN_AS = {"cp1252": "windows-1252", "cp950": "big5", "utf-8-sig": "utf-8"}
_READ_AS = {"ascii": "utf-8", "big5hkscs": "cp950"}  # cp950 is Big5 as Windows writes it
_TELLING = re.compile(rb"[\x80-\xff][^ \n]*[ \n]?")
_CONTEXT = 16  # bytes before each stretch that is not ASCII
# With more bytes that are not ASCII than this, a stray one is likelier to be among them.
_ENOUGH = re.compile(rb"(?:[\0-\x7f]*+[\x80-\xff]){1,80}[\0-\x7f]{0,16}")
_LEAST_CONFIDENCE = 0.0005  # Windows-1252 fits any bytes, and gets less for Chinese with a stray one


def decoded(content: Content, given: str | None, summary: ReadSummary, strict: bool = True) -> Iterator[str]:
    """The text, piece by piece, with every line ending as "\\n".

    A byte that does not fit a given encoding costs one character. Where the encoding is a guess such a byte
    is an error, unless `strict` is off, as it is for each of a folder's many files.
    """
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    chunks = content.chunks()
    encoding, line = given, 1
    if encoding is None and content.live and content.head.count(b"\n") <= 1:
        encoding = "utf-8"  # lines that come one by one cannot wait for chardet to load
    # ASCII is the same in every encoding, so the guess waits for the first other byte.
    while encoding is None and (chunk := next(chunks, b"")):
        if chunk.isascii():
            line += chunk.count(b"\n")
            yield newlines.decode(chunk.decode("ascii"))
        else:
            chunk += b"" if content.live else next(chunks, b"")
            encoding = _guess(chunk, content.place)
            chunks = itertools.chain([chunk], chunks)
    encoding = encoding or "ascii"
    name = _SHOWN_AS.get(encoding, encoding)
    summary.met_encoding(name, content.place, guessed=given is None)

    decoder = codecs.getincrementaldecoder(encoding)("strict" if strict and not given else "replace")
    length = strays = 0
    for chunk in itertools.chain(chunks, [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                f"{content.place}, line {line}: this is not {name}. "
                "Name the file's encoding with --encoding; a stray byte then costs one character."
            ) from None
        if not length:
            text = text.removeprefix("\ufeff")
        length += len(text)
        line += chunk.count(b"\n")
        if decoder.errors == "replace" and "\ufffd" in text:
            strays += text.count("\ufffd") - chunk.count("\ufffd".encode())
            if strict and strays > max(20, length // 10):
                raise InputError(
                    f"{content.place} is not {name}: much of it does not decode. Check --encoding."
                )
        yield newlines.decode(text, final=not chunk)
    if strays:
        summary.remark("stray bytes replaced by \ufffd", content.place, warn=True)


def _guess(data: bytes, place: str) -> str:
    import chardet

    sample = _sample(data)
    guess = chardet.detect(
        sample,
        max_bytes=next(_ENOUGH.finditer(sample)).end(),
        include_encodings=_CANDIDATES,
        no_match_encoding=None,
        compat_names=False,
    )
    if (encoding := guess["encoding"]) is None or guess["confidence"] < _LEAST_CONFIDENCE:
        raise NotTextError(f"{place} is not text, or is in an encoding that must be named with --encoding")
    return _READ_AS.get(encoding, encoding)


def _sample(data: bytes) -> bytes:
    """The stretches that are not ASCII. Shown everything, chardet lets English outvote some Chinese."""
    if b"\0" in data[:1000]:  # UTF-16 cannot be cut just anywhere
        return data
    parts, end = [], 0
    for found in itertools.islice(_TELLING.finditer(data), 100):
        parts.append(data[max(found.start() - _CONTEXT, end) : found.end()])
        end = found.end()
    return b"".join(parts)


def lines_of(pieces: Iterable[str], place: str) -> Iterator[str]:
    """Lines without their ends. `splitlines` would also cut at form feeds and the like."""
    begun: list[str] = []
    length = number = 0
    for piece in pieces:
        *lines, last = piece.split("\n")
        length += len(lines[0] if lines else last)
        if length > limits.MAX_TEXT:
            raise limits.too_long(f"{place}, line {number + 1}")
        if lines:
            lines[0] = "".join([*begun, lines[0]])
            begun, length, number = [], len(last), number + len(lines)
            yield from lines
        begun.append(last)
    if last := "".join(begun).removesuffix("\x1a"):  # DOS's end-of-file mark
        yield last
