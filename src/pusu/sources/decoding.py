"""Bytes to text, and text to lines."""

import codecs
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from pusu.errors import InputError
from pusu.sources import limits
from pusu.sources.content import Content, NotTextError
from pusu.sources.summary import ReadSummary

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"\x84\x31\x95\x33": "gb18030",
}
_NARROW = ["gb18030", "big5", "cp1252"]  # given more to choose from, chardet takes short English for Czech
_WIDE = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
_SHOWN_AS = {"cp1252": "windows-1252", "cp950": "big5"}
_NOT_WESTERN = re.compile(rb"(?:([\x80-\xff])(?!\1)){8}")
_STREWN_ZERO = re.compile(rb"[^\0]\0{1,3}(?=[^\0]\0)")
_CONTROLS = bytes([*range(1, 7), *range(14, 26)])
_CLEARLY_UTF8 = 20  # characters outside ASCII; no other encoding gives so many valid ones by chance


def decoded(content: Content, given: str | None, summary: ReadSummary, strict: bool = True) -> Iterator[str]:
    """The text, piece by piece, with every line ending as "\\n".

    A byte that does not fit a given encoding costs one character. Where the encoding is a guess such a byte
    is an error, unless `strict` is off, as it is for each of a folder's many files.
    """
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    chunks = content.chunks()
    encoding = "ascii"
    line = 1
    for chunk in chunks:
        if not chunk.isascii() or _is_wide(chunk) or (given and not _extends_ascii(given)):
            # ASCII is the same in every encoding, so the choice waits for the first bytes that tell.
            if not (content.live and chunk.endswith(b"\n")):
                chunk += next(chunks, b"")
            encoding = _encoding_of(chunk, given, content.place) or _unclear(content.place, summary, strict)
            chunks = itertools.chain([chunk], chunks)
            break
        line += chunk.count(b"\n")
        yield newlines.decode(chunk.decode("ascii"))
    name = _SHOWN_AS.get(encoding, encoding)
    summary.met_encoding(name, content.place, guessed=given is None)

    decoder = codecs.getincrementaldecoder(encoding)("strict" if strict and not given else "replace")
    length = strays = 0
    for chunk in itertools.chain(chunks, [b""]):
        try:
            text = decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError as error:
            line += error.object.count(b"\n", 0, error.start)
            raise InputError(
                f"{content.place}, line {line}: the file looks like {name}, but has a byte that is not. "
                f"With --encoding {name} each such byte costs one character; or name the right encoding."
            ) from None
        if not length:
            text = text.removeprefix("\ufeff")
        length += len(text)
        line += chunk.count(b"\n")
        if decoder.errors == "replace" and "\ufffd" in text:
            strays += text.count("\ufffd") - chunk.count(
                "\ufffd".encode(encoding, "ignore") or b"\xef\xbf\xbd"
            )
            if strict and strays > max(20, length // 10):
                raise InputError(
                    f"{content.place} is not {name}: much of it does not decode. Check --encoding."
                )
        yield newlines.decode(text, final=not chunk)
    if strays:
        summary.remark("stray bytes replaced by \ufffd", content.place, warn=True)


def _encoding_of(sample: bytes, given: str | None, place: str) -> str | None:
    for mark, encoding in _MARKS.items():
        if sample.startswith(mark):
            return encoding
    is_wide = _is_wide(sample)
    if not is_wide and _is_utf8(sample, _CLEARLY_UTF8 if given else 0):
        return "utf-8"  # without chardet, which takes longer to load than all the rest of a verdict
    if given:
        return given

    import chardet

    # Shown whole lines, chardet goes by their English, and takes the little Chinese in them for Western text.
    telling = (
        sample
        if is_wide
        else b" ".join(word for word in sample.replace(b"\0", b" ").split() if not word.isascii())
    )
    guess = chardet.detect(
        telling,
        include_encodings=_WIDE if is_wide else _NARROW,
        no_match_encoding=None if is_wide else "cp1252",
        empty_input_encoding=None,
        compat_names=False,
    )["encoding"]
    if guess is None or (not is_wide and len(sample.translate(None, _CONTROLS)) < 0.97 * len(sample)):
        raise NotTextError(f"{place} is not text, nor in any format that pusu reads")
    if guess == "cp1252" and _NOT_WESTERN.search(telling):
        return None
    return "cp950" if guess.startswith("big5") else guess  # Big5 as Windows writes it


def _unclear(place: str, summary: ReadSummary, strict: bool) -> str:
    """For a file that no encoding fits. In a folder it is most likely Chinese, with a stray byte."""
    if strict:
        raise InputError(
            f"cannot tell the encoding of {place}: it has stray bytes, mixes encodings, or is in a rare one. "
            "Name it with --encoding, such as gb18030, big5 or utf-8."
        )
    usual = "big5" if summary.encodings["big5"] > summary.encodings["gb18030"] else "gb18030"
    summary.remark(f"an unclear encoding, taken as {usual}; if so, add --encoding {usual}", place, warn=True)
    return "cp950" if usual == "big5" else usual


def _is_wide(sample: bytes) -> bool:
    """Whether zero bytes are strewn about, as in UTF-16 and UTF-32. Runs of them are only padding."""
    return b"\0" in sample and len(_STREWN_ZERO.findall(sample)) > 2 + len(sample) // 100


def _extends_ascii(encoding: str) -> bool:
    return not encoding.startswith(("utf-16", "utf-32", "utf-7", "iso2022", "hz"))


def _is_utf8(sample: bytes, at_least: int) -> bool:
    """Whether it is UTF-8 bar a few stray bytes, or else faultless with `at_least` so many non-ASCII."""
    try:
        text = codecs.utf_8_decode(sample, "strict" if at_least else "replace", False)[0]
    except UnicodeDecodeError:
        return False
    bad = text.count("\ufffd") - sample.count("\ufffd".encode())
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    return good >= max(3 * bad, at_least, 1)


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
