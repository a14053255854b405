"""Replacing a file all at once, so that a kill or a full disk leaves the old one whole."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pusu.errors import StorageError


@contextmanager
def replacing(path: str | os.PathLike[str], mode: int = 0o666) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes become `path` if the block ends well.

    A file that is replaced keeps its permissions; a new one gets `mode`, less the umask.
    """
    given = Path(path).expanduser()
    try:
        if given.exists() and not given.is_file():  # a device or a pipe is written to, never replaced
            with given.open("wb") as stream:
                yield stream
        else:
            yield from _write_beside(given.resolve(), mode)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror or error}") from error


def _write_beside(target: Path, mode: int) -> Iterator[BinaryIO]:
    draft = target.with_name(f".{target.name[:60]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
