"""What `base=` can name, opened as a `Base`."""

import os
from pathlib import Path
from typing import Any

import pusu
from pusu.errors import OptionError
from pusu.model.base.frozen import Base
from pusu.model.file import container, storage
from pusu.starters import is_starter


def open_base(base: Any) -> Base:
    """A frozen copy of a starter, a model file, a filter's folder, a `Classifier` or a `Filter`."""
    if isinstance(base, Base):
        return base
    if is_starter(base):
        return storage.base_of(container.content_of(base), os.fspath(base))
    if isinstance(base, str | os.PathLike):
        place = os.path.expanduser(base)  # noqa: PTH111 (Path's raises on an unknown user)
        if not os.path.isdir(place):  # noqa: PTH112
            return storage.base_of(container.content_of(base), Path(place).name)
        base = pusu.Filter(place, create=False)  # by the front door, as filters are built on models
    if not hasattr(base, "as_base"):
        raise OptionError(f"base must be starter:abuse, or a model or filter or its path, not {base!r:.80}")
    opened: Base = base.as_base()
    return opened
