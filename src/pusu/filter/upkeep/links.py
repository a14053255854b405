"""What a filter's options name outside its folder: its base and its encoder, opened."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pusu.filter.upkeep import base_link, vector_store
from pusu.filter.upkeep.base_link import BaseLink, LiveBase
from pusu.filter.upkeep.vector_store import VectorStore
from pusu.model.evidence.embedder import Embedder
from pusu.model.options import Options


class Links:
    """Turns the objects in a filter's options into names to store, and those names back into objects."""

    def __init__(self, folder: Path, open_filter: Callable[[Path], LiveBase]) -> None:
        self._folder = folder
        self.base = BaseLink(folder, open_filter)
        self._embedders: dict[str, Embedder] = {}

    def named(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given options, with a base and an encoder by name. The open objects are kept for use."""
        options = dict(given)
        if "base" in options:
            if hasattr(options["base"], "path") and hasattr(options["base"], "as_base"):
                self.base.given = options["base"]
            options["base"] = base_link.stored_name(options["base"], self._folder)
        encoder = options.get("embeddings")
        if "embeddings" in options and not str(encoder).startswith(vector_store.OBJECT):
            embedder = Options(embeddings=encoder).embeddings
            name = options["embeddings"] = vector_store.stored_name(embedder)
            if name is not None and (name not in self._embedders or not embedder.can_be_loaded):
                self._embedders[name] = embedder
        return options

    def check(self, stored: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        """Before new options are stored, raise if their base or their encoder cannot be had."""
        if options.get("base") not in (None, stored.get("base")):
            self.base.check(options["base"])
        if options.get("embeddings") != stored.get("embeddings") and (store := self.vectors(options)):
            store.check_encoder()

    def located(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Stored options as they hold anywhere, with the whole path of their base."""
        if options.get("base") is None:
            return dict(options)
        return {**options, "base": base_link.located(options["base"], self._folder)}

    def opened(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Stored options as `Classifier` takes them. A base that cannot be opened is left out."""
        store = self.vectors(options)
        base = self.base.current(options.get("base"))
        return {**options, "base": base, "embeddings": store.embedder if store else None}

    def vectors(self, options: Mapping[str, Any]) -> VectorStore | None:
        """The encoder that the options name, if any, with its stored vectors."""
        name = options.get("embeddings")
        if name is None:
            return None
        if name not in self._embedders:
            self._embedders[name] = vector_store.named_embedder(name)
        return VectorStore(self._embedders[name], options)
