"""One IMAP account: signing in over verified TLS, finding its folders, and the few commands that pusu sends.

Mail is only ever read with PEEK, in a folder opened read-only, and moved with MOVE. Where a server lacks
that, the one flag that is ever stored is \\Deleted, on a mail that the server has just copied to Junk.
"""

import hashlib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from pusu import __version__
from pusu.errors import InputError, PusuError, require

Role: TypeAlias = Literal["inbox", "kept", "sent", "junk", "trash"]

INBOX = "INBOX"
NEWEST = 5_000  # mails of each folder that are watched. A mail that is moved into a folder is its newest.
MAX_MAIL_BYTES = 32_000_000  # of a larger mail, only this much is fetched
_BATCH_BYTES = 16_000_000
_BATCH_MAILS = 200
_PATIENCE = 120  # seconds to wait for the server
_NOT_MARKED_AS_JUNK = ("UNKEYWORD", "$Junk", "UNKEYWORD", "Junk")  # as mail programs mark it
_IDENTITY = "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID DATE FROM SUBJECT RECEIVED)]"


class ConnectionLostError(PusuError):
    """The server could not be reached, or stopped answering. Trying again may help."""


@dataclass(frozen=True)
class Login:
    """Where an account is, and how to sign in. `junk`, `sent` and `kept` name folders."""

    host: str
    user: str
    password: str = field(repr=False)
    port: int | None = None
    starttls: bool = False
    ca_file: str | None = None
    junk: str | None = None
    sent: str | None = None
    kept: Sequence[str] = ()
    authserv_ids: Sequence[str] = ()  # the names under which its server writes Authentication-Results

    @property
    def name(self) -> str:
        """The account's name, in logs and as the source of its lessons."""
        return f"imap:{self.user}@{self.host}".lower()


class Message(NamedTuple):
    """A mail where it now lies. `mail` is its identity, which stays the same when it is moved."""

    mail: str
    folder: str
    role: Role
    validity: int
    uid: int
    size: int
    is_read: bool  # and not marked as junk


class Account:
    """A connection to an account. Use it in a `with` block."""

    def __init__(self, login: Login) -> None:
        self.login = login
        self._imap = require("imapclient", "imap", "pusu imap")
        self._client: Any = None
        self.folders: dict[str, Role] = {}
        self.junk = ""
        # Each message's identity and size, by folder, UIDVALIDITY and UID, so that it is fetched once.
        self._known: dict[tuple[str, int], dict[int, tuple[str, int]]] = {}

    def __enter__(self) -> "Account":
        try:
            with self._explained():
                self._sign_in()
                self._find_folders()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._client is not None:
            # LOGOUT would wait for a server that may be gone, and CLOSE would expunge.
            with suppress(OSError):
                self._client.shutdown()
            self._client = None

    def messages(self) -> list[Message]:
        """The newest messages of each watched folder, less those flagged as deleted."""
        with self._explained():
            return [message for folder in self.folders for message in self._list(folder)]

    def contents(self, messages: Sequence[Message]) -> Iterator[list[tuple[Message, bytes]]]:
        """The messages with their bytes, a batch at a time. Those that have gone meanwhile are left out."""
        for batch in _batches(messages):
            with self._explained():
                if self._open(batch[0].folder)[0] != batch[0].validity:
                    continue
                found = self._client.fetch([one.uid for one in batch], [f"BODY.PEEK[]<0.{MAX_MAIL_BYTES}>"])
            bodies = ((message, _body(found.get(message.uid, {}))) for message in batch)
            yield [(message, body) for message, body in bodies if body is not None]

    def move_to_junk(self, message: Message) -> bool:
        """Move a message, unless its UID has lost its meaning. Returns whether the server was asked to."""
        with self._explained():
            opened = self._client.select_folder(message.folder)
            if opened[b"UIDVALIDITY"] != message.validity:
                return False
            if self._client.has_capability("MOVE"):
                self._client.move([message.uid], self.junk)
            elif b"\\Deleted" in opened.get(b"PERMANENTFLAGS", [b"\\Deleted"]):
                self._move_by_copying(message.uid)
            else:
                raise InputError(f"{self.login.host} lets no mail be moved out of {message.folder}")
        return True

    def _move_by_copying(self, uid: int) -> None:
        """What MOVE stands for (RFC 6851). A copy that fails raises, and so leaves the mail where it is."""
        self._client.copy([uid], self.junk)
        self._client.delete_messages([uid], silent=True)
        if self._client.has_capability("UIDPLUS"):  # a plain EXPUNGE would take the user's deleted mail too
            self._client.uid_expunge([uid])

    def wait(self, seconds: float, newest_uid: int) -> bool:
        """Wait until the inbox changes, or for some seconds. Returns False if the server cannot do that."""
        with self._explained():
            if not self._client.has_capability("IDLE"):
                return False
            opened = self._client.select_folder(INBOX, readonly=True)
            if opened[b"EXISTS"] and max(self._client.search(["*", "UNDELETED"]), default=0) > newest_uid:
                return True  # it came while the last ones were being judged
            self._client.idle()
            self._client.idle_check(seconds)
            self._client.idle_done()
        return True

    def _sign_in(self) -> None:
        login = self.login
        try:
            context = ssl.create_default_context(cafile=login.ca_file)
        except OSError as error:
            raise InputError(f"cannot read the certificates in {login.ca_file}: {error}") from None
        self._client = client = self._imap.IMAPClient(
            login.host, login.port, ssl=not login.starttls, ssl_context=context, timeout=_PATIENCE
        )
        client.normalise_times = False  # or a mail's identity would depend on this machine's time zone
        if login.starttls:
            client.starttls(context)
        if (login.user + login.password).isascii():
            client.login(login.user, login.password)
        else:
            client.plain_login(login.user, login.password)
        if client.has_capability("ID"):  # NetEase's servers open no folder for a client without a name
            client.id_({"name": "pusu", "version": __version__})

    def _find_folders(self) -> None:
        login = self.login
        listed = {
            str(name): {flag.decode().lower() for flag in flags}
            for flags, _, name in self._client.list_folders()
        }
        listed = {
            name: flags for name, flags in listed.items() if not flags & {"\\noselect", "\\nonexistent"}
        }
        names = ", ".join(sorted(listed))
        for name in filter(None, [login.junk, login.sent, *login.kept]):
            if name not in listed:
                raise InputError(f"{login.name} has no folder '{name}'. Its folders are: {names}")

        def flagged(flag: str, named: str | None = None) -> list[str]:
            return [named] if named else [name for name, flags in listed.items() if flag in flags]

        junk = flagged("\\junk", login.junk)
        if not junk or junk[0].upper() == INBOX:
            raise InputError(
                f"{login.name} marks no folder as its junk; name one with --junk. It has: {names}"
            )
        if both := set(junk).intersection([login.sent, *login.kept]):
            raise InputError(f"'{both.pop()}' is the junk folder of {login.name}, and cannot hold good mail")
        self.junk = junk[0]
        # Other folders are not watched: one may be a trash folder under any name, and full of read spam.
        self.folders = dict.fromkeys(flagged("\\trash"), "trash")
        self.folders.update(dict.fromkeys([*flagged("\\archive"), *login.kept], "kept"))
        self.folders.update(dict.fromkeys(flagged("\\sent", login.sent), "sent"))
        self.folders.update(dict.fromkeys(junk, "junk"))
        self.folders[INBOX] = "inbox"

    def _open(self, folder: str) -> tuple[int, int]:
        """Returns the folder's UIDVALIDITY, and how many messages it has."""
        opened = self._client.select_folder(folder, readonly=True)
        return opened[b"UIDVALIDITY"], opened[b"EXISTS"]

    def _list(self, folder: str) -> list[Message]:
        validity, count = self._open(folder)
        if not count:
            return []
        newest = f"{max(count - NEWEST + 1, 1)}:*"
        uids = self._client.search([newest, "UNDELETED"])
        read = set(self._client.search([newest, "SEEN", *_NOT_MARKED_AS_JUNK]))
        before = self._known.get((folder, validity), {})
        known = {uid: before[uid] for uid in uids if uid in before}
        new = [uid for uid in uids if uid not in known]
        for start in range(0, len(new), _BATCH_MAILS):
            found = self._client.fetch(
                new[start : start + _BATCH_MAILS], ["INTERNALDATE", "RFC822.SIZE", _IDENTITY]
            )
            known.update({uid: _identify(data) for uid, data in found.items() if b"RFC822.SIZE" in data})
        self._known[folder, validity] = known
        role = self.folders[folder]
        return [
            Message(mail, folder, role, validity, uid, size, uid in read)
            for uid, (mail, size) in sorted(known.items())
        ]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        errors, host = self._imap.exceptions, self.login.host
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            raise InputError(
                f"the certificate of {host} cannot be trusted ({error.verify_message}), so no password was "
                "sent. If it is your own server, give its certificate with --ca-file"
            ) from None
        except errors.LoginError as error:
            answer = str(error).removeprefix("b'").rstrip("'.")  # imaplib gives the repr of its bytes
            raise InputError(
                f"{host} refused to sign in {self.login.user}: {answer}. Many providers want an app password"
            ) from None
        except errors.CapabilityError as error:
            raise InputError(f"cannot use {host}: {error}") from None
        except ssl.SSLError as error:
            advice = "" if self._client else ". If this port is not one for TLS, such as 143, add --starttls"
            raise ConnectionLostError(f"TLS with {host} failed: {error.reason or error}{advice}") from None
        except (OSError, errors.IMAPClientError) as error:
            raise ConnectionLostError(f"{host}: {getattr(error, 'strerror', None) or error}") from None


def _body(data: dict[bytes, Any]) -> bytes | None:
    """What was fetched as BODY[...], which servers spell in several ways."""
    return next((value for key, value in data.items() if key.startswith(b"BODY[")), None)


def _identify(data: dict[bytes, Any]) -> tuple[str, int]:
    """Its identity and size. Without its time of arrival, a spam sent again would seem to be rescued."""
    arrival = data.get(b"INTERNALDATE")
    written = b"%d " % (arrival.timestamp() if arrival else 0) + b"".join((_body(data) or b"").split())
    return hashlib.sha256(written).hexdigest()[:24], min(data[b"RFC822.SIZE"], MAX_MAIL_BYTES)


def _batches(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """Runs of messages from one folder that are small enough to fetch together."""
    batch: list[Message] = []
    size = 0
    for message in sorted(messages, key=lambda message: (message.folder, message.uid)):
        is_full = len(batch) == _BATCH_MAILS or size + message.size > _BATCH_BYTES
        if batch and (is_full or message.folder != batch[0].folder):
            yield batch
            batch, size = [], 0
        batch.append(message)
        size += message.size
    if batch:
        yield batch
