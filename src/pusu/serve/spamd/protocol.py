"""The wire format of SpamAssassin's spamd protocol: reading one request and wording one reply."""

import re
import threading
import zlib
from contextlib import ExitStack
from enum import IntEnum
from io import BufferedIOBase
from typing import NamedTuple

MAX_MESSAGE_BYTES = 256 * 2**20  # the most that spamc will send
MAX_UNPACKED_BYTES = 32 * 2**20
MAX_USER_LENGTH = 254  # as for a mail address
_FREELY_UNPACKED_BYTES = 2**19
_UNPACKING_WAIT_SECONDS = 20
_MAX_LINE_BYTES = 4096
_MAX_HEADERS = 100
_CHUNK = 2**16

COMMANDS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "PING", "SKIP", "TELL")
_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})")

_large_unpacking = threading.Lock()


class ExitCode(IntEnum):
    """The codes of sysexits.h that replies use."""

    EX_USAGE = 64
    EX_DATAERR = 65
    EX_UNAVAILABLE = 69
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77


class Refusal(Exception):
    """A request that gets an error line. The client then keeps the mail as it was."""

    def __init__(self, status: ExitCode, cause: str) -> None:
        super().__init__(cause)
        self.status = status

    def reply(self) -> bytes:
        """The error line."""
        # spamc reads at most a short line, and no header, after an error.
        cause = str(self).encode("unicode_escape").decode()[:200]
        return f"SPAMD/1.5 {self.status.value} {self.status.name} {cause}\r\n".encode()


class Request(NamedTuple):
    """One request, with its message unpacked."""

    command: str
    version: tuple[int, int]
    headers: dict[str, str]  # under lower-case names
    message: bytes

    @property
    def user(self) -> str:
        """The name that the client gives, in lower case; "" if it gives none that could be anyone's."""
        name = self.headers.get("user", "").encode("latin-1").decode(errors="surrogateescape").lower()
        return name if name.isprintable() and len(name) <= MAX_USER_LENGTH else ""


def read_request(stream: BufferedIOBase, held: ExitStack) -> Request | None:
    """The request on a connection, or None if the client only looked whether anyone listens.

    Close `held` once the request's message is no longer needed.
    """
    if not (line := stream.readline(_MAX_LINE_BYTES)):
        return None
    found = _REQUEST_LINE.fullmatch(line.decode("latin-1").strip())
    if not found or found[1] not in COMMANDS:
        raise Refusal(
            ExitCode.EX_PROTOCOL, "the first line is not a spamd command, such as 'CHECK SPAMC/1.5'"
        )
    command, version = found[1], (int(found[2]), int(found[3]))
    bodiless = command in ("PING", "SKIP")
    has_headers = version >= ((1, 5) if bodiless else (1, 1))
    headers = _read_headers(stream) if has_headers else {}
    return Request(command, version, headers, b"" if bodiless else _read_message(stream, headers, held))


def reply(headers: list[str], body: bytes = b"") -> bytes:
    """A reply that reports success."""
    # 1.1 is what spamd itself answers, whatever the client's version.
    return "\r\n".join(["SPAMD/1.1 0 EX_OK", *headers, "", ""]).encode() + body


def _read_headers(stream: BufferedIOBase) -> dict[str, str]:
    headers: dict[str, str] = {}
    for _ in range(_MAX_HEADERS):
        line = stream.readline(_MAX_LINE_BYTES).decode("latin-1")
        if not line.strip():
            return headers
        name, colon, value = line.partition(":")
        if not colon or not line.endswith("\n"):
            raise Refusal(ExitCode.EX_PROTOCOL, "a request header is malformed or too long")
        headers[name.strip().lower()] = value.strip(" \t\r\n")
    raise Refusal(ExitCode.EX_PROTOCOL, f"more than {_MAX_HEADERS} request headers")


def _read_message(stream: BufferedIOBase, headers: dict[str, str], held: ExitStack) -> bytes:
    length = headers.get("content-length")
    if length is not None and not re.fullmatch("[0-9]{1,18}", length):
        raise Refusal(ExitCode.EX_PROTOCOL, "Content-length is not a number")
    left = MAX_MESSAGE_BYTES + 1 if length is None else _within_limit(int(length))
    chunks = []  # memory follows what the client sends, not what it announces
    while left and (chunk := stream.read(min(left, _CHUNK))):
        chunks.append(chunk)
        left -= len(chunk)
    if left and length is not None:
        raise Refusal(ExitCode.EX_PROTOCOL, f"the message ended {left} bytes short of its Content-length")
    message = b"".join(chunks)
    _within_limit(len(message))
    return _decompress(message, headers["compress"], held) if "compress" in headers else message


def _decompress(packed: bytes, method: str, held: ExitStack) -> bytes:
    """A small request can unpack to a large mail, so only one at a time may, until its reply is sent."""
    if method != "zlib":
        raise Refusal(ExitCode.EX_PROTOCOL, "Compress must be zlib")
    inflater = zlib.decompressobj()
    try:
        message = inflater.decompress(packed, _FREELY_UNPACKED_BYTES)
        if len(message) == _FREELY_UNPACKED_BYTES and not inflater.eof:
            if not _large_unpacking.acquire(timeout=_UNPACKING_WAIT_SECONDS):
                raise Refusal(ExitCode.EX_TEMPFAIL, "too many large compressed messages at once")
            held.callback(_large_unpacking.release)
            message += inflater.decompress(inflater.unconsumed_tail, MAX_UNPACKED_BYTES + 1 - len(message))
    except zlib.error as error:
        raise Refusal(ExitCode.EX_DATAERR, f"the compressed message is damaged: {error}") from error
    if len(message) > MAX_UNPACKED_BYTES:
        raise Refusal(
            ExitCode.EX_DATAERR,
            f"the message unpacks to over {MAX_UNPACKED_BYTES} bytes; send it uncompressed",
        )
    if not inflater.eof:
        raise Refusal(ExitCode.EX_DATAERR, "the compressed message is cut short")
    return message


def _within_limit(length: int) -> int:
    if length > MAX_MESSAGE_BYTES:
        raise Refusal(ExitCode.EX_DATAERR, f"the message is larger than {MAX_MESSAGE_BYTES} bytes")
    return length
