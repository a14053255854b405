"""The wire format of SpamAssassin's spamd protocol: reading one request and wording one reply."""

import re
import zlib
from enum import IntEnum
from io import BufferedIOBase
from typing import NamedTuple

MAX_MESSAGE_BYTES = 256 * 2**20  # the most that spamc will send
_MAX_LINE_BYTES = 4096
_MAX_HEADERS = 100
_CHUNK = 2**16

COMMANDS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "PING", "SKIP", "TELL")
_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})")


class Status(IntEnum):
    """The codes of sysexits.h that replies use."""

    EX_USAGE = 64
    EX_DATAERR = 65
    EX_UNAVAILABLE = 69
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77


class Refusal(Exception):
    """A request that gets an error line. The client then keeps the mail as it was."""

    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(cause)
        self.status = status

    def reply(self) -> bytes:
        # spamc reads at most a short line, and no header, after an error.
        cause = str(self).encode("unicode_escape").decode()[:200]
        return f"SPAMD/1.5 {self.status.value} {self.status.name} {cause}\r\n".encode()


class Request(NamedTuple):
    command: str
    version: tuple[int, int]
    headers: dict[str, str]  # under lower-case names
    message: bytes


def read_request(stream: BufferedIOBase) -> Request | None:
    """The request on a connection, or None if the client only looked whether anyone listens."""
    if not (line := stream.readline(_MAX_LINE_BYTES)):
        return None
    found = _REQUEST_LINE.fullmatch(line.decode("latin-1").strip())
    if not found or found[1] not in COMMANDS:
        raise Refusal(Status.EX_PROTOCOL, "the first line is not a spamd command, such as 'CHECK SPAMC/1.5'")
    command, version = found[1], (int(found[2]), int(found[3]))
    bodiless = command in ("PING", "SKIP")
    has_headers = version >= ((1, 5) if bodiless else (1, 1))
    headers = _read_headers(stream) if has_headers else {}
    return Request(command, version, headers, b"" if bodiless else _read_message(stream, headers))


def reply(headers: list[str], body: bytes = b"") -> bytes:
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
            raise Refusal(Status.EX_PROTOCOL, "a request header is malformed or too long")
        headers[name.strip().lower()] = value.strip()
    raise Refusal(Status.EX_PROTOCOL, f"more than {_MAX_HEADERS} request headers")


def _read_message(stream: BufferedIOBase, headers: dict[str, str]) -> bytes:
    length = headers.get("content-length")
    if length is not None and not re.fullmatch("[0-9]{1,18}", length):
        raise Refusal(Status.EX_PROTOCOL, "Content-length is not a number")
    left = MAX_MESSAGE_BYTES + 1 if length is None else _within_limit(int(length))
    chunks = []  # memory follows what the client sends, not what it announces
    while left and (chunk := stream.read(min(left, _CHUNK))):
        chunks.append(chunk)
        left -= len(chunk)
    if left and length is not None:
        raise Refusal(Status.EX_PROTOCOL, f"the message ended {left} bytes short of its Content-length")
    message = b"".join(chunks)
    if "compress" in headers:
        message = _decompress(message, headers["compress"])
    _within_limit(len(message))
    return message


def _decompress(message: bytes, method: str) -> bytes:
    if method != "zlib":
        raise Refusal(Status.EX_PROTOCOL, "Compress must be zlib")
    inflater = zlib.decompressobj()
    try:
        message = inflater.decompress(message, MAX_MESSAGE_BYTES + 1)
    except zlib.error as error:
        raise Refusal(Status.EX_DATAERR, f"the compressed message is damaged: {error}") from error
    _within_limit(len(message))
    if not inflater.eof:
        raise Refusal(Status.EX_DATAERR, "the compressed message is cut short")
    return message


def _within_limit(length: int) -> int:
    if length > MAX_MESSAGE_BYTES:
        raise Refusal(Status.EX_DATAERR, f"the message is larger than {MAX_MESSAGE_BYTES} bytes")
    return length
