"""Mail on disk: telling a message, an mbox and a Maildir from other files, and reading them."""

import io
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, TypeAlias

from pusu.errors import InputError
from pusu.features.items import Document
from pusu.mail.headers import has_old_mac_lines, header_start, split_message
from pusu.sources.example import Example
from pusu.sources.formats.mail_workers import in_parallel

_Parsed: TypeAlias = tuple[Document, str]  # with the fingerprint

_CHUNK = 1 << 20
_LOOKAHEAD = 4096  # how much must follow a "From " line to tell whether a message starts there

_TRANSPORT_NAMES = "received|return-path|delivered-to|message-id|mime-version|dkim-signature|x-mozilla-status"
_TRANSPORT_FIELDS = frozenset(_TRANSPORT_NAMES.split("|"))
_TRANSPORT_LINE = re.compile(f"(?i:{_TRANSPORT_NAMES}):".encode())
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
    messages = in_parallel(_parse_numbered, _numbered(stream), lambda message: len(message[1]))
    for (number, _), parsed in messages:
        yield _example(parsed, f"{place}#{number}" if number else place)


def read_messages(paths: Sequence[str]) -> Iterator[Example | None]:
    """The quick way through a folder of raw mail: each file's message, or None if it is anything else."""
    if not paths or _parse_lone_message(paths[0]) is None:
        return itertools.repeat(None, len(paths))
    return (parsed and _example(parsed, path) for path, parsed in in_parallel(_parse_lone_message, paths))


def read_maildir(path: str | os.PathLike[str]) -> Iterator[Example]:
    """The messages in `new` and `cur`; not those in `tmp`, nor in subfolders such as `.Junk`."""
    folder = Path(path)
    source = str(folder.resolve())
    seen: set[str] = set()
    # A mail program may rename files meanwhile, to set flags or move them to `cur`: then look there again.
    pending = ["new", "cur"]
    while pending:
        unseen = [file for file in _files(folder / pending.pop(0)) if _unique_name(file) not in seen]
        for file, parsed in in_parallel(_parse_file, unseen):
            if parsed is None:
                pending = ["cur"]
            else:
                seen.add(_unique_name(file))
                yield _example(parsed, file, source)


def _unique_name(file: str) -> str:
    """A Maildir file's name without its flags."""
    return file.rpartition(os.sep)[2].partition(":")[0]


def _files(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.path for entry in entries if entry.name[0] != "." and entry.is_file())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from error


def _parse_file(file: str) -> _Parsed | None:
    try:
        with io.FileIO(file) as stream:
            return _parse(stream.readall())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error


def _parse_lone_message(file: str) -> _Parsed | None:
    try:
        with io.FileIO(file) as stream:
            if not 0 < os.fstat(stream.fileno()).st_size <= _CHUNK:
                return None
            raw = stream.readall()
    except OSError:
        return None
    if not is_mail(raw[:_LOOKAHEAD]):
        return None
    messages = list(_numbered(io.BytesIO(raw)))
    return _parse(messages[0][1]) if len(messages) == 1 and messages[0][0] == 0 else None


def _parse(raw: bytes) -> _Parsed:
    from pusu.mail.message import parse_with_fingerprint  # not before it is clear that there is mail

    return parse_with_fingerprint(raw)


def _parse_numbered(message: tuple[int, bytes]) -> _Parsed:
    return _parse(message[1])


def _example(parsed: _Parsed, place: str, source: str = "") -> Example:
    return Example(parsed[0], id=place, place=place, key=parsed[1], source=source)


def _numbered(stream: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Each message as it was sent, under its number in the mbox, or under 0 if it is alone."""
    for number, (raw, last) in enumerate(_messages(stream), 1):
        if not raw or raw.isspace():
            continue
        if _THUNDERBIRD_DELETED.match(raw) or (number == 1 and _is_folder_data(raw)):
            continue
        if raw.startswith(b"From "):
            raw = _QUOTED_FROM.sub(rb"\n\1", raw)
        yield 0 if last and number == 1 else number, raw


def _is_folder_data(raw: bytes) -> bool:
    """Whether this is the note that IMAP servers keep for themselves at the top of an mbox."""
    return _FOLDER_DATA in raw[:_LOOKAHEAD] and "x-imap" in split_message(raw)[0]


def _messages(stream: BinaryIO) -> Iterator[tuple[bytes, bool]]:
    """Each raw message, and whether it is the last. Only a file that starts with a "From " line is split."""
    chunks = _chunks(stream)
    buffer = bytearray(next(chunks, b""))
    is_mbox = header_start(bytes(buffer[:_LOOKAHEAD])) > len("\ufeff".encode())
    position = 0
    for chunk in itertools.chain(chunks, [b""]):
        buffer += chunk
        limit = max(len(buffer) - _LOOKAHEAD, 0) if chunk else len(buffer)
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
    return is_mail(bytes(buffer[position : position + _LOOKAHEAD]).partition(b"\nFrom ")[0])
