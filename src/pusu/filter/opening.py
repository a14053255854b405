"""What `-m PATH` opens: a model's file, or a filter's folder."""

import os
from typing import TYPE_CHECKING

from pusu.errors import InputError, StorageError
from pusu.starters import is_starter, starter_file

if TYPE_CHECKING:
    from pusu.filter.filter import Filter
    from pusu.model.classifier import Classifier
    from pusu.model.tagger import Tagger


def open_model(path: str | os.PathLike[str], background: bool = False) -> "Classifier | Filter":
    """A model or a filter that gives each text one label."""
    from pusu.model.tagger import Tagger

    model = open_any_model(path, background)
    if isinstance(model, Tagger):
        raise InputError(f"{path} gives a text several labels, and this needs a model that gives it one")
    return model


def open_any_model(path: str | os.PathLike[str], background: bool = False) -> "Classifier | Tagger | Filter":
    """Nothing is created: a mistyped path must not become an empty filter that lets everything through."""
    if is_starter(path):
        path = starter_file(path)
    # os.path, as pathlib raises on "~name" and on a folder that may not be searched.
    place = os.path.expanduser(path)  # noqa: PTH111
    if os.path.isdir(place):  # noqa: PTH112
        from pusu.filter.filter import Filter

        return Filter(path, create=False, background=background)
    try:
        os.stat(place)  # noqa: PTH116
    except FileNotFoundError:
        raise StorageError(f"there is no model or filter {path}") from None
    except OSError as error:
        raise StorageError(f"cannot read {path}: {error.strerror}") from error
    from pusu.model.loading import load

    return load(place)
