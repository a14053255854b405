"""Replacing a file all at once, so that a kill or a full disk leaves the old one whole."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pusu.errors import StorageError

if sys.platform != "win32":
    import fcntl

DRAFT_SUFFIX = ".pusu-draft"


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
    remove_abandoned_drafts(target.parent)
    draft, stream = _new_draft(target, mode)
    try:
        with stream:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            if sys.platform == "win32":  # where an open file cannot be renamed
                stream.close()
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _new_draft(target: Path, mode: int) -> tuple[Path, BinaryIO]:
    """A draft stays locked for as long as its writer lives, which tells it from one that was abandoned."""
    while True:
        draft = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}{DRAFT_SUFFIX}")
        stream = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
        if sys.platform != "win32":
            with suppress(OSError):  # on a file system without locks, no draft passes for abandoned either
                fcntl.flock(stream, fcntl.LOCK_EX)
        if draft.exists():  # another writer may have removed it before it was locked
            return draft, stream
        stream.close()


def remove_abandoned_drafts(folder: Path) -> None:
    """Remove what killed writers left in a folder, which may hold words that were since forgotten."""
    with suppress(OSError):
        for draft in folder.glob(f".*{DRAFT_SUFFIX}"):
            with suppress(OSError):  # it is in use, or someone else's
                _remove_unless_locked(draft)


def _remove_unless_locked(draft: Path) -> None:
    if sys.platform == "win32":  # where an open file cannot be removed
        draft.unlink()
        return
    handle = os.open(draft, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    try:
        fcntl.flock(handle, fcntl.LOCK_SH | fcntl.LOCK_NB)
        draft.unlink()
    finally:
        os.close(handle)
