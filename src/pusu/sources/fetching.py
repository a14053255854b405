"""Fetching an http(s) address within a time and a size limit, with failures put in plain words."""

import re
import threading
from concurrent.futures import Future
from email.message import Message

import requests

import pusu
from pusu.errors import InputError

TIMEOUT_SECONDS = 30.0
MAX_REDIRECTS = 10
HEADERS = {
    "User-Agent": f"pusu/{pusu.__version__} (feed reader)",
    "Accept": "application/rss+xml, application/atom+xml, application/xml;q=0.9, */*;q=0.5",
}
_ADVICE = {
    401: "it wants a user name and password",
    403: "it refuses this request; some sites block all programs, so save the feed from a browser",
    404: "there is nothing at this address",
    407: "the proxy wants a user name and password",
    429: "it asks to be fetched less often",
}


def without_password(url: str) -> str:
    """An address as it may be shown or stored."""
    return re.sub(r"(?<=://)[^/?#]*@", "", url, count=1)


def fetch(url: str, max_bytes: int) -> tuple[bytes, str | None]:
    """The body, and the character set if the server names one."""
    outcome: Future[tuple[bytes, str | None]] = Future()

    def work() -> None:
        try:
            outcome.set_result(_download(url, max_bytes))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's time-out starts anew with every byte, so only a thread can limit a server that trickles.
    threading.Thread(target=work, daemon=True).start()
    try:
        return outcome.result(TIMEOUT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot fetch {without_password(url)}: {_cause(error)}") from None


def _download(url: str, max_bytes: int) -> tuple[bytes, str | None]:
    with requests.Session() as session:
        session.max_redirects = MAX_REDIRECTS
        session.hooks["response"].append(_skip_redirect_body)
        with session.get(url, headers=HEADERS, stream=True, timeout=TIMEOUT_SECONDS) as response:
            if not response.ok:
                answer = f"the server answered HTTP {response.status_code} {response.reason}".rstrip()
                raise InputError(": ".join(filter(None, [answer, _ADVICE.get(response.status_code)])))
            body = bytearray()
            for chunk in response.iter_content(1 << 16):
                body += chunk
                if len(body) > max_bytes:
                    raise InputError(f"it is larger than the limit of {max_bytes / 10**6:g} MB")
    content_type = Message()
    content_type["Content-Type"] = response.headers.get("Content-Type", "")
    return bytes(body), content_type.get_content_charset()


def _skip_redirect_body(response: requests.Response, **_: object) -> None:
    """requests would read it whole, whatever its size."""
    if response.is_redirect:
        response.close()


def _cause(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, requests.TooManyRedirects):
        return f"it redirects more than {MAX_REDIRECTS} times"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the answer was cut off"
    if isinstance(error, requests.exceptions.InvalidURL):
        return "it is not a valid address"
    root = error
    while (deeper := root.__cause__ or root.__context__) is not None:
        root = deeper
    if isinstance(root, TimeoutError):
        return f"timed out after {TIMEOUT_SECONDS:g} seconds"
    reason = without_password(getattr(root, "strerror", None) or str(root))
    return f"the proxy failed: {reason}" if isinstance(error, requests.exceptions.ProxyError) else reason
