"""Mail on disk: telling a message, an mbox and a Maildir from other files, and reading them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pusu.errors import InputError
from pusu.sources.example import Example
from pusu.sources.mail_headers import header_start, split_message

_CHUNK = 1 << 20
_LOOKAHEAD = 4096  # how much must follow a "From " line to tell whether a message starts there

_TRANSPORT_FIELDS = frozenset(
    [
        "received",
        "return-path",
        "delivered-to",
        "message-id",
        "mime-version",
        "dkim-signature",
        "x-mozilla-status",
    ]
)
_TRANSPORT_LINE = re.compile(b"(?i:%s):" % "|".join(sorted(_TRANSPORT_FIELDS)).encode())
_LETTER_FIELDS = frozenset(["from", "to", "cc", "subject", "date", "reply-to", "sender", "content-type"])
_FIELD_LINE = re.compile(rb"[A-Za-z][\w.-]*+ ?:")
# "From sender Thu Jan  1 00:00:00 2026", in any of its spellings, or with an address and no date.
_SEPARATOR = re.compile(
    rb"From (?:.{0,300}(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? .{4,20} \d?\d:\d\d.{0,40}"
    rb"|[^\s@]*@\S*|-|MAILER-DAEMON) *\r?\n"
)
_QUOTED_FROM = re.compile(rb"\n>(>*+From )")
_THUNDERBIRD_DELETED = re.compile(
    rb"From - .*\n(?:X-(?:Account-Key|UIDL):.*\n)*X-Mozilla-Status: \w{3}[89a-f]"
)
_FOLDER_DATA = b"\nSubject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA"


def is_mail(head: bytes) -> bool:
    """Whether a file that starts with these bytes is a message or an mbox."""
    start = header_start(head)
    if _TRANSPORT_LINE.match(head, start):
        return True
    if not _FIELD_LINE.match(head, start):
        return False
    names = split_message(head)[0].keys()
    enveloped = _SEPARATOR.match(head) is not None
    return not _TRANSPORT_FIELDS.isdisjoint(names) or len(_LETTER_FIELDS & names) + enveloped >= 2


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


def read_mail(stream: BinaryIO, place: str) -> Iterator[Example]:
    """The message in a file, or each message of an mbox, where they are numbered `place#1`, `place#2`..."""
    for number, (raw, last) in enumerate(_messages(stream), 1):
        alone = last and number == 1
        if _THUNDERBIRD_DELETED.match(raw) or (number == 1 and _is_folder_data(raw)):
            continue
        if raw.startswith(b"From ") and b">From " in raw:
            raw = _QUOTED_FROM.sub(rb"\n\1", raw)
        yield _example(raw, place if alone else f"{place}#{number}")


def read_maildir(path: str | os.PathLike[str]) -> Iterator[Example]:
    """The messages in `new` and `cur`; not those in `tmp`, nor in subfolders such as `.Junk`."""
    folder = Path(path)
    source = str(folder.resolve())
    seen: set[str] = set()
    # A mail program may rename files meanwhile, to set flags or move them to `cur`: then look there again.
    pending = ["new", "cur"]
    while pending:
        for file in _files(folder / pending.pop(0)):
            if (name := file.name.partition(":")[0]) in seen:
                continue
            try:
                raw = file.read_bytes()
            except FileNotFoundError:
                pending = ["cur"]
                continue
            except OSError as error:
                raise InputError(f"cannot read {file}: {error.strerror}") from error
            seen.add(name)
            yield _example(raw, str(file), source)


def _files(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            names = sorted(entry.name for entry in entries if entry.name[0] != "." and entry.is_file())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error
    return [folder / name for name in names]


def _example(raw: bytes, place: str, source: str = "") -> Example:
    from pusu.sources.mail import parse_with_fingerprint

    document, key = parse_with_fingerprint(raw)
    return Example(item=document, label=None, id=place, place=place, key=key, source=source)


def _is_folder_data(raw: bytes) -> bool:
    """Whether this is the note that IMAP servers keep for themselves at the top of an mbox."""
    return _FOLDER_DATA in raw[:_LOOKAHEAD] and "x-imap" in split_message(raw)[0]


def _messages(stream: BinaryIO) -> Iterator[tuple[bytes, bool]]:
    """Each raw message, and whether it is the last. Only a file that starts with a "From " line is split."""
    buffer = bytearray(stream.read(_CHUNK))
    is_mbox = header_start(bytes(buffer[:_LOOKAHEAD])) > len("\ufeff".encode())
    position, more = 0, True
    while more:
        chunk = stream.read(_CHUNK)
        buffer += chunk
        more = bool(chunk)
        limit = max(len(buffer) - _LOOKAHEAD, 0) if more else len(buffer)
        while is_mbox and (position := buffer.find(b"\nFrom ", position, limit) + 1):
            # Many programs do not quote "From " in a body, so the line alone proves nothing.
            if _SEPARATOR.match(buffer, position) and is_mail(
                bytes(buffer[position : position + _LOOKAHEAD])
            ):
                yield bytes(buffer[:position]), False
                del buffer[:position]
                limit, position = limit - position, 0
        position = max(limit - len(b"\nFrom "), 0)
    yield bytes(buffer), True
