"""Who may do what: the moderator's token, the site's key, and callers on this machine.

Keys travel only in the Authorization header and no answer allows other origins, so another web site in the
moderator's browser has neither a key to send nor a way to read.
"""

import enum
import functools
import ipaddress
import os
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from starlette.exceptions import HTTPException

from pusu.atomic import replacing
from pusu.errors import OptionError

_KEY = re.compile(r"[!-~]+")
_PROXY_HEADERS = frozenset([b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-real-ip"])


class Role(enum.IntEnum):
    """Each role may do all that those before it may."""

    ANYONE = 0
    LOCAL = 1
    SITE = 2
    MODERATOR = 3


@dataclass(frozen=True, repr=False)
class Access:
    token: str | None
    site_key: str | None
    on_loopback: bool

    def check(self, needed: Role, headers: Mapping[bytes, bytes]) -> None:
        """Raise a 401 or 403 unless the request has the role."""
        if needed is Role.ANYONE:
            return
        if b"authorization" in headers:
            role = self._role_of(headers[b"authorization"])
            if role >= needed:
                return
            if role is Role.SITE:
                raise HTTPException(403, "this needs the moderator's token, not the site's key")
        if needed is Role.LOCAL and self.on_loopback and _is_direct(headers):
            if headers.get(b"origin") not in (None, b"http://" + headers[b"host"]):
                raise HTTPException(403, "requests from other web sites are refused")
            return
        key = "the moderator's token" if needed is Role.MODERATOR else "the site's key"
        raise HTTPException(401, f"send {key} as 'Authorization: Bearer KEY'", {"WWW-Authenticate": "Bearer"})

    def _role_of(self, authorization: bytes) -> Role:
        scheme, _, given = authorization.partition(b" ")
        if scheme.lower() == b"bearer":
            for key, role in ((self.token, Role.MODERATOR), (self.site_key, Role.SITE)):
                if key and secrets.compare_digest(given.strip(), key.encode()):
                    return role
        return Role.ANYONE


def find_keys(folder: Path | None, on_loopback: bool) -> Access:
    """Take the keys from the environment, or else from a filter's folder, where they are made if need be."""
    token = _key("PUSU_TOKEN", folder and folder / "token")
    site_key = _key("PUSU_SITE_KEY", folder and folder / "site-key")
    if not (token or site_key or on_loopback):
        raise OptionError("set PUSU_SITE_KEY to serve a model file on an address other than loopback")
    if token and token == site_key:
        raise OptionError("the moderator's token and the site's key must differ")
    return Access(token, site_key, on_loopback)


def _key(variable: str, file: Path | None) -> str | None:
    key, source = os.environ.get(variable, "").strip(), variable
    if not key:
        if file is None:
            return None
        if not file.exists():
            with replacing(file, mode=0o600) as stream:
                stream.write(f"{secrets.token_urlsafe(32)}\n".encode())
        key, source = file.read_text("utf-8-sig", "replace").strip(), str(file)
    if not _KEY.fullmatch(key):
        raise OptionError(f"{source} must hold one key, in ASCII and without spaces")
    return key


def _is_direct(headers: Mapping[bytes, bytes]) -> bool:
    """False for a request that a proxy passed on, or one to a public name that resolves to loopback."""
    return _names_loopback(headers.get(b"host", b"")) and _PROXY_HEADERS.isdisjoint(headers)


@functools.lru_cache(maxsize=16)
def _names_loopback(host: bytes) -> bool:
    try:
        name = urlsplit(f"//{host.decode()}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False
