"""A whole copy of a filter, made while others use it."""

import os
import shutil
from contextlib import closing
from pathlib import Path

from pusu.errors import OptionError, StorageError
from pusu.ledger.file import (
    LEDGER,
    LOCK,
    LOG,
    LOG_INDEX,
    SNAPSHOT,
    check_pages,
    connect,
    connect_reader,
    damaged,
    explained,
    is_filter,
)
from pusu.ledger.folder.locks import FORK_GATE
from pusu.ledger.folder.place import find_filter
from pusu.ledger.queries.scanning import stored_lessons

_DERIVED = (LOG, LOG_INDEX, SNAPSHOT, LOCK)  # a filter makes these again


def back_up(path: str | os.PathLike[str], destination: str | os.PathLike[str]) -> int:
    """Copy a filter to a new folder, which is then a filter itself. Returns the number of its lessons.

    The copy has the ledger as it stood at one moment, in the format that it has, and the folder's other files
    and filters. It is checked for damage, and appears whole or not at all.
    """
    folder = find_filter(path)
    if not os.fspath(destination):
        raise OptionError("the path of the backup is empty")
    target = Path(os.path.expanduser(destination)).absolute()  # noqa: PTH111 (Path's raises on "~name")
    if target.resolve().is_relative_to(folder.resolve()):
        raise OptionError(f"a backup cannot be inside the filter {folder}; choose another place")
    draft = target.with_name(f".{target.name[:60]}.draft")
    try:
        if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
            raise StorageError(f"{destination} is there already; a backup needs a new or empty folder")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(draft, ignore_errors=True)  # left by a backup that was killed
        try:
            lessons = _copy_folder(folder, draft)
            draft.replace(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        raise StorageError(f"cannot back up to {destination}: {error.strerror or error}{place}") from error
    return lessons


def _copy_folder(folder: Path, copy: Path) -> int:
    copy.mkdir(mode=0o700)
    lessons = _copy_ledger(folder, copy) if is_filter(folder) else 0
    for entry in folder.iterdir():
        if entry.name in (LEDGER, *_DERIVED, "lost+found") or entry.name.startswith("."):
            continue
        if entry.is_dir() and not entry.is_symlink():
            _copy_folder(entry, copy / entry.name)
        elif entry.is_file():
            shutil.copy(entry, copy / entry.name)
    return lessons


def _copy_ledger(folder: Path, copy: Path) -> int:
    (copy / LEDGER).touch(0o600)
    with (
        FORK_GATE,
        explained(folder, "back up"),
        closing(connect_reader(folder)) as original,
        closing(connect(copy / LEDGER, "mode=rw")) as db,
    ):
        original.backup(db)
        check_pages(db, folder)
    try:
        return sum(1 for _ in stored_lessons(copy))
    except StorageError:
        raise damaged(folder, "a lesson does not match its checksum") from None
