"""The models that ship with pusu. `starter:NAME` stands for one wherever a model's path can."""

import os
from pathlib import Path

from pusu.errors import StorageError

PREFIX = "starter:"


def is_starter(path: object) -> bool:
    """Whether this is a starter's name. A file that is called so can be given as `./starter:abuse`."""
    return isinstance(path, str | os.PathLike) and os.fspath(path).startswith(PREFIX)


def starter_file(name: str | os.PathLike[str]) -> Path:
    """The model file of `starter:NAME`."""
    files = {PREFIX + path.stem: path for path in Path(__file__).parent.glob("*.pusu")}
    if os.fspath(name) not in files:
        raise StorageError(f"there is no {name}; pusu comes with {', '.join(sorted(files))}")
    return files[os.fspath(name)]
