"""Auditing the labels of a data set or a filter."""

from collections.abc import Iterable
from typing import Any

from pusu.analysis.audit.audit_page import audit_page
from pusu.analysis.audit.missing_tags import MissingTags
from pusu.analysis.audit.suspects import Doubts
from pusu.analysis.dataset import Dataset, Loader, ReadingProgress, take_read_options
from pusu.analysis.recipe import Recipe, model_description
from pusu.analysis.splits import require_whole


class Audit(Doubts):
    """What `audit` returns: the findings of `Doubts`, and their report."""

    def to_html(self) -> str:
        return audit_page(self)


class TagAudit(MissingTags, Audit):
    """What `audit` returns where texts have lists of tags."""


def audit(
    *data: Any,
    labels: Iterable[Any] | None = None,
    top: int | None = None,
    reading_progress: ReadingProgress | None = None,
    **options: Any,
) -> Audit:
    """Rank examples by how likely their label is wrong or, with lists of tags, one is missing.

    `data` is texts and their labels, or sources, or a `Filter`, or what `pusu.read` returned. The suspects
    are the `top` most doubtful examples; by default, all that the model would label otherwise. Other keywords
    are those of `pusu.read` and of `Classifier`. A filter is judged with its own options.

        >>> comments = pusu.read("examples/comments.csv")
        >>> result = pusu.audit([*comments.texts, "You stupid idiot"], [*comments.labels, "ok"])
        >>> result.suspects[0].case.id
        300
    """
    if top is not None:
        require_whole("top", top, 1)
    examples = Loader(take_read_options(options), reading_progress).load(data, labels)
    examples.require_two_labels("an audit")
    if examples.is_tagged:
        tagger = Recipe(examples, options).fit()
        return TagAudit(examples, tagger, model_description(tagger, None), top)
    model = _model_of(examples, options)
    return Audit(examples, model, model_description(model, None), top)


def _model_of(examples: Dataset, options: dict[str, Any]) -> Any:
    """A filter's own model where that will do, so that the audit agrees with the filter's status."""
    if taught := examples.filter():
        with taught:
            model = taught.model
        is_current = model.summary().examples == len(examples)
        if is_current and not options and model.options.other is None:
            return model
    # A label for "none of these" would dispute every example that is merely unusual.
    return Recipe(examples, options | {"other": None}).fit()
