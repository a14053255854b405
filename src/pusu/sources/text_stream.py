"""A file's bytes as a stream of text, and that text as lines."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from pusu.decoding import encoding_of
from pusu.errors import InputError
from pusu.sources import limits
from pusu.sources.content import Content, NotTextError
from pusu.sources.read_summary import ReadSummary

_SHOWN_AS = {"big5hkscs": "big5", "utf-8-sig": "utf-8"}
_ASCII_WORDS = re.compile(rb"(?:[\1-\x7f]*\s(?!\0))?")  # but not UTF-16, which has zero bytes
_GUESSED_FROM = 8192  # bytes. A stray byte among them can mislead the guess; a later one is found out.


def decoded(content: Content, given: str | None, summary: ReadSummary, strict: bool = True) -> Iterator[str]:
    """The text, piece by piece, with every line ending as "\\n".

    A byte that does not fit a given encoding costs one character. Where the encoding is a guess such a byte
    is an error, unless `strict` is off, as it is for each of a folder's many files.
    """
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    chunks = content.chunks()
    encoding, line = given, 1
    if encoding is None and content.live and content.head.count(b"\n") <= 1:
        encoding = "utf-8"  # lines that come one by one cannot wait for more to guess from
    # ASCII is the same in every encoding, so a stream's guess waits for the first word that is not ASCII.
    while encoding is None and (chunk := next(chunks, b"")):
        if chunk.isascii():
            line += chunk.count(b"\n")
            yield newlines.decode(chunk.decode("ascii"))
            continue
        if not content.live:
            chunk += next(chunks, b"")
        start = _ASCII_WORDS.match(chunk).end()  # type: ignore[union-attr]
        encoding = encoding_of(chunk[start : start + _GUESSED_FROM])
        if encoding is None:
            raise NotTextError(f"{content.place} is not text, or its encoding must be named with --encoding")
        chunks = itertools.chain([chunk], chunks)
    encoding = encoding or "ascii"
    name = _SHOWN_AS.get(encoding, encoding).replace("cp125", "windows-125")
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
