"""Listening on a port and running the application until SIGTERM or Ctrl-C."""

import ctypes
import gc
import ipaddress
import logging
import platform
import signal
import socket
import sys
from collections.abc import Callable

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from pusu.errors import PusuError

_SECONDS_TO_FINISH = 30
_MAX_HEAD = 2**20
_M_MMAP_THRESHOLD = -3  # from malloc.h


class _BoundedProtocol(HttpToolsProtocol):
    """uvicorn's quick HTTP parser would hold a request's headers however large they grew."""

    _head_size: int | None = None  # None outside a request's head

    def on_message_begin(self) -> None:
        self._head_size = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_size = None
        super().on_headers_complete()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._head_size is not None and not self.transport.is_closing():
            self._head_size += len(data)
            if self._head_size > _MAX_HEAD:
                self.send_400_response(f"The headers are over the limit of {_MAX_HEAD:,} bytes.")


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        bound = socket.create_server(address[:2], family=family, backlog=2048)
        # asyncio sends without Nagle's delay only on a socket that names its protocol.
        return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())
    except (OSError, UnicodeError) as error:
        raise PusuError(
            f"cannot listen on {host} port {port}: {getattr(error, 'strerror', error)}"
        ) from error


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def run(app: ASGIApp, listener: socket.socket, ready: Callable[[], None]) -> None:
    """Serve until told to stop, then finish the requests in flight and return."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    config = uvicorn.Config(
        app,
        access_log=False,  # paths and queries hold ids and the moderator's searches
        log_config=None,
        http=_BoundedProtocol,
        loop="asyncio",  # uvloop accepts one connection a turn, so under load a burst of them waits long
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again when it is done, which would otherwise kill us before we tidy up.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    _tune_process()
    ready()
    server.run([listener])


def _tune_process() -> None:
    # The event loop gives up the GIL at each socket call, and by default waits 5 ms for a busy thread
    # to hand it back: with 64 connections that alone is a stall of a third of a second.
    sys.setswitchinterval(0.0002)
    gc.freeze()  # full collections then skip everything that was loaded at the start
    # Left to itself, glibc learns to keep blocks as large as a retuning's, and memory climbs with each one.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2**20)
