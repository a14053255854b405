"""Stop words, from a list, a file, or the stopwords-iso collection."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pusu.errors import OptionError

LANGUAGES = {"english": "en", "chinese": "zh"}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "big5", "cp1252"]


def resolve(spec: Any) -> list[str]:
    """The sorted words that a `stop_words` option stands for."""
    if isinstance(spec, str) and set(spec.split("+")) <= set(LANGUAGES):
        import stopwordsiso

        return sorted(stopwordsiso.stopwords([LANGUAGES[name] for name in spec.split("+")]))
    if isinstance(spec, str | os.PathLike):
        return sorted(set(_read(Path(spec).expanduser())))
    words = list(spec) if isinstance(spec, Iterable) else [spec]
    if not all(isinstance(word, str) for word in words):
        raise OptionError("stop_words must be a list of strings, a file's path, or 'english+chinese'")
    return sorted(set(words))


def _read(path: Path) -> list[str]:
    """Words are parted by line breaks, spaces or commas. A line that starts with "# " is a comment."""
    import chardet

    try:
        content = path.read_bytes()
    except OSError as error:
        raise OptionError(
            f"cannot read the stop words in {path}: {error.strerror}. "
            "The built-in lists are english, chinese and english+chinese"
        ) from None
    encoding = chardet.detect(content, include_encodings=ENCODINGS)["encoding"]
    text = content.decode(encoding or "utf-8", "replace").removeprefix("\ufeff")
    lines = (line for line in text.splitlines() if not line.startswith("# "))
    entries = (entry for line in lines for entry in line.split())
    return [word for entry in entries for word in entry.replace("，", ",").split(",") if word] + [
        mark for mark in ",，" if mark in text.split()
    ]
