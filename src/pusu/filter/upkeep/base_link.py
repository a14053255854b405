"""A filter names its base, and follows it when it changes."""

import os
import threading
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from xxhash import xxh3_64_hexdigest

from pusu.errors import OptionError, PusuError, StorageError
from pusu.ledger.file import LEDGER, is_filter
from pusu.ledger.folder.locks import FORK_GATE
from pusu.ledger.queries.scanning import stored_head
from pusu.model.base.frozen import Base
from pusu.model.bases import open_base
from pusu.model.classifier import Classifier
from pusu.starters import is_starter

_BASES_KEPT_OPEN = 4  # for the next filter that names them

# Freezing costs as much as the model is large. Past a burst, it gets no more than this share of the time.
_FREEZING_SHARE = 0.2
_FREEZING_BURST = 2.0  # seconds


class LiveBase(Protocol):
    """An open filter."""

    path: Path

    def as_base(self) -> Base:
        """A frozen copy of its model as it is now."""


class Freezer:
    """Makes the frozen copies of one filter's model that the filters built on it share."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._base: Base | None = None
        self._paid_at = 0.0  # when the time spent on freezing will have been made up for

    def freeze(self, model: Classifier) -> Base:
        """The same object until the model changes. Under a stream of changes, it may lag a little."""
        with FORK_GATE, self._lock:
            now = time.monotonic()
            if self._base is None or (self._paid_at - now) * _FREEZING_SHARE < _FREEZING_BURST:
                began = time.thread_time()
                base = model.as_base(self._name)
                self._paid_at = max(self._paid_at, now) + (time.thread_time() - began) / _FREEZING_SHARE
                if base != self._base:
                    self._base = base
            assert self._base is not None
            return self._base


class BaseLink:
    """Opens the base that one filter names. Filters that name the same one share it."""

    def __init__(self, folder: Path, open_filter: Callable[[Path], LiveBase]) -> None:
        self._folder = folder
        self._open_filter = open_filter
        self.given: LiveBase | None = None  # an open filter, to use if it is the one named
        self._last: tuple[str, Base] | None = None
        self.problem: str | None = None  # why the base could not be opened, the last time

    def current(self, name: str | None) -> Base | None:
        """The base as it is now. If it cannot be opened, as it last was, and failing that None."""
        if name is None:
            self._last = self.problem = None
            return None
        try:
            self._last = name, self._open(name)
            self.problem = None
        except PusuError as error:
            self.problem = (
                f"the filter {self._folder} cannot open its base: {error}. "
                "Put it back, or give `pusu learn` another --base or --no-base"
            )
        return self._last[1] if self._last and self._last[0] == name else None

    def check(self, name: str) -> None:
        """Raise unless the filter can take the base with this stored name."""
        if not is_starter(name):
            _check_no_circle(self._folder, Path(located(name, self._folder)))
        self._open(name)

    def _open(self, name: str) -> Base:
        """The base with this stored name, or an error."""
        if is_starter(name):
            return _model_base(name, None)
        place = Path(located(name, self._folder))
        if self.given is not None and self.given.path == place:
            return self.given.as_base()
        if self._last is None or self._last[0] != name:
            _check_no_circle(self._folder, place)  # moving folders can make one
        try:
            if place.is_dir() and is_filter(place):
                return _filter_base(self._open_filter, place, (place / LEDGER).stat().st_ino).as_base()
            found = place.stat()
        except OSError as error:
            raise StorageError(f"cannot read the base {place}: {error.strerror}") from error
        return _model_base(str(place), (found.st_ino, found.st_size, found.st_mtime_ns))


def stored_name(base: Any, folder: Path) -> str | None:
    """The name to store for what `base=` was given. A filter inside its base moves and is copied with it."""
    if base is None:
        return None
    if is_starter(base):
        return str(base)
    place = getattr(base, "path", base)
    if not isinstance(place, str | os.PathLike) or not os.fspath(place):
        raise OptionError(
            f"a filter names its base, so that must be a starter, a filter or a saved model, not {base!r:.60}"
        )
    path = os.path.abspath(os.path.expanduser(place))  # noqa: PTH100, PTH111 (links are not to be resolved)
    return os.path.relpath(path, folder) if Path(path) in Path(os.path.normpath(folder)).parents else path


def edition_of(base: Base | None) -> str | None:
    """Something that changes when a model file is replaced or a filter is retuned, but not at each lesson."""
    if base is None:
        return None
    if not Path(base.name).is_absolute():  # only a filter's copy is named by its whole path
        return base.digest
    return xxh3_64_hexdigest(repr((base.labels, base.calibration.coefficients)).encode())


def located(name: str, folder: Path) -> str:
    """The starter or the whole path that a stored name stands for."""
    return name if is_starter(name) else os.path.normpath(folder / name)


def _check_no_circle(folder: Path, base: Path) -> None:
    seen = {folder.resolve()}
    while base.resolve() not in seen:
        seen.add(base.resolve())
        name = stored_head(base).options.get("base") if is_filter(base) else None
        if name is None or is_starter(name):
            return
        base = Path(located(name, base))
    raise OptionError(f"a filter cannot be its own base, directly or through others, as {base} would be")


@lru_cache(_BASES_KEPT_OPEN)
def _model_base(name: str, stamp: object) -> Base:
    """`stamp` changes with the file."""
    return open_base(name)


@lru_cache(_BASES_KEPT_OPEN)
def _filter_base(open_filter: Callable[[Path], LiveBase], folder: Path, inode: int) -> LiveBase:
    """`inode` changes when a backup is put in the filter's place."""
    return open_filter(folder)
