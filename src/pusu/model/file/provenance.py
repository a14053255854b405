"""When, by which release and from which sources a model was made.

The same examples must give the same bytes, so a model file holds no time: that is the file's own, which
`cp -p`, rsync and tar keep. Where SOURCE_DATE_EPOCH is set, as reproducible builds set it, it holds that.
"""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import pusu


class Provenance(TypedDict):
    """A model's origin."""

    release: str  # of the pusu that trained it
    made: str | None  # in ISO 8601; for a loaded model, when its file was written
    sources: list[str]  # the names of the files, folders and feeds that `pusu.train` read


def made_now(sources: Iterable[str] = ()) -> Provenance:
    """That of a model that is trained now."""
    return {
        "release": pusu.__version__,
        "made": _fixed_time() or _iso_time(time.time()),
        "sources": sorted(set(sources)),
    }


def to_json(provenance: Provenance) -> dict[str, Any]:
    """As a model file keeps it."""
    return {**provenance, "made": _fixed_time()}


def from_json(stored: dict[str, Any] | None) -> Provenance:
    """The reverse of `to_json`. Format 1 has none, and only one release wrote it."""
    if stored is None:
        return {"release": "0.1.0", "made": None, "sources": []}
    release, made, sources = stored["release"], stored["made"], stored["sources"]
    if not isinstance(sources, list) or not all(
        isinstance(text, str) for text in (release, made or "", *sources)
    ):
        raise ValueError("its provenance is not text")
    return {"release": release, "made": made or None, "sources": sources}


def of_file(provenance: Provenance, path: str | os.PathLike[str]) -> Provenance:
    """With the time at which the file was written, unless it holds one."""
    with suppress(OSError):  # a starter has no path
        written = _iso_time(Path(path).expanduser().stat().st_mtime)
        return {**provenance, "made": provenance["made"] or written}
    return provenance


def _iso_time(seconds: float) -> str:
    """Seconds since 1970, in UTC."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _fixed_time() -> str | None:
    seconds = os.environ.get("SOURCE_DATE_EPOCH", "")
    return _iso_time(int(seconds)) if seconds.isdecimal() and len(seconds) < 12 else None
