"""A mail's header block: where it lies in the bytes, and its fields as they were sent."""

import codecs
import re
from typing import TypeAlias

MAX_HEADER_BYTES = 8_000_000
MAX_FIELD_LENGTH = 2_000

# Lower-case names to their values, in order. Each character stands for one byte, as in Latin-1.
Headers: TypeAlias = dict[str, list[str]]

_FIELD = re.compile(r"\n([!-9;-~]++)[ \t]*+:[ \t]*+(.*+(?:\n[ \t].*+)*+)")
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
    headers: Headers = {}
    for name, value in _FIELD.findall("\n" + block.decode("latin-1")):
        headers.setdefault(name.lower(), []).append(value)
    return headers, raw[body_start:]


def first(headers: Headers, name: str) -> str:
    """The start of the first field with this name, or "" if there is none."""
    return headers[name][0][:MAX_FIELD_LENGTH].rstrip(" \t") if name in headers else ""
