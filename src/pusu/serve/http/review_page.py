"""The review page: the files of page/ as one document that can load and run nothing else."""

import base64
import hashlib
from importlib.resources import files

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from pusu.serve.http.access import Access, Role

_SHARED_SCRIPTS = ("chinese.js", "base.js", "outbox.js", "evidence.js")
_SECTION_SCRIPTS = ("cards.js", "tray.js", "lists.js", "try.js", "lessons.js", "status.js")
_SCRIPTS = (*_SHARED_SCRIPTS, *_SECTION_SCRIPTS, "main.js")


class ReviewPage:
    """The page, put together once, with a policy that allows only its own script and style."""

    def __init__(self, access: Access) -> None:
        self._access = access
        style, script = _read("style.css"), "\n".join(['"use strict";', *map(_read, _SCRIPTS)])
        self._html = (
            _read("index.html").replace("<style>", f"<style>{style}").replace("<script>", f"<script>{script}")
        )
        policy = (
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; img-src data:; "
            "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            "require-trusted-types-for 'script'"
        )
        self._headers = {
            "Content-Security-Policy": policy,
            "Cross-Origin-Opener-Policy": "same-origin",
            "X-Frame-Options": "DENY",
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "no-referrer",
            "Cache-Control": "no-store",
        }

    async def get(self, request: Request) -> HTMLResponse:
        """A browser cannot send a key with its first request, so a refusal carries the page too: it holds
        no data, and asks for the token."""
        try:
            self._access.check(Role.LOCAL, dict(request.headers.raw))
        except HTTPException as refusal:
            return HTMLResponse(self._html, refusal.status_code, {**self._headers, **(refusal.headers or {})})
        return HTMLResponse(self._html, headers=self._headers)


def _read(name: str) -> str:
    return (files("pusu.serve.http") / "page" / name).read_text("utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
