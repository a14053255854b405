"""Telling a message, an mbox and a Maildir from other files, and cutting an mbox into its messages."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pusu.mail.headers import has_old_mac_lines, header_start, split_message

_CHUNK = 1 << 20
_LONG_HEADER = 300_000
LOOKAHEAD = 4096  # how much must follow a "From " line to tell whether a message starts there

_TRANSPORT_NAMES = "received|return-path|delivered-to|message-id|mime-version|dkim-signature|x-mozilla-status"
_TRANSPORT_FIELDS = frozenset(_TRANSPORT_NAMES.split("|"))
_TRANSPORT_LINE = re.compile(f"(?i:{_TRANSPORT_NAMES}):".encode())
_LETTER_FIELDS = frozenset(["from", "to", "cc", "subject", "date", "reply-to", "sender", "content-type"])
_FIELD_LINE = re.compile(rb"[A-Za-z][\w.-]*+ ?:")
# "From sender Thu Jan  1 00:00:00 2026" in any spelling, with no date, or, as Thunderbird writes it, bare.
_SEPARATOR = re.compile(
    rb"From (?:.{0,300}(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? .{4,20} \d?\d:\d\d.{0,40}"
    rb"|[^\s@]*@\S*|-|MAILER-DAEMON)? *\r?\n"
)
_QUOTED_FROM = re.compile(rb"\n>(>*+From )")
_FOLDER_DATA = b"\nSubject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA"


def is_mail(head: bytes) -> bool:
    """Whether a file that starts with these bytes is a message or an mbox."""
    if has_old_mac_lines(head):
        head = head.replace(b"\r", b"\n")
    start = header_start(head)
    if _TRANSPORT_LINE.match(head, start):
        return True
    if not _FIELD_LINE.match(head, start):
        return False
    names = split_message(head)[0].keys()
    enveloped = _SEPARATOR.match(head) is not None
    return not _TRANSPORT_FIELDS.isdisjoint(names) or len(_LETTER_FIELDS & names) + enveloped >= 2


def has_fields(raw: bytes) -> bool:
    """Whether bytes that are said to be a message could be one: they have some field that mail has."""
    if _TRANSPORT_LINE.match(raw, header_start(raw)):
        return True
    names = split_message(raw[:_LONG_HEADER])[0].keys()
    return not (_LETTER_FIELDS.isdisjoint(names) and _TRANSPORT_FIELDS.isdisjoint(names))


def is_maildir(path: str | os.PathLike[str]) -> bool:
    """Whether a folder is a Maildir. Archives drop empty folders, so `cur` or `new` may be missing."""
    folder = Path(path)
    if (folder / "cur").is_dir():
        return True
    if not (folder / "new").is_dir():
        return False
    # "new" is also a likely name for a label.
    return all(
        entry.name in {"new", "tmp"} or entry.name[0] == "." for entry in folder.iterdir() if entry.is_dir()
    )


def numbered_messages(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each message as it was sent, under its number in the mbox, or under 0 if it is alone."""
    for number, (raw, last) in enumerate(_messages(stream), 1):
        if not raw or raw.isspace():
            continue
        if number == 1 and _is_folder_data(raw):
            continue
        if raw.startswith(b"From "):
            raw = _QUOTED_FROM.sub(rb"\n\1", raw)
        yield 0 if last and number == 1 else number, raw


def _is_folder_data(raw: bytes) -> bool:
    """Whether this is the note that IMAP servers keep for themselves at the top of an mbox."""
    return _FOLDER_DATA in raw[:LOOKAHEAD] and "x-imap" in split_message(raw)[0]


def _messages(stream: BinaryIO) -> Iterator[tuple[bytes, bool]]:
    """Each raw message, and whether it is the last. Only a file that starts with a "From " line is split."""
    chunks = _chunks(stream)
    buffer = bytearray(next(chunks, b""))
    is_mbox = header_start(bytes(buffer[:LOOKAHEAD])) > len("\ufeff".encode())
    position = 0
    for chunk in itertools.chain(chunks, [b""]):
        buffer += chunk
        limit = max(len(buffer) - LOOKAHEAD, 0) if chunk else len(buffer)
        while is_mbox and (position := buffer.find(b"\nFrom ", position, limit) + 1):
            if _starts_message(buffer, position):
                yield bytes(buffer[:position]), False
                del buffer[:position]
                limit, position = max(limit - position, 0), 0
        position = max(limit - len(b"\nFrom "), 0)
    yield bytes(buffer), True


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    chunk = stream.read(_CHUNK)
    old_mac = has_old_mac_lines(chunk)
    while chunk:
        yield chunk.replace(b"\r", b"\n") if old_mac else chunk
        chunk = stream.read(_CHUNK)


def _starts_message(buffer: bytearray, position: int) -> bool:
    """Many programs do not quote "From " in a body, so the line alone proves nothing: headers must follow."""
    if not _SEPARATOR.match(buffer, position):
        return False
    return is_mail(bytes(buffer[position : position + LOOKAHEAD]).partition(b"\nFrom ")[0])
