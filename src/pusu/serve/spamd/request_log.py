"""The server's log. One that is full or closed must never stop the mail, so a thread writes it."""

import contextlib
import os
import queue
import threading

from pusu.terminal import printable

_MOST_WAITING = 10_000  # lines; more are dropped
_STANDARD_ERROR = 2
_DRAIN_SECONDS = 1.0


class RequestLog:
    """Lines for standard error. Use it in a `with` block."""

    def __init__(self) -> None:
        self._lines: queue.Queue[bytes | None] = queue.Queue(_MOST_WAITING)
        self._writer = threading.Thread(target=self._write_lines, name="pusu log", daemon=True)

    def write(self, message: str) -> None:
        """Log one line, whatever characters the message holds."""
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(f"pusu serve: {printable(message)}\n".encode(errors="replace"))

    def __enter__(self) -> "RequestLog":
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(None)
        self._writer.join(_DRAIN_SECONDS)

    def _write_lines(self) -> None:
        while (line := self._lines.get()) is not None:
            with contextlib.suppress(OSError):
                os.write(_STANDARD_ERROR, line)
