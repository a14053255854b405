"""A mail's header block: where it lies in the bytes, and its fields as they were sent."""

import codecs
import re
from typing import TypeAlias

from pusu.mail._fields import MAX_FIELD_LENGTH as MAX_FIELD_LENGTH
from pusu.mail._fields import fields_in
from pusu.mail._fields import first as first

MAX_HEADER_BYTES = 8_000_000

# Lower-case names to their values, in order. Each character stands for one byte, as in Latin-1.
Headers: TypeAlias = dict[str, list[str]]

_STARTS_WITH_FIELD = re.compile(rb"[!-9;-~]++[ \t]*+:")
_COMMON_FIELD = re.compile(rb"\n(?:From|Subject|Content-[Tt]ype):")
_ENVELOPE = re.compile(rb"(?:>?From (?![ \t]*:).*\n)*+")
_EMPTY_LINE = re.compile(rb"\n\r?\n")


def header_start(raw: bytes) -> int:
    """Where the fields begin: after any byte-order mark, and the "From " line that mbox puts first."""
    start = len(codecs.BOM_UTF8) if raw.startswith(codecs.BOM_UTF8) else 0
    envelope = _ENVELOPE.match(raw, start)
    return envelope.end() if envelope else start


def header_end(raw: bytes, start: int = 0) -> tuple[int, int]:
    """Where the first empty line begins and ends. Both are the end of the mail if it has none."""
    if raw.startswith((b"\n", b"\r\n"), start):
        return start, raw.index(b"\n", start) + 1
    empty = _EMPTY_LINE.search(raw, start)
    return (empty.start() + 1, empty.end()) if empty else (len(raw), len(raw))


def has_old_mac_lines(raw: bytes) -> bool:
    """Whether lines end in a carriage return alone."""
    return b"\n" not in raw and b"\r" in raw


def split_message(raw: bytes, most_header_bytes: int = MAX_HEADER_BYTES) -> tuple[Headers, bytes]:
    """The fields and the body of a mail or of one of its parts."""
    if has_old_mac_lines(raw):
        raw = raw.replace(b"\r", b"\n")
    start = header_start(raw)
    end, body_start = header_end(raw, start)
    # Stray text above real fields does not hide them; text with no fields at all is the body.
    if end > start and not (_STARTS_WITH_FIELD.match(raw, start) or _COMMON_FIELD.search(raw, start, end)):
        return {}, raw[start:]
    block = raw[start : min(end, start + most_header_bytes)].replace(b"\r", b"")
    return fields_in(block.decode("latin-1")), raw[body_start:]
