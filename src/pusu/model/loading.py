"""`pusu.load`: from a model file to the `Classifier` or `Tagger` that was saved in it."""

import os
from typing import Any

from pusu.model.classifier import Classifier
from pusu.model.file import container, storage
from pusu.model.tagger import Tagger
from pusu.model.tags.tag_tuning import TagTuning


def load(path: str | os.PathLike[str], *, base: Any = None, embeddings: Any = None) -> Classifier | Tagger:
    """Open a model file, or a starter such as "starter:abuse".

    It is read whole, so nothing that happens to the file later can harm the model. Give `base` if the file
    only names its base, and `embeddings` if its encoder was an object or has moved.
    """
    stored = storage.parse(container.content_of(path), path)
    if isinstance(stored.calibration, TagTuning):
        return Tagger.from_file(stored, path, base, embeddings)
    return Classifier.from_file(stored, path, base, embeddings)
