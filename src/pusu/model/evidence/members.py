"""The sources of evidence that keep sums: which ones a model needs, and which class restores each."""

from pusu.errors import InputError
from pusu.features.schema import Schema
from pusu.model.evidence.embedder import Embedder
from pusu.model.evidence.gaussian import GaussianColumn
from pusu.model.evidence.meaning import Meaning
from pusu.model.evidence.source import SummedSource

BY_KIND: dict[str, type[SummedSource]] = {"gaussian": GaussianColumn, "meaning": Meaning}


def empty_sources(schema: Schema, embedder: Embedder | None) -> list[SummedSource]:
    """The sources of a model with these fields, before they have learned anything."""
    sources: list[SummedSource] = [GaussianColumn(field.name) for field in schema.of_kind("gaussian")]
    if embedder is not None and schema.fields:
        columns = tuple(field.name for field in schema.of_kind("text")) if schema.of_rows else ()
        if schema.of_rows and not columns:
            raise InputError("embeddings need a column of text, and these rows have none")
        sources.append(Meaning(embedder, columns))
    return sources
